"""The looks route: frames whose vectors are nearest to the query's."""

from recall.search.spans import Sighting, Span, gather
from recall.store import Store
from recall.store.frames import Filter, Frame
from recall.store.vectors import Maker, Vector

CANDIDATES_PER_HIT = 20
MIN_CANDIDATES = 200
SAME_SCREEN_COSINE = 0.97


def search_looks(store: Store, maker: Maker, query: Vector, within: Filter, limit: int) -> list[Span]:
    nearest = store.vectors.nearest(maker, query, max(MIN_CANDIDATES, CANDIDATES_PER_HIT * limit), within)

    def alike(one: Frame, other: Frame) -> bool:
        ours, theirs = (nearest[frame.stand_in or frame.id][1] for frame in (one, other))
        return float(ours @ theirs) >= SAME_SCREEN_COSINE

    frames = store.frames.seen_through(nearest, within)
    sightings = (Sighting(frame, nearest[frame.stand_in or frame.id][0], frame.caption) for frame in frames)
    return gather(sightings, alike)[:limit]
