"""The most that each run could score by words, as far as the word index alone can tell."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from recall.search.postings import LineIds, Postings, Tiers, runs_of
from recall.search.scope import Scope
from recall.search.scoring import FAMILIAR, Scorer
from recall.search.terms import Wanted
from recall.store import Store
from recall.store.lexicon import all_of, any_of
from recall.store.words import FRESH

_MOST_LINES_COMPARED = 500
_AS_TYPED_PER_HIT = 6

ByRun = NDArray[np.float64]  # in the order of the scope's runs


def best_qualities(scope: Scope, postings: list[Tiers]) -> ByRun:
    """A row for each term."""
    best = np.zeros((len(postings), len(scope.runs)))
    for row, tiers in zip(best, postings, strict=True):
        for quality, found in tiers:
            worth = np.where(found.may_be_in(True), 1, FAMILIAR * found.may_be_in(False))
            np.maximum(row, quality * worth, out=row)
    return best


class LineBounds:
    """What a run may add to its terms' score: for having them on one line, and for that being as typed."""

    def __init__(self, store: Store, scope: Scope, wanted: list[Wanted], postings: list[Tiers]) -> None:
        self._store, self._scope, self._wanted, self._postings = store, scope, wanted, postings
        self._kinds = [  # of line, fresh or familiar, that could hold every term
            fresh
            for fresh in (True, False)
            if all(any(found.may_be_in(fresh).any() for _, found in tiers) for tiers in postings)
        ]

    def beyond(self, coverage: ByRun, scorer: Scorer, limit: int) -> ByRun:
        if len(self._wanted) == 1 and " " not in scorer.as_typed:
            return 2 * coverage
        together, is_whole = self._with_every_term()
        # A few lines are quicker to read than every "the" that the phrase holds.
        if is_whole and len(together) <= _MOST_LINES_COMPARED:
            lines = self._store.words.get_many(together.tolist())
            as_typed = np.array([line.id for line in lines if scorer.is_as_typed(line)], np.int64)
        else:
            as_typed = self._find(any_of([scorer.as_typed.split()]), _AS_TYPED_PER_HIT * max(limit, 10)).ids
        on_one_line = coverage if len(self._wanted) == 1 else np.minimum(coverage, self._worth(together))
        return np.add(on_one_line, self._worth(as_typed))

    def _with_every_term(self) -> tuple[LineIds, bool]:
        """Also whether those are all."""
        if all(found.is_whole for tiers in self._postings for _, found in tiers):
            by_term = [np.concatenate([found.ids for _, found in tiers]) for tiers in self._postings]
            return reduce(lambda kept, ids: kept[np.isin(kept, ids)], by_term), True
        together = self._find(all_of(term.expression for term in self._wanted), _MOST_LINES_COMPARED)
        return together.ids, together.is_whole

    def _find(self, expression: str, enough: int) -> Postings:
        found = Postings(self._store.lexicon, expression, self._scope, min(one.lines for one in self._wanted))
        for fresh in self._kinds:
            found.fetch(fresh, enough)
            if fresh and not found.is_whole:  # with so many fresh lines, no familiar one is among the best
                self._kinds = [True]
                break
        return found

    def _worth(self, ids: LineIds) -> ByRun:
        fresh, any_kind = (np.isin(self._scope.runs, runs_of(some)) for some in (ids[ids >= FRESH], ids))
        return np.where(fresh, 1, FAMILIAR * any_kind)
