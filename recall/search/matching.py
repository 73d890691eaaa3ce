"""Which lines match which of a query's terms: alone, with their neighbours, or wrapped over several."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recall.search.layout import reading_on
from recall.search.postings import Postings, Tiers, runs_of
from recall.search.scope import Scope
from recall.search.spelling import EXACT, PLENTY
from recall.search.terms import Wanted
from recall.search.wraps import wrapped
from recall.store import Store
from recall.store.words import StoredLine

ACROSS_LINES = 0.9  # what a match counts for if it takes more than one line
MIN_PARTIAL_TERMS = 2

_NEWEST_LINES, _MOST_IF_WHOLE = 1500, 30_000  # of a term, that are fetched at once
_MOST_PAIRED = 100  # lines of a run


class Match(NamedTuple):
    line: StoredLine
    qualities: dict[int, float]  # by the term's number
    sequel: tuple[StoredLine, ...] = ()  # lines that read on from it, and are part of the match

    @property
    def text(self) -> str:
        return " ".join(line.text for line in (self.line, *self.sequel))


class Matcher:
    def __init__(self, store: Store, scope: Scope, wanted: list[Wanted]) -> None:
        self._store, self._scope, self._wanted = store, scope, wanted
        self.postings = [self._fetch(term) for term in wanted]
        self.wraps = [wrap for number in range(len(wanted)) for wrap in self._find_wraps(number)]

    def in_run(self, run_id: int) -> list[Match]:
        """Of several terms, only those that share a frame with another's."""
        qualities: dict[int, dict[int, float]] = defaultdict(dict)  # by line, then by term
        for term, tiers in enumerate(self.postings):
            for quality, postings in tiers:
                for line_id in postings.lines_in([run_id]):
                    qualities[line_id].setdefault(term, quality)
        matches = [Match(line, qualities[line.id]) for line in self._store.words.get_many(qualities)]
        matches += (wrap for wrap in self.wraps if wrap.line.run_id == run_id)
        matches = [match for match in matches if self._scope.within.admits(match.line.caption)]
        if len(self._wanted) == 1:
            return matches
        matches = _meeting_other_terms(matches)
        return [*matches, *self._neighbours(matches)]

    def where_terms_meet(self, runs: set[int]) -> set[int]:
        """The runs in which a line of the rarest term shares a frame with each other term."""
        rarest = None
        for tiers in self.postings:
            ids = [line for _, found in tiers for line in found.lines_in(runs)]
            lines = self._store.words.lifetimes(ids)
            rarest = lines if rarest is None else rarest[_share_a_frame(rarest[:, 1:], lines[:, 1:])]
            runs = set(runs_of(rarest[:, 0]).tolist())
        return runs

    def _fetch(self, term: Wanted) -> Tiers:
        """A term alone needs only its newest lines, but whole lists tell which runs have several terms."""
        most = _MOST_IF_WHOLE if len(self._wanted) > 1 and term.lines < _MOST_IF_WHOLE else _NEWEST_LINES
        return [(quality, self._newest(expression, term, most)) for quality, expression in term.tiers]

    def _newest(self, expression: str, term: Wanted, most: int) -> Postings:
        postings = Postings(self._store.lexicon, expression, self._scope, term.lines)
        for fresh in (True, False):
            postings.fetch(fresh, most)
        return postings

    def _find_wraps(self, number: int) -> list[Match]:
        """Unless it is the only term, and so many lines hold it whole that nobody would get to these."""
        if len(self._wanted) == 1 and sum(len(found.ids) for _, found in self.postings[number]) >= PLENTY:
            return []
        term = self._wanted[number]

        def find(expression: str) -> list[int]:
            ids = self._newest(expression, term, _NEWEST_LINES).ids
            return list(ids[np.argsort(-runs_of(ids))[:_NEWEST_LINES]].tolist())

        chains = islice(wrapped(self._store, term.tokens, find), PLENTY)
        return [Match(first, {number: EXACT}, tuple(sequel)) for first, *sequel in chains]

    def _neighbours(self, matches: list[Match]) -> Iterator[Match]:
        """Pairs of lines that have every term between them."""
        count = len(self._wanted)
        partial = [one for one in matches if len(one.qualities) < count and not one.sequel]
        qualities = {one.line.id: one.qualities for one in partial}
        by_terms = defaultdict(list)
        for one in partial:
            by_terms[frozenset(one.qualities)].append(one.line)
        completing = [
            (ours, theirs) for ours, theirs in permutations(by_terms, 2) if len(ours | theirs) == count
        ]
        if sum(len(by_terms[ours]) for ours in dict(completing)) > _MOST_PAIRED:
            return
        for ours, theirs in completing:
            for first, second in reading_on(self._store.words, by_terms[ours], by_terms[theirs]):
                yield Match(first, qualities[first.id] | qualities[second.id], (second,))


def _meeting_other_terms(matches: Sequence[Match]) -> list[Match]:
    lifetimes = np.reshape([(match.line.first_frame, match.line.last_frame) for match in matches], (-1, 2))
    terms_met = np.zeros(len(matches), int)
    for term in {term for match in matches for term in match.qualities}:
        terms_met += _share_a_frame(lifetimes, lifetimes[[term in match.qualities for match in matches]])
    return [match for match, count in zip(matches, terms_met, strict=True) if count >= MIN_PARTIAL_TERMS]


def _share_a_frame(lifetimes: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which of these rows of a first and a last frame overlap any of the others."""
    begun = np.sort(others[:, 0]).searchsorted(lifetimes[:, 1], "right")
    return np.greater(begun, np.sort(others[:, 1]).searchsorted(lifetimes[:, 0], "left"))
