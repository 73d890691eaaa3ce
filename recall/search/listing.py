"""What a query with no text gives: the windows of its period, newest first."""

from recall.search.scope import Scope
from recall.search.spans import Sighting, Span, gather


def list_period(scope: Scope, limit: int) -> list[Span]:
    sightings: list[Sighting] = []
    changes = 0
    for run_id in scope.runs.tolist():
        found = [
            Sighting(one, 0, one.caption) for one in scope.frames(run_id) if scope.within.admits(one.caption)
        ]
        sightings += found
        changes += len(gather(found))
        # A span may go on through several runs, so the count is checked on all together.
        if changes > limit and (changes := len(gather(sightings))) > limit:
            break
    return gather(sightings)
