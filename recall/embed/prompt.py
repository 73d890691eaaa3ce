"""The chat prompt, as token ids."""

import unicodedata
from pathlib import Path

from tokenizers import Tokenizer

from recall.errors import ModelError

FRAME_INSTRUCTION = "Represent the user's input."
QUERY_INSTRUCTION = "Retrieve the computer screen that matches the user's description."
MAX_TEXT_TOKENS = 1024
MAX_TOKENS_AFTER_OPENING = MAX_TEXT_TOKENS + 14  # the closing tokens, were each byte a token

END_OF_TEXT = 151643
TURN_START = 151644
TURN_END = 151645
VISION_START = 151652
VISION_END = 151653

_MAX_TOKEN_CHARACTERS = 128  # the longest token in the vocabulary


class Prompts:
    def __init__(self, tokenizer_file: Path) -> None:
        try:
            saved = Tokenizer.from_file(str(tokenizer_file))
        except Exception as error:  # the library raises nothing narrower
            raise ModelError(f"{tokenizer_file} is damaged ({error}).") from None
        # Rebuilt without the added tokens and the post-processor, so text can only ever be text.
        self._tokenizer = Tokenizer(saved.model)
        self._tokenizer.normalizer = saved.normalizer
        self._tokenizer.pre_tokenizer = saved.pre_tokenizer
        self._closing = [TURN_END, *self._encode("\n"), TURN_START, *self._encode("assistant\n"), END_OF_TEXT]

    def for_text(self, text: str, instruction: str) -> list[int]:
        content = self._encode(f"user\n{text[: MAX_TEXT_TOKENS * _MAX_TOKEN_CHARACTERS]}")
        return [*self.opening(instruction), *content[:MAX_TEXT_TOKENS], *self._closing]

    def around_image(self) -> tuple[list[int], list[int]]:
        """The tokens before a frame's blocks, and those after."""
        head = [*self.opening(FRAME_INSTRUCTION), *self._encode("user\n"), VISION_START]
        return head, [VISION_END, *self._closing]

    def opening(self, instruction: str) -> list[int]:
        instruction = instruction.strip()
        if instruction and not unicodedata.category(instruction[-1]).startswith("P"):
            instruction += "."
        return [
            TURN_START,
            *self._encode(f"system\n{instruction}"),
            TURN_END,
            *self._encode("\n"),
            TURN_START,
        ]

    def _encode(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text).ids
        return ids
