"""The most that each run could score by words, as far as the word index and a few lines can tell."""

from functools import cached_property
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from recall.search.matching import ACROSS_LINES, Matcher
from recall.search.postings import LineIds, Postings, runs_of
from recall.search.scope import Scope
from recall.search.scoring import FAMILIAR
from recall.search.terms import Wanted
from recall.search.wording import Wording
from recall.store import Store
from recall.store.lexicon import all_of, any_of
from recall.store.words import FRESH

_MOST_LINES_COMPARED, _MOST_NEIGHBOURS_COMPARED = 500, 50
_AS_TYPED_PER_HIT = 3
_NEAR = 2  # lines whose ids differ by no more are likely neighbours on screen

type ByRun = NDArray[np.float64]  # in the order of the scope's runs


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

    def __init__(
        self, store: Store, scope: Scope, wanted: list[Wanted], matcher: Matcher, wording: Wording
    ) -> None:
        self._store, self._scope, self._wanted, self._wording = store, scope, wanted, wording
        self._postings, self._wraps = matcher.postings, matcher.wraps
        self._kinds = [  # of line, fresh or familiar, that could hold every term
            fresh
            for fresh in (True, False)
            if all(any(found.may_be_in(fresh).any() for _, found in tiers) for tiers in self._postings)
        ]

    def beyond(self, coverage: ByRun, limit: int) -> ByRun:
        if len(self._wanted) == len(self._wording.likeliest) == 1:
            return 2 * coverage
        return np.maximum(self._on_one_line(coverage, limit), ACROSS_LINES * self._across_lines(coverage))

    def _on_one_line(self, coverage: ByRun, limit: int) -> ByRun:
        together, is_whole = self._with_every_term()
        # A few lines are quicker to read than every "the" that the phrase holds.
        if is_whole and len(together) <= _MOST_LINES_COMPARED:
            lines = self._store.words.get_many(together.tolist())
            in_order = self._worth_of_wording({line.id: line.text for line in lines})
        else:
            phrase = any_of([self._wording.likeliest])
            in_order = self._worth(self._find(phrase, _AS_TYPED_PER_HIT * max(limit, 10)).ids)
        held = coverage if len(self._wanted) == 1 else np.minimum(coverage, self._worth(together))
        return np.add(held, in_order)

    def _across_lines(self, coverage: ByRun) -> ByRun:
        """An estimate, which takes lines that were stored one after another for neighbours."""
        texts = {wrap.line.id: wrap.text for wrap in self._wraps}
        near = np.setdiff1d(_near_all(self._ids_by_term, _NEAR), self._having_all, assume_unique=True)
        around = (near[-_MOST_NEIGHBOURS_COMPARED:, None] + np.arange(-_NEAR, _NEAR + 1)).tolist()
        lines = {line.id: line.text for line in self._store.words.get_many(set(chain(*around)))}
        texts |= {ids[_NEAR]: " ".join(lines.get(one, "") for one in ids) for ids in around}
        held = self._worth(np.append(near, np.fromiter(texts, np.int64)))
        return np.add(np.minimum(coverage, held), self._worth_of_wording(texts))

    @cached_property
    def _having_all(self) -> LineIds:
        """The lines in hand that hold every term themselves."""
        return _near_all(self._ids_by_term, 0)

    @cached_property
    def _ids_by_term(self) -> list[LineIds]:
        return [np.sort(np.concatenate([found.ids for _, found in tiers])) for tiers in self._postings]

    def _with_every_term(self) -> tuple[LineIds, bool]:
        """Also whether those are all."""
        is_whole = [all(found.is_whole for _, found in tiers) for tiers in self._postings]
        rare = list(compress(self._ids_by_term, is_whole))
        if all(is_whole) or (rare and not len(_near_all(rare, 0))):
            return self._having_all, True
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

    def _worth_of_wording(self, texts: dict[int, str]) -> ByRun:
        scores = [self._wording.score(text) for text in texts.values()]
        return self._worth(np.fromiter(texts, np.int64), np.array(scores))

    def _worth(self, ids: LineIds, scores: NDArray[np.float64] | float = 1) -> ByRun:
        """Of each run's best among these lines."""
        runs = self._scope.runs
        by_id = np.zeros(max(runs.max(), runs_of(ids).max(initial=0)) + 1)
        np.maximum.at(by_id, runs_of(ids), scores * np.where(ids >= FRESH, 1, FAMILIAR))
        return by_id[runs]


def _near_all(ids_by_term: list[LineIds], reach: int) -> LineIds:
    """The first term's lines that have every other term within so many ids."""
    kept, *others = ids_by_term
    for ids in others:
        kept = kept[ids.searchsorted(kept - reach) < ids.searchsorted(kept + reach, "right")]
    return kept
