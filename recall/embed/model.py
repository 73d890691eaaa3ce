"""A loaded checkpoint: its towers, its prompts, and the constants of each resolution."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from torch import Tensor

from recall.embed import source
from recall.embed.checkpoint import Weights
from recall.embed.config import ModelConfig
from recall.embed.kernels import Kernels
from recall.embed.language import LanguageModel, image_prompt_positions
from recall.embed.prompt import Prompts
from recall.embed.vision import PatchPositions, VisionTower

_RESOLUTIONS_KEPT = 4


@dataclass(frozen=True)
class GridConstants:
    patches: PatchPositions
    prompt_rotations: Tensor


class Model:
    def __init__(self, folder: Path, kernels: Kernels) -> None:
        self.kernels = kernels
        self.config = ModelConfig.read(folder / source.CONFIG)
        self.prompts = Prompts(folder / source.TOKENIZER)
        weights = Weights.open(folder / source.WEIGHTS, self.config, kernels)
        self.vision = VisionTower(self.config.vision_config, weights / "visual")
        self.language = LanguageModel(self.config.text_config, weights / "language_model")
        self.head, self.tail = map(self.language.embed_tokens, self.prompts.around_image())
        self.constants = lru_cache(_RESOLUTIONS_KEPT)(self._constants)

    def _constants(self, rows: int, columns: int) -> GridConstants:
        positions = image_prompt_positions(len(self.head), rows, columns, len(self.tail))
        return GridConstants(self.vision.positions(rows, columns), self.language.rotations(positions))
