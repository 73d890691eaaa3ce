"""The words route: frames on which the query's terms are visible, on whichever lines.

The index tells the most that each run could score. Runs are then looked into, best first, until none of the
rest could change the top hits, so a common word costs no more than a rare one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from recall.search.bounds import LineBounds, best_qualities
from recall.search.matching import MIN_PARTIAL_TERMS, Matcher
from recall.search.query import Query
from recall.search.scope import Scope
from recall.search.scoring import MIN_PARTIAL_SHARE, Scorer, with_repeated_labels_last
from recall.search.spans import Grade, Sighting, Span, gather
from recall.search.terms import Wanted
from recall.search.wording import Wording
from recall.store import Store

MOST_RUNS = 200  # that are looked into

_PATIENT_RUNS = 12  # after so many, having enough hits is enough, even if better might follow
_MOST_PARTIAL_RUNS = 10
_FIRST_BATCH = 4  # runs
_LONGEST_CHAIN = 20  # runs, through which a span is traced each way


class WordSearch:
    def __init__(self, store: Store, scope: Scope, query: Query, wanted: list[Wanted]) -> None:
        self._store, self._scope, self._wanted = store, scope, wanted
        self._wording = Wording(query.text, wanted)
        self._scorer = Scorer(wanted, self._wording)
        self._matcher = Matcher(store, scope, wanted)
        self._by_run: dict[int, list[Sighting]] = {}

    def spans(self, limit: int, notify: Callable[[str], None]) -> list[Span]:
        """Those that show every term, or if there are none, those that show the weightier part."""
        runs, qualities = self._scope.runs, best_qualities(self._scope, self._matcher)
        weights = np.array([term.weight for term in self._wanted])
        if (has_all := qualities.all(axis=0)).any():
            coverage = weights @ qualities
            by_line = LineBounds(self._store, self._scope, self._wanted, self._matcher, self._wording)
            bounds = coverage + by_line.beyond(coverage, limit)
            order = np.flatnonzero(has_all)[np.argsort(-bounds[has_all], kind="stable")]
            sure = set(runs[bounds > coverage].tolist())
            if not self._look_until_settled(runs[order], bounds[order], sure, limit):
                notify("These words are common, so older times were not searched; give a time to reach them.")
        if not (spans := self._gather(Grade.EVERY_WORD)):
            shares = weights @ (qualities > 0)
            enough = (shares >= MIN_PARTIAL_SHARE) & ((qualities > 0).sum(axis=0) >= MIN_PARTIAL_TERMS)
            for run_id in runs[enough][np.argsort(-shares[enough], kind="stable")][:_MOST_PARTIAL_RUNS]:
                self._look_into(int(run_id))
            return self._gather(Grade.GUESS)
        looked = len(self._by_run)
        for span in spans[:limit]:
            self._trace(span.sightings[0], later=False)
            self._trace(span.sightings[-1], later=True)
        return with_repeated_labels_last(
            spans if len(self._by_run) == looked else self._gather(Grade.EVERY_WORD)
        )

    def _look_until_settled(
        self, runs: NDArray[np.int64], bounds: NDArray[np.float64], sure: set[int], limit: int
    ) -> bool:
        """False if it gave up. In the `sure` runs, the terms are known to meet."""
        scores: dict[object, float] = defaultdict(float)  # by page
        within_reach = runs[: max(MOST_RUNS, 3 * limit)].tolist()
        is_worth_a_look = self._worth_a_look(within_reach, sure)
        for looked, (run_id, bound) in enumerate(zip(runs.tolist(), bounds, strict=True)):
            if len(scores) >= limit and (looked >= _PATIENT_RUNS or sorted(scores.values())[-limit] >= bound):
                return True
            if looked == len(within_reach):
                return False
            sightings = self._look_into(run_id) if next(is_worth_a_look) else []
            for span in gather(one for one in sightings if one.grade == Grade.EVERY_WORD):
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

    def _worth_a_look(self, runs: list[int], sure: set[int]) -> Iterator[bool]:
        """Cheaply rules out runs that merely have each of several terms somewhere, a batch at a time."""
        batch: set[int] = set()
        for at, run_id in enumerate(runs):
            if run_id not in sure and run_id not in batch:
                batch = set(runs[at : at + max(_FIRST_BATCH, at)]) - sure
                sure = sure | self._matcher.where_terms_meet(batch)
            yield run_id in sure

    def _look_into(self, run_id: int) -> list[Sighting]:
        if run_id not in self._by_run:
            matches = self._matcher.in_run(run_id)
            first = min((match.line.first_frame for match in matches), default=0)
            last = max((match.line.last_frame for match in matches), default=0)
            self._by_run[run_id] = list(
                self._scorer.sightings(self._scope.frames(run_id, first, last), matches)
            )
        return self._by_run[run_id]
