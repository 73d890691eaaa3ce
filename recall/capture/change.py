"""Tells a changed screen from one where only a caret blinked."""

import numpy as np

from recall.capture.desktop import Pixels

# In pixels, with room for large type at twice the scale.
CARET_LENGTHS = range(6, 81)
THIN = 4
# A block caret inverts its whole cell, apart from a few mid-grey pixels on the letter's edges.
SOLID_SHARE = 0.9
# One character cell is narrower than this share of its height, and two cells are wider.
CELL_SHAPE = 0.7


def has_changed(before: Pixels, after: Pixels) -> bool:
    if before.shape != after.shape:
        return True
    differs = before != after
    rows = np.flatnonzero(differs.any(axis=1))
    if not len(rows):
        return False
    band = differs[rows[0] : rows[-1] + 1]
    columns = np.flatnonzero(band.any(axis=0))
    patch = band[:, columns[0] : columns[-1] + 1]
    height, width = patch.shape
    upright = height in CARET_LENGTHS and width <= CELL_SHAPE * height  # a bar or a block
    underline = width in CARET_LENGTHS and height <= THIN
    # Where a hairline crosses a letter of its own colour, those pixels stay as they were.
    solid = width == 1 or patch.mean() >= SOLID_SHARE
    return not (solid and (upright or underline))
