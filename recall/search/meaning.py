"""The meaning route: passages whose vectors are nearest to the query's."""

from collections.abc import Iterable
from statistics import median_low

from recall.indexing.passages import line_ids_of
from recall.search.scope import Scope
from recall.search.spans import Sighting, Span, gather
from recall.store import Store
from recall.store.vectors import StoredVector

MIN_COSINE = 0.3
PASSAGES_PER_HIT = 3


def search_meaning(
    store: Store, scope: Scope, nearest: Iterable[tuple[float, StoredVector]], limit: int
) -> list[Span]:
    """A passage lasts for as long as half of its lines do."""
    sightings: list[Sighting] = []
    taken = 0
    for cosine, found in nearest:
        if cosine < MIN_COSINE or taken == PASSAGES_PER_HIT * limit:
            break
        ids = line_ids_of(found)
        lines = tuple(sorted(store.words.get_many(ids), key=lambda line: ids.index(line.id)))
        if lines and scope.within.admits(lines[0].caption):
            frames = scope.frames(found.run_id, found.frame_id, median_low(line.last_frame for line in lines))
            sightings += (Sighting(frame, cosine, lines[0].caption, lines) for frame in frames)
            taken += bool(frames)
    return gather(sightings)
