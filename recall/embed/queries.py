"""Embeds text. The instruction is most of a short query's prompt, so its rows are computed only once."""

import numpy as np
import torch
from torch import Tensor

from recall.embed.kernels import BetweenLayers
from recall.embed.language import LanguageModel, Vector, text_positions
from recall.embed.prompt import MAX_TOKENS_AFTER_OPENING, Prompts


class TextEncoder:
    """For one instruction, and one thread at a time."""

    def __init__(self, language: LanguageModel, prompts: Prompts, instruction: str) -> None:
        self.instruction = instruction
        self._language = language
        self._prompts = prompts
        self._opening_rows = len(prompts.opening(instruction))
        self._slots = np.arange(self._opening_rows + MAX_TOKENS_AFTER_OPENING)
        self._cache = language.new_cache(len(self._slots))
        self._rows_cached = 0
        self._pooled = language.embed_tokens([0])[0]
        self._launch = language.kernels.launcher()

    @torch.inference_mode()
    def embed(self, text: str) -> Vector:
        language, ids = self._language, self._prompts.for_text(text, self.instruction)
        rows = language.kernels.padded_rows(self._slots[self._rows_cached : len(ids)], len(self._slots))
        seating = self._cache.seat(rows, self._slots < len(ids), language.group)
        inputs = language.embed_tokens([ids[row] for row in rows])[None]
        rotations = language.rotations(text_positions(0, len(ids))[rows])
        self._launch(self._pass, lambda: None, inputs, rotations, *seating)
        vector = language.unit_vector(self._pooled)
        self._rows_cached = self._opening_rows
        return vector

    def _pass(
        self, between_layers: BetweenLayers, inputs: Tensor, rotations: Tensor, seats: Tensor, mask: Tensor
    ) -> None:
        attend = self._cache.attention(seats, mask)
        self._pooled.copy_(self._language(inputs, rotations, attend, between_layers))
