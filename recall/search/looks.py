"""The looks route: frames whose vectors are nearest to the query's."""

from collections.abc import Iterable

from recall.search.scope import Scope
from recall.search.spans import Sighting, Span, gather
from recall.store import Store
from recall.store.frames import Frame
from recall.store.vectors import StoredVector, Vector

SAME_SCREEN_COSINE = 0.97
# Between the scores that the model's card gives for an unrelated text, 0.11, and a loosely related one, 0.39.
MIN_TEXT_COSINE = 0.25
VECTORS_PER_HIT = 3


def search_looks(
    store: Store, scope: Scope, nearest: Iterable[tuple[float, StoredVector]], limit: int
) -> list[Span]:
    """A frame that was skipped is seen through the one that stands in for it."""
    sightings: list[Sighting] = []
    vectors: dict[int, Vector] = {}
    for cosine, found in nearest:
        last = store.frames.last_seen_through(found.run_id, found.frame_id)
        for frame in scope.frames(found.run_id, found.frame_id, last):
            if (frame.stand_in or frame.id) == found.frame_id and scope.within.admits(frame.caption):
                sightings.append(Sighting(frame, cosine, frame.caption))
                vectors[found.frame_id] = found.vector
        if len(vectors) >= VECTORS_PER_HIT * limit:
            break

    def alike(one: Frame, other: Frame) -> bool:
        ours, theirs = (vectors[frame.stand_in or frame.id] for frame in (one, other))
        return float(ours @ theirs) >= SAME_SCREEN_COSINE

    return gather(sightings, alike)
