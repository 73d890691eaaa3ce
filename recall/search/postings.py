"""Where an expression matches, fetched whole if it is rare, and run by run if it is common."""

import numpy as np
from numpy.typing import NDArray

from recall.search.scope import Scope
from recall.store.lexicon import Lexicon
from recall.store.words import FRESH, SERIAL_BITS, ids_of_runs

MOST_AT_ONCE = 1500


class Postings:
    def __init__(self, lexicon: Lexicon, expression: str, scope: Scope, most: int = MOST_AT_ONCE) -> None:
        self._lexicon, self._expression, self._runs = lexicon, expression, scope.runs
        self._ids: dict[bool, NDArray[np.int64]] = {}  # rising
        self._known_from: dict[bool, int] = {}  # the lowest run whose matches are all in hand
        for fresh in (True, False):
            ids = lexicon.find(
                expression, ids_of_runs(int(scope.runs.min()), int(scope.runs.max()), fresh), most
            )
            self._ids[fresh] = ids[::-1]
            self._known_from[fresh] = int(_runs_of(ids[-1:])[0]) + 1 if len(ids) == most else 0

    def seen_in(self, fresh: bool) -> NDArray[np.bool_]:
        """For each run of the scope."""
        return np.isin(self._runs, _runs_of(self._ids[fresh]))

    def may_be_in(self, fresh: bool) -> NDArray[np.bool_]:
        return self.seen_in(fresh) | (self._runs < self._known_from[fresh])

    def lines_in(self, run_id: int) -> list[int]:
        found = []
        for fresh, ids in self._ids.items():
            lowest, highest = ids_of_runs(run_id, run_id, fresh)
            if run_id < self._known_from[fresh]:
                found += self._lexicon.find(self._expression, (lowest, highest)).tolist()
            else:
                found += ids[ids.searchsorted(lowest) : ids.searchsorted(highest, "right")].tolist()
        return found


def _runs_of(line_ids: NDArray[np.int64]) -> NDArray[np.int64]:
    return line_ids % FRESH >> SERIAL_BITS
