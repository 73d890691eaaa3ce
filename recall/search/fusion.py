"""Merges the routes' rankings into one list of hits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from recall.search.spans import Span


@dataclass(frozen=True)
class Hit:
    """A stretch of time during which the thing was on screen."""

    id: int  # of its best frame
    start: datetime
    end: datetime
    app: str | None
    title: str | None
    monitor: str | None
    snippet: str
    source: str | None  # the best frame's file, if it was imported
    routes: list[str]

    def to_json(self) -> dict[str, Any]:
        times = {"start": self.start, "end": self.end}
        return vars(self) | {name: moment.isoformat(timespec="seconds") for name, moment in times.items()}


@dataclass(frozen=True)
class Ranking:
    route: str
    weight: float
    spans: Sequence[Span]  # best first


@dataclass
class _Candidate:
    span: Span
    score: float
    routes: list[str]


def fuse(rankings: Sequence[Ranking], limit: int) -> list[Hit]:
    """Reciprocal rank fusion. Where spans share a frame, the earlier ranking's span stands for both."""
    candidates: list[_Candidate] = []
    by_frame: dict[int, _Candidate] = {}
    for ranking in rankings:
        voted_for: set[int] = set()
        rank, last_score = 0, None
        for position, span in enumerate(ranking.spans):
            # Spans that a route cannot tell apart share a rank, and the other routes decide among them.
            if (score := span.best.score) != last_score:
                rank, last_score = position, score
            frames = [span.best.frame.id, *(sighting.frame.id for sighting in span.sightings)]
            candidate = next((by_frame[frame] for frame in frames if frame in by_frame), None)
            if candidate is None:
                candidate = _Candidate(span, 0, [])
                candidates.append(candidate)
                by_frame |= dict.fromkeys(frames, candidate)
            if id(candidate) not in voted_for:
                voted_for.add(id(candidate))
                candidate.score += ranking.weight / (2 + rank)
                candidate.routes.append(ranking.route)
    candidates.sort(key=lambda candidate: -candidate.score)
    return [_hit(candidate) for candidate in candidates[:limit]]


def _hit(candidate: _Candidate) -> Hit:
    sightings, best = candidate.span.sightings, candidate.span.best
    app, title = best.caption or (None, None)
    return Hit(
        id=best.frame.id,
        start=sightings[0].frame.start,
        end=sightings[-1].frame.end,
        app=app,
        title=title,
        monitor=best.frame.monitor,
        snippet=best.snippet,
        source=best.frame.source,
        routes=list(dict.fromkeys(candidate.routes)),
    )
