"""Where two pictures of a monitor differ, window by window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recall.pictures.cells import Mask, Pixels
from recall.scene import Box, Window

# In pixels, with room for large type at twice the scale.
CARET_LENGTHS = range(6, 81)
THIN = 4
# A block caret inverts its whole cell, apart from a few mid-grey pixels on the letter's edges.
SOLID_SHARE = 0.9
# One character cell is narrower than this share of its height, and two cells are wider.
CELL_SHAPE = 0.7
SPOT_GAP = 24  # changed pixels that are closer than this are one spot


@dataclass(frozen=True)
class Change:
    window: Window | None  # None for what no window covers
    box: Box  # of that window
    differs: Mask  # within that box, where the window shows
    pictures: tuple[Pixels, Pixels]  # of the whole monitor, before and after

    @cached_property
    def spots(self) -> list[Box]:
        spots = []
        for rows in _stretches(self.differs.any(axis=1)):
            for columns in _stretches(self.differs[rows].any(axis=0)):
                top, bottom = np.flatnonzero(self.differs[rows, columns].any(axis=1))[[0, -1]].tolist()
                spot = Box(columns.start, rows.start + top, columns.stop - columns.start, bottom + 1 - top)
                spots.append(spot.moved(self.box.left, self.box.top))
        return spots

    def is_caret(self, spot: Box) -> bool:
        upright = spot.height in CARET_LENGTHS and spot.width <= CELL_SHAPE * spot.height  # a bar or a block
        underline = spot.width in CARET_LENGTHS and spot.height <= THIN
        # Where a hairline crosses a letter of its own colour, those pixels stay as they were.
        if not (upright or underline) or spot.width == 1:
            return upright
        # One smoothed digit turning into another fills its box too, but has no straight, plain top.
        tops = [picture[spot.slices][0] for picture in self.pictures]
        is_solid = self.differs[spot.within(self.box).slices].mean() >= SOLID_SHARE
        return bool(is_solid and (underline or all((top == top[0]).all() for top in tops)))


def find_changes(before: Pixels, after: Pixels, front_to_back: Sequence[Window]) -> list[Change]:
    differs, changes = before != after, []
    for window in [*front_to_back, None] if differs.any() else []:
        box = window.box if window else Box(0, 0, *after.shape[::-1])
        if differs[box.slices].any():
            changes.append(Change(window, box, differs[box.slices].copy(), (before, after)))
            differs[box.slices] = False
    return changes


def _stretches(marked: Mask | np.bool_) -> list[slice]:
    places = np.flatnonzero(marked)
    groups = np.split(places, np.flatnonzero(np.diff(places) > SPOT_GAP) + 1)
    return [slice(int(group[0]), int(group[-1]) + 1) for group in groups]
