"""Vectors of frames and of passages: signs for a quick scan, and eight-bit levels for rescoring."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from recall.store.words import RUN_BITS

# For frames this is a prefix of the model's vector; narrower ones search markedly worse.
WIDTHS = {"frame": 1024, "passage": 384}
RUN_MASK = 2**RUN_BITS - 1

type Vector = NDArray[np.float32]
type Signs = tuple[NDArray[np.int64], NDArray[np.uint8]]  # ids, and a row of packed bits for each

_CHUNKS_AT_ONCE = 32
_MODEL_ID = "(SELECT id FROM models WHERE weights = :weights AND adapter = :adapter)"


class Maker(NamedTuple):
    """What made a vector, by fingerprints. Vectors of different makers are never compared."""

    weights: str
    adapter: str = ""


class StoredVector(NamedTuple):
    run_id: int
    frame_id: int
    lines: str | None
    vector: Vector  # of unit length


class Vectors:
    def __init__(self, db: apsw.Connection, kind: Literal["frame", "passage"]) -> None:
        self._db = db
        self.width = WIDTHS[kind]
        self._table, self._signs = f"{kind}_vectors", f"{kind}_signs"

    def put(
        self, frame_id: int, maker: Maker, vectors: Sequence[Vector], lines: Sequence[str | None] = (None,)
    ) -> None:
        """Replaces whichever vectors the frame had."""
        db, model_id = self._db, self.register(maker)
        db.execute(f"DELETE FROM {self._table} WHERE frame_id = ?", (frame_id,))
        run_id = db.execute("SELECT run_id FROM frames WHERE id = ?", (frame_id,)).get
        for vector, its_lines in zip(map(self.fit, vectors), lines, strict=True):
            levels = np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8)
            vector_id = (self.last_id() | RUN_MASK) + 1 + run_id
            row = (vector_id, frame_id, model_id, its_lines, levels.tobytes())
            db.execute(f"INSERT INTO {self._table} VALUES (?, ?, ?, ?, ?)", row)
            db.execute(
                f"INSERT INTO {self._signs} (rowid, signs) VALUES (?, vec_bit(?))",
                (vector_id, signs_of(levels).tobytes()),
            )

    def register(self, maker: Maker) -> int:
        self._db.execute("INSERT OR IGNORE INTO models (weights, adapter) VALUES (?, ?)", maker)
        return int(self._db.execute(f"SELECT {_MODEL_ID}", maker._asdict()).get)

    def model_id(self, maker: Maker) -> int:
        """0 for one that has never been used."""
        return int(self._db.execute(f"SELECT coalesce({_MODEL_ID}, 0)", maker._asdict()).get)

    def has_any(self, maker: Maker) -> bool:
        query = f"SELECT 1 FROM {self._table} WHERE model_id = ? ORDER BY id DESC LIMIT 1"
        model_id = self.model_id(maker)
        return bool(model_id and self._db.execute(query, (model_id,)).get)

    def last_id(self) -> int:
        return int(
            self._db.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (self._table,)).get or 0
        )

    def of_frame(self, frame_id: int) -> tuple[Maker, Vector] | None:
        query = f"SELECT weights, adapter, levels FROM {self._table} JOIN models ON models.id = model_id"
        found = self._db.execute(f"{query} WHERE frame_id = ?", (frame_id,)).fetchall()
        return next(((Maker(str(a), str(b)), self._unit([levels])[0]) for a, b, levels in found), None)

    def get_many(self, ids: NDArray[np.int64], maker: Maker) -> list[StoredVector]:
        """Those that still exist, and are this maker's."""
        rows = list(
            self._db.execute(
                f"""SELECT id & {RUN_MASK}, frame_id, lines, levels FROM {self._table}
                WHERE id IN (SELECT value FROM json_each(:ids)) AND model_id = {_MODEL_ID}""",
                maker._asdict() | {"ids": json.dumps(ids.tolist())},
            )
        )
        vectors = self._unit([row[3] for row in rows])
        return [StoredVector._make([*row[:3], vector]) for row, vector in zip(rows, vectors, strict=True)]

    def most_signs(self) -> int:
        """No fewer than `all_signs` gives."""
        return int(self._db.execute(f"SELECT total(size) FROM {self._signs}_chunks").get)

    def all_signs(self) -> Iterator[Signs]:
        """In batches, from sqlite-vec's own chunks, since row by row would take ten times as long."""
        chunks = self._db.execute(
            f"""SELECT validity, rowids, vectors
            FROM {self._signs}_chunks JOIN {self._signs}_vector_chunks00 AS data ON data._rowid_ = chunk_id"""
        )
        while columns := [b"".join(column) for column in zip(*islice(chunks, _CHUNKS_AT_ONCE), strict=True)]:
            validity, ids, signs = (np.frombuffer(column, np.uint8) for column in columns)
            valid = np.unpackbits(validity, bitorder="little").view(bool)
            yield ids.view(np.int64)[valid], signs.reshape(len(valid), -1).compress(valid, axis=0)

    def signs_after(self, last_id: int) -> Signs:
        return self._signs_where("id > ?", last_id)

    def signs_in(self, run_ids: NDArray[np.intp]) -> Signs:
        frames = "SELECT id FROM frames WHERE run_id IN (SELECT value FROM json_each(?))"
        return self._signs_where(f"frame_id IN ({frames})", json.dumps(run_ids.tolist()))

    def fit(self, vector: Vector) -> Vector:
        """Cut or padded to the stored width, and of unit length again."""
        fitted = np.zeros(self.width, np.float32)
        fitted[: len(vector)] = vector[: self.width]
        length = np.linalg.norm(fitted)
        if not 0 < length < np.inf:
            raise ValueError("A vector must be finite and not zero.")
        return fitted / length

    def _signs_where(self, condition: str, parameter: int | str) -> Signs:
        query = f"SELECT id, levels FROM {self._table} WHERE {condition}"
        rows = sorted(self._db.execute(query, (parameter,)))
        return np.array([row[0] for row in rows], np.int64), signs_of(self._stacked([row[1] for row in rows]))

    def _stacked(self, levels: list[Any]) -> NDArray[np.int8]:
        return np.frombuffer(b"".join(levels), np.int8).reshape(-1, self.width)

    def _unit(self, levels: list[Any]) -> Vector:
        vectors = self._stacked(levels).astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


def signs_of(vectors: NDArray[np.float32] | NDArray[np.int8]) -> NDArray[np.uint8]:
    return np.packbits(vectors > 0, axis=-1)
