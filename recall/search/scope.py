"""The part of the history that a query's filters and excluded words leave."""

from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from recall.filters import Filter
from recall.search.query import Query
from recall.search.wraps import wrapped
from recall.store import Store
from recall.store.frames import Frame
from recall.store.lexicon import any_of
from recall.store.reading import HIGHEST_ID
from recall.store.words import StoredLine

type RunMarks = NDArray[np.bool_] | None  # by id, the last standing for all higher; None for all


class Scope:
    def __init__(self, store: Store, query: Query) -> None:
        self._store = store
        self._excluded = [term.tokens for term in query.excluded]
        self._excluded_lines = cache(partial(_lines_matching, store, self._excluded))
        self.within = query.within
        self.runs = store.frames.runs(query.within)  # newest first
        self.has_run: RunMarks = None if query.within == Filter() else mark_runs(self.runs)

    def frames(self, run_id: int, first: int = 0, last: int = HIGHEST_ID) -> list[Frame]:
        """In order. Which window a match is in is for its route to check."""
        frames = self._store.frames.of_run(run_id, self.within, first, last)
        for line in self._excluded_lines(run_id) if self._excluded and frames else ():
            frames = [frame for frame in frames if not line.first_frame <= frame.id <= line.last_frame]
        return frames


def mark_runs(run_ids: NDArray[np.int64]) -> RunMarks:
    marks = np.zeros(run_ids.max(initial=0) + 2, bool)
    marks[run_ids] = True
    return marks


def _lines_matching(store: Store, phrases: list[tuple[str, ...]], run_id: int) -> list[StoredLine]:
    find = partial(store.lexicon.find_in_run, run_id=run_id)
    wraps = [chain[0] for phrase in phrases for chain in wrapped(store, phrase, find)]
    return store.words.get_many(find(any_of(phrases))) + wraps
