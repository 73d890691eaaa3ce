"""Embeds text. The instruction is most of a short query's prompt, so its rows are computed only once."""

import numpy as np
import torch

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

    @torch.inference_mode()
    def embed(self, text: str) -> Vector:
        language, first = self._language, self._rows_cached
        ids = self._prompts.for_text(text, self.instruction)
        seating = self._cache.seat(self._slots[first : len(ids)], self._slots < len(ids), language.group)
        rotations = language.rotations(text_positions(first, len(ids) - first))
        inputs = language.embed_tokens(ids[first:])[None]
        vector = language.unit_vector(
            language(inputs, rotations, self._cache.attention(*seating), lambda: None)
        )
        self._rows_cached = self._opening_rows
        return vector
