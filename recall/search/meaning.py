"""The meaning route: frames that show the passages nearest to the query."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from operator import attrgetter
from statistics import median_low
from typing import NamedTuple

from recall.indexing.passages import named_lines
from recall.search.scope import Scope
from recall.search.spans import Sighting, Span, gather
from recall.search.terms import Wanted
from recall.store import Store
from recall.store.frames import Frame
from recall.store.vectors import StoredVector
from recall.store.words import StoredLine
from recall.tokens import tokens

UNRELATED_COSINE = 0.15
# Unless its best frame scores this, the route has nothing to offer. Short queries match more by chance.
MIN_BEST_SCORE, MIN_BEST_SCORE_IF_SHORT, SHORT_TERMS = 0.28, 0.34, 2
MIN_SHARE_OF_BEST = 0.4
PART_WEIGHT = 0.85  # since a part of a passage, being short, also matches more by chance
SHARED_WORDS_WEIGHT = 0.05
PASSAGES_PER_HIT, FEWEST_PASSAGES = 3, 30


class _Passage(NamedTuple):
    """As much of one as a frame still shows."""

    support: float
    place: int  # among the nearest
    lines: tuple[StoredLine, ...]


def search_meaning(
    store: Store,
    scope: Scope,
    nearest: Iterable[tuple[float, StoredVector]],
    terms: Sequence[Wanted],
    limit: int,
) -> list[Span]:
    """A passage lasts for as long as half of its lines do, and counts for less as they go."""
    shown: dict[Frame, list[_Passage]] = defaultdict(list)
    wanted = max(FEWEST_PASSAGES, PASSAGES_PER_HIT * limit)
    for place, (cosine, found) in enumerate(nearest):
        if cosine < UNRELATED_COSINE or not wanted:
            break
        ids, is_part = named_lines(found)
        lines = tuple(sorted(store.words.get_many(ids), key=lambda line: ids.index(line.id)))
        if lines and scope.within.admits(lines[0].caption):
            frames = scope.frames(found.run_id, found.frame_id, median_low(line.last_frame for line in lines))
            support = max(0, cosine * (PART_WEIGHT if is_part else 1) - UNRELATED_COSINE)
            for frame, passage in _fading(_Passage(support, place, lines), frames):
                shown[frame].append(passage)
            wanted -= bool(frames)
    for passages in shown.values():
        passages.sort(key=attrgetter("support"), reverse=True)

    score = cache(partial(_score, terms=terms))  # consecutive frames mostly show the same passages
    sightings = [
        Sighting(frame, score(tuple(passages)), passages[0].lines[0].caption, passages[0].lines)
        for frame, passages in shown.items()
    ]
    best = max((sighting.score for sighting in sightings), default=0)
    if best < (MIN_BEST_SCORE if len(terms) > SHORT_TERMS else MIN_BEST_SCORE_IF_SHORT):
        return []

    def alike(one: Frame, other: Frame) -> bool:
        """Where no window tells pages apart, their best passages do."""
        return bool(shown[one][0].lines[0].caption) or shown[one][0].place == shown[other][0].place

    return gather((one for one in sightings if one.score >= MIN_SHARE_OF_BEST * best), alike)


def _fading(whole: _Passage, frames: Iterable[Frame]) -> Iterator[tuple[Frame, _Passage]]:
    rest, whole_until = whole, min(line.last_frame for line in whole.lines)
    for frame in frames:
        if frame.id > whole_until:
            lines = tuple(line for line in whole.lines if line.last_frame >= frame.id)
            rest = whole._replace(support=whole.support * _length(lines) / _length(whole.lines), lines=lines)
            whole_until = min(line.last_frame for line in lines)
        yield frame, rest


def _length(lines: Iterable[StoredLine]) -> int:
    return sum(len(line.text) for line in lines)


def _score(passages: Sequence[_Passage], terms: Sequence[Wanted]) -> float:
    """The best passage counts in full, and each further one a quarter as much as the last."""
    support = sum(one.support / 4**rank for rank, one in enumerate(passages))
    words = set(tokens(" ".join(line.text for passage in passages for line in passage.lines)))
    shared = sum(term.weight for term in terms if term.words & words)
    return UNRELATED_COSINE + support + SHARED_WORDS_WEIGHT * shared
