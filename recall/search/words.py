"""The words route: frames on which the query's terms are visible, on whichever lines.

The index tells the most that each run could score. Runs are then looked into, best first, until none of the
rest could change the top hits, so a common word costs no more than a rare one.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from recall.search.postings import Postings
from recall.search.query import Query
from recall.search.scope import Scope
from recall.search.scoring import (
    FAMILIAR,
    MIN_PARTIAL_SHARE,
    MIN_PARTIAL_TERMS,
    Match,
    Scorer,
    meeting_other_terms,
    with_repeated_labels_last,
)
from recall.search.spans import Grade, Sighting, Span, gather
from recall.search.terms import Wanted
from recall.store import Store
from recall.store.lexicon import all_of, any_of, spaced

MOST_RUNS = 200  # that are looked into

_PATIENT_RUNS = 12  # after so many, having enough hits is enough, even if better might follow
_MOST_PARTIAL_RUNS = 10
_LONGEST_CHAIN = 20  # runs, through which a span is traced each way
_ON_ONE_LINE_PER_HIT = 6


class WordSearch:
    def __init__(self, store: Store, scope: Scope, query: Query, wanted: list[Wanted]) -> None:
        self._store, self._scope, self._wanted = store, scope, wanted
        self._as_typed = spaced(query.text)
        self._scorer = Scorer(wanted, self._as_typed)
        self._postings = [
            [(quality, Postings(store.lexicon, expression, scope)) for quality, expression in term.tiers]
            for term in wanted
        ]
        self._by_run: dict[int, list[Sighting]] = {}

    def spans(self, limit: int, notify: Callable[[str], None]) -> list[Span]:
        """Those that show every term, or if there are none, those that show the weightier part."""
        runs, best_qualities = self._scope.runs, self._best_qualities()
        weights = np.array([term.weight for term in self._wanted])
        if (has_all := best_qualities.all(axis=0)).any():
            bounds = self._score_bounds(weights @ best_qualities, limit)
            order = np.flatnonzero(has_all)[np.argsort(-bounds[has_all], kind="stable")]
            if not self._look_until_settled(runs[order], bounds[order], limit):
                notify("These words are common, so older times were not searched; give a time to reach them.")
        if not (spans := self._gather(Grade.EVERY_WORD)):
            shares = weights @ (best_qualities > 0)
            enough = (shares >= MIN_PARTIAL_SHARE) & ((best_qualities > 0).sum(axis=0) >= MIN_PARTIAL_TERMS)
            for run_id in runs[enough][np.argsort(-shares[enough], kind="stable")][:_MOST_PARTIAL_RUNS]:
                self._look_into(int(run_id))
            return self._gather(Grade.GUESS)
        for span in spans[:limit]:
            self._trace(span.sightings[0], later=False)
            self._trace(span.sightings[-1], later=True)
        return with_repeated_labels_last(self._gather(Grade.EVERY_WORD))

    def _best_qualities(self) -> NDArray[np.float64]:
        """[terms, runs]"""
        best = np.zeros((len(self._wanted), len(self._scope.runs)))
        for row, tiers in zip(best, self._postings, strict=True):
            for quality, postings in tiers:
                worth = np.where(postings.may_be_in(True), 1, FAMILIAR * postings.may_be_in(False))
                np.maximum(row, quality * worth, out=row)
        return best

    def _score_bounds(self, coverage: NDArray[np.float64], limit: int) -> NDArray[np.float64]:
        def seen(expression: str) -> NDArray[np.float64]:
            postings = Postings(
                self._store.lexicon, expression, self._scope, _ON_ONE_LINE_PER_HIT * max(limit, 10)
            )
            return np.where(postings.seen_in(True), 1, FAMILIAR * postings.seen_in(False))

        on_one_line = as_typed = coverage
        if len(self._wanted) > 1:
            on_one_line = np.minimum(coverage, seen(all_of(term.expression for term in self._wanted)))
        if " " in self._as_typed:
            as_typed = seen(any_of([self._as_typed.split()])) if on_one_line.any() else on_one_line
        bounds: NDArray[np.float64] = coverage + on_one_line + as_typed
        return bounds

    def _look_until_settled(self, runs: NDArray[np.int64], bounds: NDArray[np.float64], limit: int) -> bool:
        """False if it gave up."""
        scores: dict[object, float] = defaultdict(float)  # by page
        for looked, (run_id, bound) in enumerate(zip(runs.tolist(), bounds, strict=True)):
            if len(scores) >= limit and (looked >= _PATIENT_RUNS or sorted(scores.values())[-limit] >= bound):
                return True
            if looked == max(MOST_RUNS, 3 * limit):
                return False
            if not self._rarest_terms_meet(run_id):
                continue
            for span in gather(one for one in self._look_into(run_id) if one.grade == Grade.EVERY_WORD):
                page = span.best.caption, span.best.lines[0].text
                scores[page] = max(scores[page], span.best.score)
        return True

    def _trace(self, end: Sighting, later: bool) -> None:
        """Looks into the runs through which a span goes on from this end of it."""
        near, far = (0, -1) if later else (-1, 0)
        for _ in range(_LONGEST_CHAIN):
            if not (run_id := self._store.frames.run_beside(end.frame, later)):
                return
            spans = gather([*self._look_into(run_id), end])
            beyond = next((span.sightings[far] for span in spans if span.sightings[near] is end), end)
            if beyond is end:
                return
            end = beyond

    def _gather(self, grade: Grade) -> list[Span]:
        return gather(one for sightings in self._by_run.values() for one in sightings if one.grade == grade)

    def _rarest_terms_meet(self, run_id: int) -> bool:
        """A cheap way to rule out most runs that merely have all of several terms somewhere."""
        return len(self._wanted) <= 2 or bool(meeting_other_terms(self._matches(run_id, self._postings[:2])))

    def _look_into(self, run_id: int) -> list[Sighting]:
        if run_id not in self._by_run:
            matches = self._matches(run_id, self._postings)
            matches = meeting_other_terms(matches) if len(self._wanted) > 1 else matches
            first = min((match.line.first_frame for match in matches), default=0)
            last = max((match.line.last_frame for match in matches), default=0)
            self._by_run[run_id] = list(
                self._scorer.sightings(self._scope.frames(run_id, first, last), matches)
            )
        return self._by_run[run_id]

    def _matches(self, run_id: int, terms: list[list[tuple[float, Postings]]]) -> list[Match]:
        qualities: dict[int, dict[int, float]] = defaultdict(dict)  # by line, then by term
        for term, tiers in enumerate(terms):
            for quality, postings in tiers:
                for line_id in postings.lines_in(run_id):
                    qualities[line_id].setdefault(term, quality)
        lines = self._store.words.get_many(qualities)
        return [Match(line, qualities[line.id]) for line in lines if self._scope.within.admits(line.caption)]
