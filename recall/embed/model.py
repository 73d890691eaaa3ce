"""A loaded checkpoint: its towers, its prompts, and the constants of each resolution."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from torch import Tensor

from recall.embed import source
from recall.embed.adapter import Adapter
from recall.embed.checkpoint import Checkpoint, Weights
from recall.embed.config import ModelConfig
from recall.embed.kernels import Kernels, Linear
from recall.embed.language import LanguageModel, image_prompt_positions
from recall.embed.memory import return_freed_memory
from recall.embed.prompt import Prompts
from recall.embed.vision import PatchPositions, VisionTower


@dataclass(frozen=True)
class GridConstants:
    grid: tuple[int, int]
    patches: PatchPositions
    prompt_rotations: Tensor


class Model:
    def __init__(self, files: source.ModelFiles, kernels: Kernels) -> None:
        self.kernels = kernels
        self.config = ModelConfig.read(files.folder / source.CONFIG)
        self.prompts = Prompts(files.folder / source.TOKENIZER)
        checkpoint = Checkpoint(files.folder / source.WEIGHTS, self.config)
        products: dict[tuple[str, ...], Linear] = {}

        def weights(adapter: Path | None) -> Weights:
            return Weights(checkpoint, kernels, products, Adapter(adapter, self.config) if adapter else None)

        self._frame_weights = weights(files.frame_adapter)
        self.language = LanguageModel(self.config.text_config, self._frame_weights / "language_model")
        self.query_language = self.language
        if files.query_adapter != files.frame_adapter:
            query_weights = weights(files.query_adapter) / "language_model"
            self.query_language = LanguageModel(self.config.text_config, query_weights)
        self.head, self.tail = map(self.language.embed_tokens, self.prompts.around_image())
        self._constants: GridConstants | None = None
        return_freed_memory()

    @cached_property
    def vision(self) -> VisionTower:
        """Loaded on first use, since text never needs it."""
        tower = VisionTower(self.config.vision_config, self._frame_weights / "visual")
        return_freed_memory()
        return tower

    def constants(self, rows: int, columns: int) -> GridConstants:
        """A stream keeps its own, so only the last are kept here, for the next stream of that size."""
        if not self._constants or self._constants.grid != (rows, columns):
            positions = image_prompt_positions(len(self.head), rows, columns, len(self.tail))
            patches, rotations = self.vision.positions(rows, columns), self.language.rotations(positions)
            self._constants = GridConstants((rows, columns), patches, rotations)
        return self._constants
