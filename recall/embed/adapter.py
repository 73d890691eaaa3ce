"""LoRA adapters in PEFT's format.

The low-rank path is never merged into the weights: bf16 or int8 would round much of it away, and frames
and queries may have different adapters over one copy of the model.
"""

import math
import pickle
import re
from itertools import accumulate
from pathlib import Path

import torch
import torch.nn.functional as F
from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from recall.embed.config import ModelConfig
from recall.embed.kernels import Kernels, Linear
from recall.embed.layout import product_shapes
from recall.embed.source import ADAPTER_CONFIG
from recall.errors import ModelError

# The last "model." is absent when the adapter was trained without the model's outer wrapper.
_KEY = re.compile(r"base_model\.model\.(?:model\.)?(?P<module>.+)\.lora_(?P<side>[AB])\.weight")


class _PeftConfig(BaseModel):
    r: int = Field(gt=0)
    lora_alpha: float
    use_rslora: bool = False
    rank_pattern: dict[str, int] = Field(default={}, max_length=0)
    alpha_pattern: dict[str, float] = Field(default={}, max_length=0)


class Adapter:
    """Refuses a file with any tensor that it would not apply."""

    def __init__(self, file: Path, config: ModelConfig) -> None:
        self._shapes = product_shapes(config)
        self._scale = _read_scale(file.with_name(ADAPTER_CONFIG))
        self._factors: dict[str, dict[str, Tensor]] = {}
        for key, tensor in _read_tensors(file).items():
            match = _KEY.fullmatch(key)
            if not match or (module := f"model.{match['module']}") not in self._shapes:
                raise ModelError(f"{file} holds {key}, which is no LoRA factor for this model.")
            self._factors.setdefault(module, {})[match["side"]] = tensor
        for module, factors in self._factors.items():
            outputs, inputs = self._shapes[module]
            rank = len(factors.get("A", ()))
            if {side: x.shape for side, x in factors.items()} != {"A": (rank, inputs), "B": (outputs, rank)}:
                raise ModelError(
                    f"The factors for {module} in {file} are incomplete, or do not fit this model."
                )

    def adapt(self, product: Linear, modules: tuple[str, ...], kernels: Kernels) -> Linear:
        """Adds each module's update to its columns of a stacked product."""
        widths = [self._shapes[module][0] for module in modules]
        updates = [
            (slice(end - width, end), kernels.place(factors["A"]), kernels.place(factors["B"]))
            for module, width, end in zip(modules, widths, accumulate(widths), strict=True)
            if (factors := self._factors.get(module))
        ]

        def adapted(rows: Tensor) -> Tensor:
            result = product(rows)
            for columns, down, up in updates:
                result[:, columns].add_(F.linear(F.linear(rows, down), up), alpha=self._scale)
            return result

        return adapted if updates else product


def _read_tensors(file: Path) -> dict[str, Tensor]:
    try:
        tensors = (
            load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)
        )
    except SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError:
        tensors = None
    if not isinstance(tensors, dict) or not tensors or not all(map(torch.is_tensor, tensors.values())):
        raise ModelError(f"{file} is damaged, or holds something other than named tensors.")
    return tensors


def _read_scale(config_file: Path) -> float:
    """1 for a bare file of factors, as the published adapters are."""
    if not config_file.exists():
        return 1.0
    try:
        config = _PeftConfig.model_validate_json(config_file.read_bytes())
    except ValidationError:
        raise ModelError(f"{config_file} must give one r and one lora_alpha for all modules.") from None
    return config.lora_alpha / (math.sqrt(config.r) if config.use_rslora else config.r)
