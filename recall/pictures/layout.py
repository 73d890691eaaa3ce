"""Where each cell of a picture comes from. A layout names sheets, never other frames, so it has no chain."""

import io
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recall.pictures.cells import CELL, Cells, Pixels
from recall.scene import Box

# [height, columns]. A cell is a row of a sheet, in its own column, or else below zero, ~colour.
type Layout = NDArray[np.int32]

PLAIN = -1  # as a sheet's number
BLACK = ~0  # as a cell
ROW_BITS = 16
ROW_MASK = 2**ROW_BITS - 1


def address(sheet: int) -> int:
    """Of its first row."""
    return sheet << ROW_BITS


def plain_colour(pixels: Pixels) -> Layout:
    return ~(pixels & 0xFFFFFF).astype(np.int32)


def sheet_of(layout: Layout) -> NDArray[np.int32]:
    return (layout >> ROW_BITS).clip(min=PLAIN)


def sheets_in(layout: Layout) -> list[int]:
    return [int(number) for number in np.flatnonzero(np.bincount(sheet_of(layout[layout >= 0])))]


def pack(layout: Layout) -> bytes:
    """With each cell's own height taken out, a layout is large areas of one value, and packs as a picture."""
    values = np.where(layout < 0, layout, layout + _rows_to_bottom(layout)).astype("<i4")
    packed = io.BytesIO()
    image = Image.frombytes("RGBA", layout.shape[::-1], values.tobytes())
    image.save(packed, "WEBP", lossless=True, exact=True, method=1, quality=60)
    return packed.getvalue()


def unpack(packed: bytes) -> Layout:
    values = np.asarray(Image.open(io.BytesIO(packed), formats=["WEBP"]).convert("RGBA")).view("<i4")[:, :, 0]
    return np.where(values < 0, values, values - _rows_to_bottom(values))


def render(layout: Layout, open_sheet: Callable[[int], tuple[int, Cells]]) -> Pixels:
    """As wide as the whole cells. `open_sheet` gives a sheet's first column and its cells."""
    sources = layout.ravel()
    canvas = np.empty((len(sources), CELL), np.uint32)
    order = np.argsort(sheet_of(sources).astype(np.int16), kind="stable")
    numbers, starts = np.unique(sheet_of(sources)[order], return_index=True)
    for number, cells in zip(numbers, np.split(order, starts[1:]), strict=True):
        if number == PLAIN:
            canvas[cells] = ~sources[cells, None]
        else:
            first_column, sheet = open_sheet(int(number))
            canvas[cells] = sheet[sources[cells] & ROW_MASK, cells % layout.shape[1] - first_column]
    return canvas.reshape(len(layout), -1)


def under(layout: Layout, box: Box) -> Layout:
    """A view of the cells that the box touches."""
    box = box.within(Box(0, 0, CELL * layout.shape[1], len(layout)))
    return layout[box.top : box.bottom, box.left // CELL : -(-box.right // CELL)]


def by_sheet(layouts: Iterable[Layout]) -> dict[int, list[Layout]]:
    """Those that draw on each sheet."""
    users: dict[int, list[Layout]] = {}
    for layout in layouts:
        for number in sheets_in(layout):
            users.setdefault(number, []).append(layout)
    return users


def cells_on(number: int, layouts: Sequence[Layout]) -> NDArray[np.intp]:
    """The distinct cells of a sheet that these layouts show, in the form that `rows_and_columns` takes."""
    shown = []
    for layout in layouts:
        rows, columns = np.nonzero(sheet_of(layout) == number)
        shown.append(columns << ROW_BITS | layout[rows, columns] & ROW_MASK)
    return np.unique(np.concatenate(shown))


def rows_and_columns(cells: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return cells & ROW_MASK, cells >> ROW_BITS


def _rows_to_bottom(layout: Layout) -> NDArray[np.int32]:
    return np.arange(len(layout), 0, -1, dtype=np.int32)[:, None]
