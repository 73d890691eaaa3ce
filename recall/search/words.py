"""The words route: frames on which the query's terms are visible, on whichever lines.

The index tells the most that each run could score. Runs are then looked into, best first, until none of the
rest could change the top hits, so a common word costs no more than a rare one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from recall.search.bounds import LineBounds, best_qualities
from recall.search.postings import Postings, Tiers, runs_of
from recall.search.query import Query
from recall.search.scope import Scope
from recall.search.scoring import (
    MIN_PARTIAL_SHARE,
    MIN_PARTIAL_TERMS,
    Match,
    Scorer,
    meeting_other_terms,
    share_a_frame,
    with_repeated_labels_last,
)
from recall.search.spans import Grade, Sighting, Span, gather
from recall.search.terms import Wanted
from recall.store import Store
from recall.store.lexicon import spaced

MOST_RUNS = 200  # that are looked into

_PATIENT_RUNS = 12  # after so many, having enough hits is enough, even if better might follow
_MOST_PARTIAL_RUNS = 10
_FIRST_BATCH = 4  # runs
_LONGEST_CHAIN = 20  # runs, through which a span is traced each way
_NEWEST_LINES, _MOST_IF_WHOLE = 1500, 30_000  # of a term, that are fetched at once


class WordSearch:
    def __init__(self, store: Store, scope: Scope, query: Query, wanted: list[Wanted]) -> None:
        self._store, self._scope, self._wanted = store, scope, wanted
        self._scorer = Scorer(wanted, spaced(query.text))
        self._postings = [self._fetch(term) for term in wanted]
        self._by_run: dict[int, list[Sighting]] = {}

    def spans(self, limit: int, notify: Callable[[str], None]) -> list[Span]:
        """Those that show every term, or if there are none, those that show the weightier part."""
        runs, qualities = self._scope.runs, best_qualities(self._scope, self._postings)
        weights = np.array([term.weight for term in self._wanted])
        if (has_all := qualities.all(axis=0)).any():
            coverage = weights @ qualities
            by_line = LineBounds(self._store, self._scope, self._wanted, self._postings)
            bounds = coverage + by_line.beyond(coverage, self._scorer, limit)
            order = np.flatnonzero(has_all)[np.argsort(-bounds[has_all], kind="stable")]
            on_one_line = set(runs[bounds > coverage].tolist())
            if not self._look_until_settled(runs[order], bounds[order], on_one_line, limit):
                notify("These words are common, so older times were not searched; give a time to reach them.")
        if not (spans := self._gather(Grade.EVERY_WORD)):
            shares = weights @ (qualities > 0)
            enough = (shares >= MIN_PARTIAL_SHARE) & ((qualities > 0).sum(axis=0) >= MIN_PARTIAL_TERMS)
            for run_id in runs[enough][np.argsort(-shares[enough], kind="stable")][:_MOST_PARTIAL_RUNS]:
                self._look_into(int(run_id))
            return self._gather(Grade.GUESS)
        for span in spans[:limit]:
            self._trace(span.sightings[0], later=False)
            self._trace(span.sightings[-1], later=True)
        return with_repeated_labels_last(self._gather(Grade.EVERY_WORD))

    def _fetch(self, term: Wanted) -> Tiers:
        """A term alone needs only its newest lines, but whole lists tell which runs have several terms."""
        most = _MOST_IF_WHOLE if len(self._wanted) > 1 and term.lines < _MOST_IF_WHOLE else _NEWEST_LINES
        lexicon = self._store.lexicon
        tiers = [(quality, Postings(lexicon, one, self._scope, term.lines)) for quality, one in term.tiers]
        for (_, postings), fresh in product(tiers, (True, False)):
            postings.fetch(fresh, most)
        return tiers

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
                sure = sure | self._where_terms_meet(batch)
            yield run_id in sure

    def _where_terms_meet(self, runs: set[int]) -> set[int]:
        """The runs in which a line of the rarest term shares a frame with each other term."""
        rarest = None
        for tiers in self._postings:
            ids = [line for _, found in tiers for line in found.lines_in(runs)]
            lines = self._store.words.lifetimes(ids)
            rarest = lines if rarest is None else rarest[share_a_frame(rarest[:, 1:], lines[:, 1:])]
            runs = set(runs_of(rarest[:, 0]).tolist())
        return runs

    def _look_into(self, run_id: int) -> list[Sighting]:
        if run_id not in self._by_run:
            matches = self._matches(run_id)
            matches = meeting_other_terms(matches) if len(self._wanted) > 1 else matches
            first = min((match.line.first_frame for match in matches), default=0)
            last = max((match.line.last_frame for match in matches), default=0)
            self._by_run[run_id] = list(
                self._scorer.sightings(self._scope.frames(run_id, first, last), matches)
            )
        return self._by_run[run_id]

    def _matches(self, run_id: int) -> list[Match]:
        qualities: dict[int, dict[int, float]] = defaultdict(dict)  # by line, then by term
        for term, tiers in enumerate(self._postings):
            for quality, postings in tiers:
                for line_id in postings.lines_in([run_id]):
                    qualities[line_id].setdefault(term, quality)
        lines = self._store.words.get_many(qualities)
        return [Match(line, qualities[line.id]) for line in lines if self._scope.within.admits(line.caption)]
