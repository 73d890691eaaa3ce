"""Where an expression matches, fetched whole if it is rare, and run by run if it is common."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from recall.search.scope import Scope
from recall.store.lexicon import Lexicon
from recall.store.words import FRESH, SERIAL_BITS, ids_of_runs


class Postings:
    def __init__(
        self,
        lexicon: Lexicon,
        expression: str,
        scope: Scope,
        most: int,
        kinds: Collection[bool] = (True, False),
    ) -> None:
        """`kinds` tells which of fresh and familiar lines could match."""
        self._lexicon, self._expression, self._runs = lexicon, expression, scope.runs
        self._ids = dict.fromkeys((True, False), np.empty(0, np.int64))  # rising
        self._known_from = dict.fromkeys((True, False), 0)  # the lowest run whose matches are all in hand
        for fresh in kinds:
            of_scope = ids_of_runs(int(scope.runs.min()), int(scope.runs.max()), fresh)
            ids = self._ids[fresh] = lexicon.find(expression, of_scope, most)
            self._known_from[fresh] = int(runs_of(ids[:1])[0]) + 1 if len(ids) == most else 0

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

    def lines_in(self, run_id: int) -> list[int]:
        found = []
        for fresh, ids in self._ids.items():
            lowest, highest = ids_of_runs(run_id, run_id, fresh)
            if run_id < self._known_from[fresh]:
                found += self._lexicon.find(self._expression, (lowest, highest)).tolist()
            else:
                found += ids[ids.searchsorted(lowest) : ids.searchsorted(highest, "right")].tolist()
        return found


def runs_of(line_ids: NDArray[np.int64]) -> NDArray[np.int64]:
    return line_ids % FRESH >> SERIAL_BITS
