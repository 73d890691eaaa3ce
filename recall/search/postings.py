"""Where an expression matches, fetched whole if it is rare, and run by run if it is common."""

import math
from collections.abc import Collection
from functools import cache

import numpy as np
from numpy.typing import NDArray

from recall.search.scope import Scope
from recall.store.lexicon import Lexicon
from recall.store.words import FRESH, SERIAL_BITS, ids_of_runs

_GROWTH = 3  # of each further stretch of runs that is fetched


class Postings:
    def __init__(
        self,
        lexicon: Lexicon,
        expression: str,
        scope: Scope,
        enough: int,
        expected: int,
        kinds: Collection[bool] = (True, False),
    ) -> None:
        """Fetches the newest runs' matches until it has `enough`, of at most about `expected` in all.

        `kinds` tells which of fresh and familiar lines could match.
        """
        self._lexicon, self._expression, self._runs = lexicon, expression, scope.runs
        self._ids = dict.fromkeys((True, False), np.empty(0, np.int64))  # rising
        self._known_from = dict.fromkeys((True, False), 0)  # the lowest run whose matches are all in hand
        self.lines_in = cache(self._lines_in)
        for fresh in kinds:
            self._fetch_newest(fresh, enough, expected)

    @property
    def is_whole(self) -> bool:
        return not any(self._known_from.values())

    @property
    def ids(self) -> NDArray[np.int64]:
        """Those in hand."""
        return np.concatenate(list(self._ids.values()))

    def may_be_in(self, fresh: bool) -> NDArray[np.bool_]:
        """For each run of the scope."""
        return np.isin(self._runs, runs_of(self._ids[fresh])) | (self._runs < self._known_from[fresh])

    def _fetch_newest(self, fresh: bool, enough: int, expected: int) -> None:
        """Stretch by stretch, since with secure-delete FTS5 reads a word's whole list to go backwards."""
        lowest, last = int(self._runs.min()), int(self._runs.max())
        length = math.ceil(last * enough / max(expected, 1))
        while last >= lowest and len(self._ids[fresh]) < enough:
            first = max(lowest, last - length + 1)
            self._ids[fresh] = np.concatenate([self._find(first, last, fresh), self._ids[fresh]])
            last, length = first - 1, _GROWTH * length
        self._known_from[fresh] = last + 1 if last >= lowest else 0

    def _lines_in(self, run_id: int) -> list[int]:
        found = []
        for fresh, ids in self._ids.items():
            if run_id < self._known_from[fresh]:
                found += self._find(run_id, run_id, fresh).tolist()
            else:
                lowest, highest = ids_of_runs(run_id, run_id, fresh)
                found += ids[ids.searchsorted(lowest) : ids.searchsorted(highest, "right")].tolist()
        return found

    def _find(self, first_run: int, last_run: int, fresh: bool) -> NDArray[np.int64]:
        return self._lexicon.find(self._expression, ids_of_runs(first_run, last_run, fresh))


def runs_of(line_ids: NDArray[np.int64]) -> NDArray[np.int64]:
    return line_ids % FRESH >> SERIAL_BITS
