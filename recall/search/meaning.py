"""The meaning route: frames that show the passages nearest to the query."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from statistics import median_low
from typing import NamedTuple

from recall.indexing.passages import line_ids_of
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
MIN_BEST_SCORE, MIN_BEST_SCORE_IF_SHORT, SHORT_TERMS = 0.24, 0.34, 2
MIN_SHARE_OF_BEST = 0.4
SHARED_WORDS_WEIGHT = 0.1
PASSAGES_PER_HIT, FEWEST_PASSAGES = 3, 30


class _Passage(NamedTuple):
    cosine: float
    lines: tuple[StoredLine, ...]


def search_meaning(
    store: Store,
    scope: Scope,
    nearest: Iterable[tuple[float, StoredVector]],
    terms: Sequence[Wanted],
    limit: int,
) -> list[Span]:
    """A passage lasts for as long as half of its lines do."""
    shown: dict[Frame, list[_Passage]] = defaultdict(list)  # best first
    wanted = max(FEWEST_PASSAGES, PASSAGES_PER_HIT * limit)
    for cosine, found in nearest:
        if cosine < UNRELATED_COSINE or not wanted:
            break
        ids = line_ids_of(found)
        lines = tuple(sorted(store.words.get_many(ids), key=lambda line: ids.index(line.id)))
        if lines and scope.within.admits(lines[0].caption):
            frames = scope.frames(found.run_id, found.frame_id, median_low(line.last_frame for line in lines))
            for frame in frames:
                shown[frame].append(_Passage(cosine, lines))
            wanted -= bool(frames)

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
        return bool(shown[one][0].lines[0].caption) or shown[one][0] == shown[other][0]

    return gather((one for one in sightings if one.score >= MIN_SHARE_OF_BEST * best), alike)


def _score(passages: Sequence[_Passage], terms: Sequence[Wanted]) -> float:
    """The best passage counts in full, and each further one a quarter as much as the last."""
    support = sum((one.cosine - UNRELATED_COSINE) / 4**place for place, one in enumerate(passages))
    words = set(tokens(" ".join(line.text for passage in passages for line in passage.lines)))
    shared = sum(term.weight for term in terms if term.words & words)
    return UNRELATED_COSINE + support + SHARED_WORDS_WEIGHT * shared
