"""Where an expression matches, fetched whole if it is rare, and run by run if it is common."""

import math
from collections.abc import Collection
from functools import cache

import numpy as np
from numpy.typing import NDArray

from recall.search.scope import Scope
from recall.store.lexicon import Lexicon
from recall.store.words import FRESH, SERIAL_BITS, ids_of_runs

# A further stretch of runs is as long as the matches so far call for, and a little more.
_SPARE, _MOST_GROWTH = 1.3, 16

type LineIds = NDArray[np.int64]


class Postings:
    def __init__(self, lexicon: Lexicon, expression: str, scope: Scope, expected: int) -> None:
        """About `expected` lines match in the whole store, or fewer."""
        self._runs, self._expected = scope.runs, expected
        self._find = cache(lambda *runs_and_kind: lexicon.find(expression, ids_of_runs(*runs_and_kind)))
        self._ids = dict.fromkeys((True, False), np.empty(0, np.int64))  # of fresh and familiar lines, rising
        self._known_from = dict.fromkeys((True, False), 0)  # the lowest run whose matches are all in hand

    def fetch(self, fresh: bool, enough: int) -> None:
        """The newest, stretch by stretch: with secure-delete, FTS5 reads a whole list to go backwards."""
        lowest, highest = int(self._runs.min()), int(self._runs.max())
        last, length = highest, _SPARE * highest * enough / max(self._expected, 1)
        while last >= lowest and len(self._ids[fresh]) < enough:
            first = max(lowest, last - math.ceil(length) + 1)
            self._ids[fresh] = np.concatenate([self._find(first, last, fresh), self._ids[fresh]])
            last, found = first - 1, max(1, len(self._ids[fresh]))
            length = (highest - last) * min(_SPARE * enough / found - 1, _MOST_GROWTH)
        self._known_from[fresh] = last + 1 if last >= lowest else 0

    @property
    def is_whole(self) -> bool:
        return not any(self._known_from.values())

    @property
    def ids(self) -> LineIds:
        """Those in hand."""
        return np.concatenate(list(self._ids.values()))

    def may_be_in(self, fresh: bool) -> NDArray[np.bool_]:
        """For each run of the scope."""
        return np.isin(self._runs, runs_of(self._ids[fresh])) | (self._runs < self._known_from[fresh])

    def lines_in(self, runs: Collection[int]) -> list[int]:
        found = []
        for fresh, ids in self._ids.items():
            in_hand = [ids_of_runs(one, one, fresh) for one in runs if one >= self._known_from[fresh]]
            for start, end in ids.searchsorted(
                np.array(in_hand, np.int64).reshape(-1, 2) + np.arange(2)
            ).tolist():
                found += ids[start:end].tolist()
            for run_id in (one for one in runs if one < self._known_from[fresh]):
                found += self._find(run_id, run_id, fresh).tolist()
        return found


type Tiers = list[tuple[float, Postings]]  # of one term, by quality, best first


def runs_of(line_ids: LineIds) -> LineIds:
    return line_ids % FRESH >> SERIAL_BITS
