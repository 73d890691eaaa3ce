"""Frame vectors: signs for a quick scan, and eight-bit levels for rescoring what it finds."""

from typing import NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from recall.store.frames import IN_APP, IN_PERIOD, Filter
from recall.store.jobs import Jobs, lacks_vector

WIDTH = 1024  # a prefix of the model's vector; narrower ones search markedly worse
MAX_NEAREST = 4096  # sqlite-vec's limit

Vector = NDArray[np.float32]

_MODEL_ID = "(SELECT id FROM models WHERE weights = :weights AND adapter = :adapter)"


class Maker(NamedTuple):
    """What made a vector, by fingerprints. Vectors of different makers are never compared."""

    weights: str
    adapter: str = ""


class Vectors:
    def __init__(self, db: apsw.Connection, jobs: Jobs) -> None:
        self._db = db
        self._jobs = jobs

    def adopt(self, maker: Maker) -> None:
        """Queues every frame that this maker has not embedded."""
        with self._db:
            self._jobs.require_vectors_of(self._register(maker))

    def put(self, frame_id: int, maker: Maker, vector: Vector) -> None:
        """Replaces whichever vector the frame had."""
        stored, model_id = _fit(vector), self._register(maker)
        levels = np.rint(stored * (127 / np.abs(stored).max())).astype(np.int8)
        self._db.execute("DELETE FROM vectors WHERE frame_id = ?", (frame_id,))
        self._db.execute("INSERT INTO vectors VALUES (?, ?, ?)", (frame_id, model_id, levels.tobytes()))
        self._db.execute(
            "INSERT INTO vector_signs (rowid, signs, model_id) VALUES (?, vec_bit(?), ?)",
            (frame_id, _signs(stored), model_id),
        )

    def count(self, maker: Maker) -> int:
        query = f"SELECT count(*) FROM vectors WHERE model_id = {_MODEL_ID}"
        return int(self._db.execute(query, maker._asdict()).get)

    def count_lacking(self, maker: Maker) -> int:
        query = f"SELECT count(*) FROM frames WHERE {lacks_vector(_MODEL_ID)}"
        return int(self._db.execute(query, maker._asdict()).get)

    def nearest(
        self, maker: Maker, query: Vector, count: int, within: Filter
    ) -> dict[int, tuple[float, Vector]]:
        """The frames with the closest signs, each with its cosine to the query and its own unit vector."""
        target = _fit(query)
        # sqlite-vec applies this form of condition before it cuts to the nearest.
        filtered = f"""AND rowid IN (
            SELECT coalesce(stand_in, frames.id) FROM frames LEFT JOIN captions ON captions.id = caption_id
            WHERE {IN_PERIOD} AND {IN_APP})"""
        rows = self._db.execute(
            f"""WITH near AS MATERIALIZED (
                SELECT rowid AS frame_id FROM vector_signs
                WHERE signs MATCH vec_bit(:signs) AND k = :count AND model_id = coalesce({_MODEL_ID}, 0)
                {"" if within == Filter() else filtered}
            ) SELECT frame_id, levels FROM near JOIN vectors USING (frame_id)""",
            maker._asdict() | vars(within) | {"signs": _signs(target), "count": min(count, MAX_NEAREST)},
        )
        vectors = {
            frame_id: _fit(np.frombuffer(levels, np.int8).astype(np.float32)) for frame_id, levels in rows
        }
        return {frame_id: (float(vector @ target), vector) for frame_id, vector in vectors.items()}

    def _register(self, maker: Maker) -> int:
        self._db.execute("INSERT OR IGNORE INTO models (weights, adapter) VALUES (?, ?)", maker)
        return int(self._db.execute(f"SELECT {_MODEL_ID}", maker._asdict()).get)


def _fit(vector: Vector) -> Vector:
    """Cut or padded to the stored width, and of unit length again."""
    fitted = np.zeros(WIDTH, np.float32)
    fitted[: len(vector)] = vector[:WIDTH]
    length = np.linalg.norm(fitted)
    if not 0 < length < np.inf:
        raise ValueError("A vector must be finite and not zero.")
    return fitted / length


def _signs(vector: Vector) -> bytes:
    return np.packbits(vector > 0).tobytes()
