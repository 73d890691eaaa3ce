"""The small sentence encoder behind the meaning route. It needs no torch."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from recall.embed.source import EncoderFiles
from recall.errors import ModelError
from recall.onnx import open_session
from recall.tokens import is_in_other_script

if TYPE_CHECKING:
    from recall.embed.script_encoder import ScriptEncoder

MAX_TOKENS = 128
_MIN_LETTERS_PER_PIECE = 2.7  # English words have about five, and keyboard mashing under two
_MIN_KNOWN_SHARE = 0.6


class SentenceEncoder:
    def __init__(self, files: EncoderFiles) -> None:
        self.files = files
        try:
            self._tokenizer = Tokenizer.from_file(str(files.tokenizer))
            self._session = open_session(files.network)
        except Exception as error:  # neither library has an error class of its own for this
            raise ModelError(f"The meaning model in {files.tokenizer.parent} is damaged.") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)

    def embed(self, text: str) -> NDArray[np.float32]:
        """Of unit length. One at a time, since in int8 the texts of a batch would sway each other."""
        if self.is_for_script_encoder(text):
            return self._script_encoder.embed(text)
        ids = np.array([self._tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        [states] = self._session.run(
            None, {one.name: inputs[one.name] for one in self._session.get_inputs()}
        )[0]
        pooled = states.sum(axis=0)
        return np.asarray(pooled / np.linalg.norm(pooled), np.float32)

    def is_for_script_encoder(self, text: str) -> bool:
        return bool(self.files.other_scripts) and is_in_other_script(text)

    def knows_words_of(self, text: str) -> bool:
        """False for gibberish, codes and scripts that it lacks, which would match any others such."""
        if self.is_for_script_encoder(text):
            return self._script_encoder.knows_words_of(text)
        words = re.findall(r"[^\W_]+", text)
        known = list(filter(self._knows, words))
        # By words as well as by letters, or one long name would silence a query of short ones.
        shares = len(known) / max(1, len(words)), len("".join(known)) / max(1, len("".join(words)))
        return max(shares) >= _MIN_KNOWN_SHARE

    @cached_property
    def _script_encoder(self) -> ScriptEncoder:
        from recall.embed.script_encoder import ScriptEncoder

        weights = self.files.other_scripts
        assert weights
        try:
            return ScriptEncoder(weights, MAX_TOKENS)
        except Exception as error:  # its libraries have no common error class
            raise ModelError(f"The multilingual model in {weights.parent} is damaged.") from error

    def _knows(self, word: str) -> bool:
        pieces = self._tokenizer.encode(word, add_special_tokens=False).tokens
        if not word.isalpha() or {"[UNK]", "<unk>"} & set(pieces):
            return False
        return len(pieces) == 1 or len(word) >= _MIN_LETTERS_PER_PIECE * len(pieces)
