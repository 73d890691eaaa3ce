"""The words route: frames on which every term of the query is visible, on whichever lines."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from recall.search.query import parse_terms
from recall.search.spans import Sighting, Span, gather
from recall.store import Store
from recall.store.frames import Filter, Frame
from recall.store.words import StoredLine

WHOLE_WORD, START_OF_WORD, QUERY_AS_TYPED = 1.0, 0.5, 1.0
SNIPPET_LINES = 3


@dataclass
class _Match:
    line: StoredLine
    score: float
    terms: set[int] = field(default_factory=set)


def search_words(store: Store, text: str, within: Filter) -> list[Span]:
    terms = parse_terms(text)
    matches: dict[int, _Match] = {}
    runs: set[int] | None = None
    # Long terms tend to be rare, and each term narrows the runs that the next must be looked for in.
    for number, term in enumerate(sorted(terms, key=lambda term: -len(term.text))):
        whole = store.words.matching(term.text, prefix=False, within=within, runs=runs)
        lines = (
            store.words.matching(term.text, prefix=True, within=within, runs=runs) if term.prefix else whole
        )
        whole_ids = {line.id for line in whole}
        for line in lines:
            as_typed = text.casefold() in line.text.casefold()
            match = matches.setdefault(line.id, _Match(line, QUERY_AS_TYPED * as_typed))
            match.score += WHOLE_WORD if line.id in whole_ids else START_OF_WORD
            match.terms.add(number)
        if not (runs := {line.run_id for line in lines}):
            return []

    by_run = defaultdict(list)
    for match in sorted(matches.values(), key=lambda match: -match.score):
        by_run[match.line.run_id].append(match)
    return gather(
        sighting
        for run in runs or ()
        for sighting in _sightings(store.frames.of_run(run, within), by_run[run], len(terms))
    )


def _sightings(frames: list[Frame], best_first: list[_Match], term_count: int) -> Iterator[Sighting]:
    """A frame scores as its best line. Its snippet is that line and the best ones for the other terms."""
    ids = [frame.id for frame in frames]
    seen: list[set[int]] = [set() for _ in frames]
    evidence: list[list[_Match]] = [[] for _ in frames]
    for match in best_first:
        for index in range(
            bisect_left(ids, match.line.first_frame), bisect_right(ids, match.line.last_frame)
        ):
            if not match.terms <= seen[index]:
                seen[index] |= match.terms
                evidence[index].append(match)
    for frame, terms, found in zip(frames, seen, evidence, strict=True):
        if len(terms) == term_count:
            snippet = " … ".join(match.line.text for match in found[:SNIPPET_LINES])
            yield Sighting(frame, found[0].score, found[0].line.caption, snippet)
