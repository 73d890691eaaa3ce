"""Finds the vectors nearest to a query: signs against signs, the query against signs, and then exactly."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import simsimd
from numpy.typing import NDArray

from recall.store.vectors import RUN_MASK, Maker, StoredVector, Vector, Vectors, signs_of

_BY_SIGNS, _EXACTLY = 2000, 160  # candidates
_SAMPLED_ONE_IN, _SAMPLE_MARGIN = 23, 20  # of the distances, to estimate how far those reach
_ROOM_TO_GROW = 20_000  # when it is used up, all is read again, which also drops what has been deleted
_FEW_SHARE = 0.2  # of the vectors; so few are quicker to copy out than it is to scan all
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)

Nearest = Iterator[tuple[float, StoredVector]]  # with their cosines, best first

_scanner = ThreadPoolExecutor(1)  # more would take the core that the other routes are using


class SignIndex:
    """A copy in memory of the signs in one table, which follows what is added to it."""

    def __init__(self) -> None:
        self._ids, self._signs = np.empty(0, np.int64), np.empty((0, 0), np.uint8)
        self._count = 0
        self._last_id: int | None = None

    def nearest(
        self, vectors: Vectors, maker: Maker, query: Vector, has_run: NDArray[np.bool_] | None
    ) -> Nearest:
        """In the marked runs, or in all. The scan starts now, on another core, and the rest when asked."""
        self.follow(vectors)
        target, ids, signs = vectors.fit(query), self._ids[: self._count], self._signs[: self._count]
        return _rescored(vectors, maker, target, _scanner.submit(_scan, target, ids, signs, has_run))

    def follow(self, vectors: Vectors) -> None:
        """Call it within a snapshot of the store."""
        last_id, known, self._last_id = vectors.last_id(), self._last_id, None
        if known is not None and self._count + (last_id - known) // RUN_MASK < len(self._ids):
            chunks = iter([vectors.signs_after(known)] if last_id > known else [])
        else:
            room, self._count, chunks = vectors.most_signs() + _ROOM_TO_GROW, 0, vectors.all_signs()
            self._ids, self._signs = np.empty(room, np.int64), np.empty((room, vectors.width // 8), np.uint8)
        for ids, signs in chunks:
            rows = slice(self._count, self._count + len(ids))
            self._ids[rows], self._signs[rows], self._count = ids, signs, rows.stop
        self._last_id = last_id


def _scan(
    target: Vector, ids: NDArray[np.int64], signs: NDArray[np.uint8], has_run: NDArray[np.bool_] | None
) -> NDArray[np.int64]:
    """The ids of `_BY_SIGNS` that are near, best first."""
    allowed = None if has_run is None else has_run.take(ids & RUN_MASK, mode="clip")
    if allowed is not None and np.count_nonzero(allowed) <= _FEW_SHARE * len(ids):
        few = np.flatnonzero(allowed)
        ids, signs, allowed = ids[few], signs.take(few, axis=0), None
    if not len(ids):
        return ids
    rows = _near_rows(signs_of(target), signs, allowed)
    worth_of_byte = (target.reshape(-1, 8) @ _BITS.T).ravel()
    scores = worth_of_byte.take(signs[rows] + 256 * np.arange(signs.shape[1])).sum(axis=1)
    return ids[rows][np.lexsort((-ids[rows], -scores))]


def _near_rows(
    query: NDArray[np.uint8], signs: NDArray[np.uint8], allowed: NDArray[np.bool_] | None
) -> NDArray[np.intp]:
    """By Hamming distance."""
    measured = simsimd.cdist(query[None], signs, metric="hamming", dtype="bin8", out_dtype="float32")
    distances = np.asarray(measured)[0]
    if allowed is not None:
        distances = np.where(allowed, distances, np.inf)
    sample = np.sort(distances[::_SAMPLED_ONE_IN])
    radius = min(
        sample[_BY_SIGNS // _SAMPLED_ONE_IN + _SAMPLE_MARGIN :][:1].min(initial=np.inf), 8 * len(query)
    )
    near = np.flatnonzero(distances <= radius)[::-1]
    # Identical screens could fill the edge without end, so the newest of equals come first.
    return near[np.argsort(distances[near], kind="stable")[:_BY_SIGNS]]


def _rescored(vectors: Vectors, maker: Maker, target: Vector, scan: Future[NDArray[np.int64]]) -> Nearest:
    best_first = scan.result()
    for start in range(0, len(best_first), _EXACTLY):
        batch = vectors.get_many(best_first[start : start + _EXACTLY], maker)
        found = [(float(one.vector @ target), one) for one in batch]
        yield from sorted(found, key=lambda pair: (-pair[0], -pair[1].frame_id))
