"""Merges the routes' rankings into one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from recall.search.spans import Grade, Span

# The weight of looks is not tuned on the real model. A picture is just what its asker wants.
WEIGHTS = {"words": 0.3, "meaning": 1.0, "looks": 0.5, "like": 2.0}
_RANK_OFFSET = 2


@dataclass(frozen=True)
class Ranking:
    route: str
    spans: Sequence[Span]  # best first
    only_supports: int | None = None  # from this position on, spans add to other routes' hits but make none


@dataclass
class Candidate:
    span: Span
    score: float = 0
    routes: list[str] = field(default_factory=list)


def fuse(rankings: Sequence[Ranking]) -> list[Candidate]:
    """Spans that show every word keep their order, ahead of the rest. Reciprocal ranks decide all else.

    Where spans share a frame, the earlier ranking's span stands for both.
    """
    candidates: list[Candidate] = []
    by_frame: dict[int, Candidate] = {}
    for ranking in rankings:
        rank, last_score = 0, None
        for position, span in enumerate(ranking.spans):
            # Spans that a route cannot tell apart share a rank, and the other routes decide among them.
            if (score := span.best.score) != last_score:
                rank, last_score = position, score
            frames = [span.best.frame.id, *(sighting.frame.id for sighting in span.sightings)]
            candidate = next((by_frame[frame] for frame in frames if frame in by_frame), None)
            if candidate is None:
                if ranking.only_supports is not None and position >= ranking.only_supports:
                    continue
                candidates.append(candidate := Candidate(span))
                by_frame |= dict.fromkeys(frames, candidate)
            if ranking.route not in candidate.routes:
                candidate.score += WEIGHTS[ranking.route] / (_RANK_OFFSET + rank)
                candidate.routes.append(ranking.route)
    return sorted(candidates, key=_merit, reverse=True)


def _merit(candidate: Candidate) -> tuple[float, ...]:
    best = candidate.span.best
    return best.grade, best.score if best.grade == Grade.EVERY_WORD else 0, candidate.score
