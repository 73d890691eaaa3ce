"""Finds the vectors nearest to a query: by their signs where the query is strongest, and then exactly."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from recall.search.bitplanes import BitPlanes, Scores, Vote
from recall.search.scope import RunMarks
from recall.store.vectors import RUN_MASK, Maker, Signs, StoredVector, Vector, Vectors

_MOST_DIMENSIONS = 768  # in memory; a frame vector's first ones tell most
_SHARE_VOTING, _MOST_VOTES = 0.5, 256  # of the dimensions
_CANDIDATES = (320, 640, 1280, 2560)  # each further lot is rescored only if more are asked for
_ROOM_TO_GROW = 20_000  # when it is used up, all is read again, which also drops what has been deleted
_FEW_RUNS = 100  # for a first search within so few, only their signs are read
_ID_STEP = RUN_MASK + 1  # from one vector of a run to the next

type Nearest = Iterator[tuple[float, StoredVector]]  # with their cosines, best first
type Begun = Callable[[RunMarks], Nearest]  # takes the runs with which it began, or some of them


class SignIndex:
    """A copy in memory of the signs in one table, which follows what is added to it."""

    def __init__(self, thread: Executor | None = None) -> None:
        self._signs, self._ids = BitPlanes(0, 0), _Ids()
        self._last_id: int | None = None  # up to which it has all
        self._is_unused = True
        self._thread = thread or ThreadPoolExecutor(1)

    def nearest(self, vectors: Vectors, maker: Maker, query: Vector, has_run: RunMarks) -> Nearest:
        if self._is_unused and has_run is not None and has_run.sum() <= _FEW_RUNS:
            few = vectors.signs_in(np.flatnonzero(has_run))
            self._replace(vectors, len(few[0]), [few])
        else:
            self.follow(vectors)
        target = vectors.fit(query)
        return self._rescored(vectors, maker, target, self._scan(target, has_run))

    def begin(
        self, vectors: Vectors, maker: Maker, query: Vector, has_run: RunMarks, early: bool = True
    ) -> Begun:
        """If `early`, and the signs are in memory, they are scanned while the caller does other work."""
        afresh = partial(self.nearest, vectors, maker, query)
        if not early or self._last_id is None:
            return afresh
        self.follow(vectors)
        scanning = self._thread.submit(self._scan, target := vectors.fit(query), has_run)
        return lambda runs: (
            self._rescored(vectors, maker, target, scanning.result()) if runs is has_run else afresh(runs)
        )

    def follow(self, vectors: Vectors) -> None:
        """Call it within a snapshot of the store."""
        last_id, known, self._last_id = vectors.last_id(), self._last_id, None
        room = self._signs.most_rows - self._signs.row_count
        if known is None or (last_id - known) // RUN_MASK >= room:
            self._replace(vectors, vectors.most_signs() + _ROOM_TO_GROW, vectors.all_signs())
        elif last_id > known:
            self._add(*vectors.signs_after(known))
        self._last_id = last_id

    def _scan(self, target: Vector, has_run: RunMarks) -> Scores:
        return self._signs.score(_votes(target[:_MOST_DIMENSIONS]), self._ids.are_in(has_run))

    def _rescored(self, vectors: Vectors, maker: Maker, target: Vector, scores: Scores) -> Nearest:
        seen = np.empty(0, np.intp)
        for count in _CANDIDATES:
            rows = scores.highest(count)
            batch = vectors.get_many(self._ids.of(np.setdiff1d(rows, seen, assume_unique=True)), maker)
            found = [(float(one.vector @ target), one) for one in batch]
            yield from sorted(found, key=lambda pair: (-pair[0], -pair[1].frame_id))
            if len(seen := rows) < count:
                return

    def _replace(self, vectors: Vectors, most_rows: int, batches: Iterable[Signs]) -> None:
        self._signs, self._ids = BitPlanes(min(vectors.width, _MOST_DIMENSIONS), most_rows), _Ids()
        self._is_unused = False
        adding = self._thread.submit(lambda: None)
        for batch in batches:  # one is transposed while the next is decrypted
            adding.result()
            adding = self._thread.submit(self._add, *batch)
        adding.result()

    def _add(self, ids: NDArray[np.int64], signs: NDArray[np.uint8]) -> None:
        if len(ids):
            self._ids.extend(ids)
            self._signs.extend(signs[:, : _MOST_DIMENSIONS // 8])


class _Ids:
    """By row. They come in stretches of one run, so only the first of each stretch is kept."""

    def __init__(self) -> None:
        self._firsts, self._bounds = np.empty(0, np.int64), np.zeros(1, np.intp)

    def extend(self, ids: NDArray[np.int64]) -> None:
        starts, count = np.flatnonzero(np.diff(ids, prepend=ids[0]) != _ID_STEP), self._bounds[-1]
        self._firsts = np.concatenate([self._firsts, ids[starts]])
        self._bounds = np.concatenate([self._bounds[:-1], count + starts, [count + len(ids)]])

    def of(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        stretches = self._bounds.searchsorted(rows, "right") - 1
        return np.asarray(self._firsts[stretches] + _ID_STEP * (rows - self._bounds[stretches]))

    def are_in(self, has_run: RunMarks) -> NDArray[np.bool_]:
        if has_run is None:
            return np.ones(self._bounds[-1], bool)
        return np.repeat(has_run.take(self._firsts & RUN_MASK, mode="clip"), np.diff(self._bounds))


def _votes(target: Vector) -> list[Vote]:
    """From the query's strongest dimensions, since the rest tell little. The first third count twice."""
    count = min(math.ceil(_SHARE_VOTING * np.count_nonzero(target)), _MOST_VOTES)
    strongest = np.argsort(-np.abs(target))[:count].tolist()
    return [Vote(one, target[one] > 0, int(3 * rank < count)) for rank, one in enumerate(strongest)]
