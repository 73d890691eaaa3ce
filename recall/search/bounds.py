"""The most that each run could score by words, as far as the word index alone can tell."""

import numpy as np
from numpy.typing import NDArray

from recall.search.matching import ACROSS_LINES, Matcher
from recall.search.postings import LineIds, Postings, Tiers, runs_of
from recall.search.scope import Scope
from recall.search.scoring import FAMILIAR
from recall.search.terms import Wanted
from recall.search.wording import Wording
from recall.store import Store
from recall.store.lexicon import all_of, any_of
from recall.store.words import FRESH

_MOST_LINES_COMPARED = 500
_AS_TYPED_PER_HIT = 6
_NEAR = 2  # lines whose ids differ by no more are likely neighbours on screen

ByRun = NDArray[np.float64]  # in the order of the scope's runs


def best_qualities(scope: Scope, matcher: Matcher) -> ByRun:
    """A row for each term."""
    best = np.zeros((len(matcher.postings), len(scope.runs)))
    for row, tiers in zip(best, matcher.postings, strict=True):
        for quality, found in tiers:
            worth = np.where(found.may_be_in(True), 1, FAMILIAR * found.may_be_in(False))
            np.maximum(row, quality * worth, out=row)
    for wrap in matcher.wraps:
        [(term, quality)] = wrap.qualities.items()
        np.maximum(best[term], quality, out=best[term], where=scope.runs == wrap.line.run_id)
    return best


class LineBounds:
    """What a run may add to its terms' score: for having them on a line or two, and in order."""

    def __init__(self, store: Store, scope: Scope, wanted: list[Wanted], postings: list[Tiers]) -> None:
        self._store, self._scope, self._wanted, self._postings = store, scope, wanted, postings
        self._kinds = [  # of line, fresh or familiar, that could hold every term
            fresh
            for fresh in (True, False)
            if all(any(found.may_be_in(fresh).any() for _, found in tiers) for tiers in postings)
        ]

    def beyond(self, coverage: ByRun, wording: Wording, limit: int) -> ByRun:
        if len(self._wanted) == len(wording.likeliest) == 1:
            return 2 * coverage
        together, is_whole = self._with_every_term()
        # A few lines are quicker to read than every "the" that the phrase holds.
        if is_whole and len(together) <= _MOST_LINES_COMPARED:
            lines = self._store.words.get_many(together.tolist())
            ids, scores = (
                np.array([line.id for line in lines], np.int64),
                [wording.score(line.text) for line in lines],
            )
            in_order = self._worth(ids, np.array(scores))
        else:
            in_order = self._worth(
                self._find(any_of([wording.likeliest]), _AS_TYPED_PER_HIT * max(limit, 10)).ids
            )
        if len(self._wanted) == 1:
            return coverage + in_order
        close = np.maximum(self._worth(together), ACROSS_LINES * self._worth(self._near_every_term(_NEAR)))
        return np.add(np.minimum(coverage, close), in_order)

    def _near_every_term(self, reach: int) -> LineIds:
        """The rarest term's lines in hand that have every other term within so many ids."""
        near, *others = (
            np.sort(np.concatenate([found.ids for _, found in tiers])) for tiers in self._postings
        )
        for ids in others:
            near = near[ids.searchsorted(near - reach) < ids.searchsorted(near + reach, "right")]
        return near

    def _with_every_term(self) -> tuple[LineIds, bool]:
        """Also whether those are all."""
        if all(found.is_whole for tiers in self._postings for _, found in tiers):
            return self._near_every_term(0), True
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

    def _worth(self, ids: LineIds, scores: NDArray[np.float64] | float = 1) -> ByRun:
        """Of each run's best among these lines."""
        runs = self._scope.runs
        by_id = np.zeros(max(runs.max(), runs_of(ids).max(initial=0)) + 1)
        np.maximum.at(by_id, runs_of(ids), scores * np.where(ids >= FRESH, 1, FAMILIAR))
        return by_id[runs]
