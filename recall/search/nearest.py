"""Finds the vectors nearest to a query: signs against signs, the query against signs, and then exactly."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from recall.store.vectors import RUN_MASK, Maker, Signs, StoredVector, Vector, Vectors, signs_of

_BY_SIGNS, _EXACTLY = 4000, 400  # candidates
_CHUNKS_PER_BLOCK = 64  # so that a block's columns stay in the CPU's cache
_MOST_ADDED = 20_000  # after which all is read again, which also drops what has been deleted
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)


@dataclass(frozen=True)
class _Block:
    ids: NDArray[np.int64]
    words: NDArray[np.uint64]  # [64 bits of the signs, vector]

    @classmethod
    def of(cls, chunks: Iterable[Signs]) -> "_Block":
        ids, signs = map(np.concatenate, zip(*chunks, strict=True))
        return cls(ids, np.ascontiguousarray(signs.view(np.uint64).T))

    def distances(self, query: NDArray[np.uint64]) -> NDArray[np.uint16]:
        distances = np.zeros(len(self.ids), np.uint16)
        for column, word in zip(self.words, query, strict=True):
            distances += np.bitwise_count(column ^ word)
        return distances


class SignIndex:
    """A copy in memory of the signs in one table, which follows what is added to it."""

    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._added: list[Signs] = []
        self._last_id: int | None = None

    def follow(self, vectors: Vectors) -> None:
        """Call it within a snapshot of the store."""
        last_id = vectors.last_id()
        if (
            self._last_id is None
            or (last_id - self._last_id) // RUN_MASK + sum(len(ids) for ids, _ in self._added) > _MOST_ADDED
        ):
            self._blocks, self._added, self._last_id = [], [], None
            chunks = vectors.all_signs()
            self._blocks = [
                _Block.of(some) for some in iter(lambda: list(islice(chunks, _CHUNKS_PER_BLOCK)), [])
            ]
        elif last_id > self._last_id:
            self._added.append(vectors.signs_after(self._last_id))
        self._last_id = last_id

    def nearest(
        self, vectors: Vectors, maker: Maker, query: Vector, has_run: NDArray[np.bool_]
    ) -> Iterator[tuple[float, StoredVector]]:
        """With their cosines, best first, in the marked runs only. They are read as they are taken."""
        self.follow(vectors)
        target = vectors.fit(query)
        ids = self._candidates(target, has_run)
        for start in range(0, len(ids), _EXACTLY):
            found = [
                (float(one.vector @ target), one)
                for one in vectors.get_many(ids[start : start + _EXACTLY], maker)
            ]
            yield from sorted(found, key=lambda pair: (-pair[0], -pair[1].frame_id))

    def _candidates(self, target: Vector, has_run: NDArray[np.bool_]) -> NDArray[np.int64]:
        query, too_far = signs_of(target).view(np.uint64), len(target) + 1
        measured, counts = [], np.zeros(too_far + 1, int)
        for block in [*self._blocks, *([_Block.of(self._added)] if self._added else [])]:
            if (allowed := has_run.take(block.ids & RUN_MASK, mode="clip")).any():
                distances = np.where(allowed, block.distances(query), too_far)
                counts += np.bincount(distances, minlength=too_far + 1)
                measured.append((block, distances))
        if not measured:
            return np.empty(0, np.int64)
        radius = min(counts.cumsum().searchsorted(_BY_SIGNS), too_far - 1)
        # Identical screens could fill the radius without end, so each block gives its newest.
        near = [(block, np.flatnonzero(distances <= radius)[-_BY_SIGNS:]) for block, distances in measured]
        ids = np.concatenate([block.ids[rows] for block, rows in near])
        signs = np.ascontiguousarray(np.concatenate([block.words[:, rows].T for block, rows in near])).view(
            np.uint8
        )
        worth_of_byte = target.reshape(-1, 8) @ _BITS.T
        scores = worth_of_byte[np.arange(signs.shape[1]), signs].sum(axis=1)
        best: NDArray[np.int64] = ids[np.lexsort((-ids, -scores))[:_BY_SIGNS]]
        return best
