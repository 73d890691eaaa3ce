"""Checked access to a checkpoint's tensors, in the form that the kernels want."""

from dataclasses import dataclass, replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor

from recall.embed.adapter import Adapter
from recall.embed.config import ModelConfig
from recall.embed.kernels import Kernels, Linear
from recall.embed.layout import Shapes, tensor_shapes
from recall.errors import ModelError


class Checkpoint:
    """Refuses a file with any missing, unexpected or misshapen tensor."""

    def __init__(self, path: Path, config: ModelConfig) -> None:
        try:
            self._mapping = safe_open(path, "pt")
            # Pages that were read through a mapping stay resident beside the copy made of them.
            self._copying = safe_open(path, "pt", backend="pread")
        except SafetensorError as error:
            raise ModelError(f"{path} is damaged ({error}).") from None
        names = self._mapping.keys()
        found = {name: tuple(self._mapping.get_slice(name).get_shape()) for name in names}
        _require_same_tensors(path, found, tensor_shapes(config))

    def read(self, name: str, mapped: bool) -> Tensor:
        tensor: Tensor = (self._mapping if mapped else self._copying).get_tensor(name)
        return tensor


@dataclass(frozen=True)
class _Matrices:
    checkpoint: Checkpoint
    modules: tuple[str, ...]

    def read(self, mapped: bool = False) -> list[Tensor]:
        return [self.checkpoint.read(f"{module}.weight", mapped) for module in self.modules]


@dataclass(frozen=True)
class Weights:
    """One module's view of a checkpoint."""

    checkpoint: Checkpoint
    kernels: Kernels
    products: dict[tuple[str, ...], Linear]  # those built so far, which views with other adapters share
    adapter: Adapter | None = None
    prefix: str = "model"

    def __truediv__(self, module: str) -> Weights:
        return replace(self, prefix=f"{self.prefix}.{module}")

    def stored(self, name: str, mapped: bool = False) -> Tensor:
        """The tensor as the file has it. A mapped one takes memory only for the pages that are used."""
        return self.checkpoint.read(f"{self.prefix}.{name}", mapped)

    def placed(self, name: str) -> Tensor:
        return self.kernels.place(self.stored(name))

    def linear(self, *modules: str, bias: bool = False) -> Linear:
        """One matrix product that gives the outputs of these modules side by side."""
        names = tuple(f"{self.prefix}.{module}" for module in modules)
        if names not in self.products:
            offsets = self.placed(f"{modules[0]}.bias") if bias else None
            self.products[names] = self.kernels.linear(_Matrices(self.checkpoint, names), offsets)
        product = self.products[names]
        return self.adapter.adapt(product, names, self.kernels) if self.adapter else product


def _require_same_tensors(path: Path, found: Shapes, expected: Shapes) -> None:
    faults = {
        "missing": expected.keys() - found.keys(),
        "unexpected": found.keys() - expected.keys(),
        "misshapen": {name for name in found.keys() & expected.keys() if found[name] != expected[name]},
    }
    if listed := [f"{len(names)} {fault} (such as {min(names)})" for fault, names in faults.items() if names]:
        raise ModelError(f"The tensors in {path} do not fit its config: {', '.join(listed)}.")
