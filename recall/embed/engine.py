"""The engine's front door."""

from pathlib import Path
from typing import Self

import numpy as np
import torch

from recall.embed import source
from recall.embed.devices import choose_kernels
from recall.embed.kernels import Kernels
from recall.embed.language import Vector, text_positions
from recall.embed.model import Model
from recall.embed.plan import EXACT, Method
from recall.embed.prompt import QUERY_INSTRUCTION
from recall.embed.stream import Stream


class Engine:
    """Qwen3-VL-Embedding for streams of frames and for text. Vectors are float32, of unit length."""

    def __init__(self, folder: Path, kernels: Kernels) -> None:
        self.kernels = kernels
        self._model = Model(folder, kernels)

    @classmethod
    def load(
        cls, model: str | Path = source.DEFAULT_MODEL, device: str = "auto", dtype: str = "auto"
    ) -> Self:
        """Loads a folder, or a hub model, which is downloaded if need be."""
        folder = source.fetch(str(model))
        return cls(folder, choose_kernels(device, dtype, (folder / source.WEIGHTS).stat().st_size))

    def stream(self, exact: bool = False, method: Method | None = None) -> Stream:
        """A new stream. An exact one computes every token of every frame, as the stock model does."""
        return Stream(self._model, EXACT if exact else method or Method())

    @torch.inference_mode()
    def embed_text(self, text: str, instruction: str = QUERY_INSTRUCTION) -> Vector:
        language = self._model.language
        ids = self._model.prompts.for_text(text, instruction)
        every_row = np.ones(len(ids), bool)
        attend = language.new_cache(len(ids)).open(every_row, every_row, language.group)
        rotations = language.rotations(text_positions(0, len(ids)))
        return language(language.embed_tokens(ids)[None], rotations, attend, lambda: None)
