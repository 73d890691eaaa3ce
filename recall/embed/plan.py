"""Decides which blocks of a frame the model sees, and which of those it must compute again."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

TILE = 3  # blocks a side; each flat region keeps one block per tile

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Method:
    """The steps of the streaming method, each with its switch."""

    prune: bool = True
    reuse_vision: bool = True
    reuse_language: Literal["approximate", "prefix", "off"] = "approximate"
    skip: bool = True
    refresh_every: int | None = 10
    refresh_above: float = 0.9


EXACT = Method(prune=False, reuse_vision=False, reuse_language="off", skip=False)
ONE_OFF = Method(reuse_vision=False, reuse_language="off")  # a stream's first vector, with no caches kept


@dataclass(frozen=True)
class Likeness:
    """Grids that say which of a frame's blocks look like another."""

    left: Mask
    above: Mask
    as_computed: Mask  # like its own pixels when last computed, so that a slow fade adds up


@dataclass(frozen=True)
class Plan:
    """One frame's work. The masks run over the grid's blocks in reading order."""

    kind: Literal["refresh", "update", "skip"]
    kept: Mask
    vision: Mask
    language: Mask


class Planner:
    """Plans the frames of one stream, on the promise that each plan is carried out."""

    def __init__(self, method: Method, blocks: int) -> None:
        self._method = method
        self._kept = np.zeros(blocks, bool)
        self._updates = 0

    def plan(self, like: Likeness) -> Plan:
        method = self._method
        kept = prune(like).ravel() if method.prune else np.ones_like(self._kept)
        changed = kept & ~(self._kept & like.as_computed.ravel())
        disturbed = changed | (self._kept & ~kept)
        if method.skip and not disturbed.any():
            return Plan("skip", kept, changed, changed)

        refresh = (
            not method.reuse_vision
            or not self._kept.any()
            or self._updates + 1 == method.refresh_every
            or changed.sum() > method.refresh_above * kept.sum()
        )
        vision = kept if refresh else changed
        if refresh or method.reuse_language == "off":
            language = kept
        elif method.reuse_language == "prefix":
            language = kept & np.logical_or.accumulate(disturbed)
        else:
            language = changed

        self._kept = kept
        self._updates = 0 if refresh else self._updates + 1
        return Plan("refresh" if refresh else "update", kept, vision, language)


def prune(like: Likeness) -> Mask:
    """The blocks to keep, as a grid: all that repeat no neighbour, and a few that hold the layout."""
    flat = like.left | like.above

    # A region is the flat blocks of one tile that are joined by likeness.
    joins_left = like.left & np.roll(flat, 1, axis=1)
    joins_above = like.above & np.roll(flat, 1, axis=0)
    joins_left[:, ::TILE] = joins_above[::TILE] = False
    number = np.arange(flat.size).reshape(flat.shape)
    later = np.concatenate([number[joins_left], number[joins_above]])
    earlier = np.concatenate([number[joins_left] - 1, number[joins_above] - flat.shape[1]])
    first_of_region = number.flatten()
    for _ in range(TILE * TILE - 1):  # the longest path through a tile
        np.minimum.at(first_of_region, later, first_of_region[earlier])
        np.minimum.at(first_of_region, earlier, first_of_region[later])
    # A block that is not flat is a region of its own.
    kept: Mask = first_of_region.reshape(flat.shape) == number
    return kept
