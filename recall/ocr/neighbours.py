"""Clears a line of the rows above and below it, whose underscores and tails would be read as accents."""

from collections.abc import Sequence

import numpy as np

from recall.ocr.regions import MIN_CONTRAST, Colours
from recall.scene import Box

_STEPS = 0.5, 1.25  # from a line's middle to that of a row that reaches into its box, in its heights
_GAP_RANGE = 0.35, 0.75  # in shares of that step, from the upper middle; underscores hang low


def without_neighbours(piece: Colours, box: Box, others: Sequence[Box]) -> Colours:
    """The box's pixels, with plain background beyond the emptiest row between it and each neighbour."""
    line, middle = piece[box.slices].copy(), _middle(box)
    steps = {_middle(other) - middle for other in others if other.left < box.right and box.left < other.right}
    for step in (step for step in steps if _STEPS[0] < abs(step) / box.height < _STEPS[1]):
        first, last = (round(min(middle, middle + step) + share * abs(step)) for share in _GAP_RANGE)
        rows = np.arange(first, last + 1)
        between = piece[rows, box.left : box.right]
        background = np.median(between, axis=(0, 1))
        ink = (np.abs(between - background).max(axis=2) >= MIN_CONTRAST).sum(axis=1)
        gap = max(0, rows[np.lexsort([np.abs(rows - middle - step / 2), ink])[0]] - box.top)
        line[slice(gap) if step < 0 else slice(gap + 1, None)] = background
    return line


def _middle(box: Box) -> float:
    return box.top + (box.height - 1) / 2
