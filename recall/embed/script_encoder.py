"""Embeds text in scripts that the sentence encoder cannot read, into that encoder's own space.

So a query in English finds a page in Chinese, and only a query in such a script has to load this model.
"""

import unicodedata
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor
from threadpoolctl import ThreadpoolController

from recall.embed.source import PIECES

type Rows = NDArray[np.float32]

BRIDGE = Path(__file__).with_name("bridge.npz")  # a centre and a rotation, from scripts/fit_bridge.py

_LAYERS, _HEADS, _NORM_EPS = 12, 12, 1e-12
_START, _END, _UNKNOWN = 0, 2, 3  # the model's ids; every other is one more than its piece's
_MIN_BYTES_PER_PIECE = 4  # in UTF-8; words have five to ten, and keyboard mashing about three
_TOKEN_TABLE = "embeddings.word_embeddings.weight"


class ScriptEncoder:
    """A BERT with mean pooling. Its table of tokens, four fifths of it, stays on disk."""

    def __init__(self, file: Path, max_tokens: int) -> None:
        self._file, self._max_pieces = file, max_tokens - 2
        self._pieces = SentencePieceProcessor(model_proto=file.with_name(PIECES).read_bytes())
        with safe_open(file, "numpy", backend="pread") as stored:
            names = set(stored.keys()) - {_TOKEN_TABLE}
            self._weights: dict[str, Rows] = {name: stored.get_tensor(name) for name in names}
        self._threads = ThreadpoolController()

    def embed(self, text: str) -> Rows:
        """Of unit length."""
        centre, rotation = _bridge()
        return _unit((self.pooled(text) - centre) @ rotation)

    def knows_words_of(self, text: str) -> bool:
        """East Asian words may well take a piece for each character, so there gibberish cannot be told."""
        pieces = self._pieces.encode(text)
        if 2 * pieces.count(self._pieces.unk_id()) >= len(pieces):
            return False
        is_east_asian = any(unicodedata.east_asian_width(char) == "W" for char in text)
        return is_east_asian or len(text.encode()) >= _MIN_BYTES_PER_PIECE * len(pieces)

    def pooled(self, text: str) -> Rows:
        """In the model's own space, of unit length."""
        pieces = self._pieces.encode(text)[: self._max_pieces]
        ids = [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]
        # Mapped afresh, or the pages that were read would stay resident.
        with safe_open(self._file, "numpy") as mapped:
            hidden = np.array([mapped.get_slice(_TOKEN_TABLE)[one] for one in ids])
        hidden += self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        hidden += self._weights["embeddings.token_type_embeddings.weight"][0]
        hidden = self._norm("embeddings", hidden)
        with self._threads.limit(limits=1):  # more would only spin between products so small
            for layer in range(_LAYERS):
                hidden = self._layer(f"encoder.layer.{layer}", hidden)
        return _unit(hidden.sum(axis=0))

    def _layer(self, name: str, hidden: Rows) -> Rows:
        queries, keys, values = (
            self._linear(f"{name}.attention.self.{part}", hidden)
            .reshape(len(hidden), _HEADS, -1)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = queries @ keys.mT / keys.shape[2] ** 0.5
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        attended = (shares @ values / shares.sum(axis=2, keepdims=True)).swapaxes(0, 1).reshape(hidden.shape)
        hidden = self._added(f"{name}.attention.output", hidden, attended)
        activated = _gelu(self._linear(f"{name}.intermediate.dense", hidden))
        return self._added(f"{name}.output", hidden, activated)

    def _added(self, name: str, hidden: Rows, update: Rows) -> Rows:
        return self._norm(name, hidden + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, rows: Rows) -> Rows:
        # With few rows, BLAS is half as fast again this way round.
        product: Rows = (self._weights[f"{name}.weight"] @ rows.T).T
        return product + self._weights[f"{name}.bias"]

    def _norm(self, name: str, rows: Rows) -> Rows:
        centred = rows - rows.mean(axis=1, keepdims=True)
        scaled: Rows = centred / np.sqrt(centred.var(axis=1, keepdims=True) + _NORM_EPS)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


@cache
def _bridge() -> tuple[Rows, Rows]:
    with np.load(BRIDGE) as stored:
        return stored["centre"], stored["rotation"].astype(np.float32)


def _unit(vector: Rows) -> Rows:
    return np.asarray(vector / np.linalg.norm(vector))


def _gelu(rows: Rows) -> Rows:
    """In its tanh form, since numpy has no erf."""
    return np.asarray(0.5 * rows * (1 + np.tanh(0.7978846 * rows * (1 + 0.044715 * rows * rows))))
