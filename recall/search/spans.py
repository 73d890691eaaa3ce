"""Frames that matched, gathered into stretches of time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from recall.scene import Caption
from recall.store.frames import Frame


@dataclass(frozen=True)
class Sighting:
    frame: Frame
    score: float  # comparable within one route
    caption: Caption | None
    snippet: str = ""


@dataclass(frozen=True)
class Span:
    sightings: list[Sighting]  # consecutive frames

    @property
    def best(self) -> Sighting:
        """The earliest of those with the top score."""
        return max(self.sightings, key=lambda sighting: sighting.score)


def gather(
    sightings: Iterable[Sighting], alike: Callable[[Frame, Frame], bool] = lambda *_: True
) -> list[Span]:
    """Joins consecutive sightings in one window that are `alike` the first. Best first, then newest."""
    spans: list[Span] = []
    in_order = sorted(sightings, key=lambda sighting: (sighting.frame.monitor or "", sighting.frame.id))
    for sighting in in_order:
        if spans:
            first, last = spans[-1].sightings[0], spans[-1].sightings[-1]
            continues = sighting.frame.follows(last.frame) and sighting.caption == last.caption
            if continues and alike(first.frame, sighting.frame):
                spans[-1].sightings.append(sighting)
                continue
        spans.append(Span([sighting]))
    return sorted(spans, key=lambda span: (span.best.score, span.sightings[-1].frame.end_ms), reverse=True)
