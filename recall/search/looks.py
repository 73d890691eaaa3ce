"""The looks route: frames whose vectors are nearest to the query's."""

from recall.search.spans import Sighting, Span, gather
from recall.store import Store
from recall.store.frames import Filter
from recall.store.vectors import Maker, Vector

CANDIDATES_PER_HIT = 20
MIN_CANDIDATES = 200
SAME_SCREEN_COSINE = 0.97


def search_looks(store: Store, maker: Maker, query: Vector, within: Filter, limit: int) -> list[Span]:
    nearest = store.vectors.nearest(maker, query, max(MIN_CANDIDATES, CANDIDATES_PER_HIT * limit), within)
    sightings = (
        Sighting(frame, nearest[frame.id][0], frame.caption) for frame in store.frames.get_many(nearest)
    )
    return gather(sightings, lambda a, b: float(nearest[a.id][1] @ nearest[b.id][1]) >= SAME_SCREEN_COSINE)[
        :limit
    ]
