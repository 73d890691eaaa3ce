"""Frames that matched, gathered into stretches of time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from recall.scene import Caption
from recall.store.frames import Frame
from recall.store.words import StoredLine


class Grade(IntEnum):
    GUESS = 0
    EVERY_WORD = 1


class Sighting(NamedTuple):
    frame: Frame
    score: float  # comparable within one route
    caption: Caption | None
    lines: tuple[StoredLine, ...] = ()  # that matched, best first
    grade: Grade = Grade.GUESS


@dataclass(frozen=True)
class Span:
    sightings: list[Sighting]  # consecutive frames

    @cached_property
    def best(self) -> Sighting:
        """The earliest of those with the top score."""
        return max(self.sightings, key=lambda sighting: sighting.score)

    @property
    def rank_key(self) -> tuple[float, ...]:
        return self.best.grade, self.best.score, self.sightings[-1].frame.end_ms


def gather(
    sightings: Iterable[Sighting], alike: Callable[[Frame, Frame], bool] = lambda *_: True
) -> list[Span]:
    """Joins consecutive sightings in one window that are `alike` the first. Best first, then newest."""
    best_of_frame = {one.frame.id: one for one in sorted(sightings, key=lambda one: one.score)}
    stretches: list[list[Sighting]] = []
    for sighting in sorted(best_of_frame.values(), key=lambda one: (one.frame.monitor or "", one.frame.id)):
        if stretches:
            first, last = stretches[-1][0], stretches[-1][-1]
            continues = sighting.frame.follows(last.frame) and sighting.caption == last.caption
            if continues and alike(first.frame, sighting.frame):
                stretches[-1].append(sighting)
                continue
        stretches.append([sighting])
    return sorted(map(Span, stretches), key=lambda span: span.rank_key, reverse=True)
