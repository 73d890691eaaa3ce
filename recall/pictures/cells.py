"""A picture as a grid of cells, each one pixel high, so that a scroll by any distance moves whole cells."""

import os
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

CELL = 32  # pixels wide

type Pixels = NDArray[np.uint32]  # [height, width], each the bytes blue, green, red and one unused
type Cells = NDArray[np.uint32]  # [height, columns, CELL]
type Hashes = NDArray[np.uint64]  # [height, columns]
type Mask = NDArray[np.bool_]

# Drawn afresh, so that no page can be made to collide. Hashes never leave the process.
_KEYS = np.frombuffer(os.urandom(8 * CELL), np.uint64) | np.uint64(1)

_PLAIN_REACH = 3  # pixels
_MAX_PHOTO_SHARE, _MIN_INTERFACE_SHARE = 0.15, 0.25  # of plain pixels
_SOFTEST_EDGE = 32  # levels
_MIN_TILES_TOGETHER = 4  # fewer are an icon


def to_pixels(image: Image.Image) -> Pixels:
    return np.frombuffer(image.tobytes("raw", "BGRX"), np.uint32).reshape(image.height, image.width)


def to_image(pixels: Pixels) -> Image.Image:
    height, width = pixels.shape
    return Image.frombytes("RGB", (width, height), np.ascontiguousarray(pixels).data, "raw", "BGRX")


def to_cells(pixels: Pixels) -> Cells:
    if spare := -pixels.shape[1] % CELL:
        pixels = np.pad(pixels, ((0, 0), (0, spare)), "edge")
    return pixels.reshape(len(pixels), -1, CELL)


@dataclass(frozen=True)
class Grid:
    cells: Cells
    hashes: Hashes  # two given cells that differ get the same one with a chance under 2 ** -40
    flat: Mask  # of one colour

    @classmethod
    def of(cls, pixels: Pixels) -> Self:
        cells = to_cells(pixels)
        hashes = np.einsum("rcp,p->rc", cells, _KEYS)
        return cls(cells, hashes, hashes == cells[:, :, 0] * _KEYS.sum())


def in_long_runs(mask: Mask, length: int) -> Mask:
    """The marked cells that are among at least so many, one above another."""
    starts, reached = mask.copy(), 1
    steps = []
    while reached < length:
        steps.append(step := min(reached, length - reached))
        starts[:-step] &= starts[step:]
        starts[-step:] = False
        reached += step
    for step in steps:
        starts[step:] |= starts[:-step]
    return starts


def is_photographic(cells: Cells, asked: Mask, restless: bool) -> Mask:
    """Judged by square tiles. Text and interface lie on plain colour, of which photos have almost none.

    Video has much plain colour, from its compression. So in a `restless` picture, any tile that has no sharp
    step counts too.
    """
    if len(cells) < CELL:
        return np.zeros_like(asked)
    tops = np.arange(0, len(cells), CELL)
    rows, columns = np.nonzero(_count_around(np.logical_or.reduceat(asked, tops)))
    # The lowest tiles overlap those above, if that is what it takes to be whole.
    tiles = cells[tops[rows, None].clip(max=len(cells) - CELL) + np.arange(CELL), columns[:, None]]
    across, down = _plain_along_rows(tiles), _plain_along_rows(tiles.swapaxes(1, 2))
    plain_share = np.full((len(tops), asked.shape[1]), np.nan)
    plain_share[rows, columns] = np.maximum(across.mean(axis=(1, 2)), down.mean(axis=(1, 2)))
    # A tile at a photo's edge may hold a sliver of interface, so there any plain colour at all rules it out.
    at_edge = _count_around(plain_share >= _MIN_INTERFACE_SHARE) > 0
    busy = plain_share <= np.where(at_edge, 0, _MAX_PHOTO_SHARE)
    if restless:
        colours = tiles.view(np.uint8).astype(np.int16)
        steps = np.maximum(
            np.abs(colours[:, :, 4:] - colours[:, :, :-4]).max(axis=(1, 2)),
            np.abs(colours[:, 1:] - colours[:, :-1]).max(axis=(1, 2)),
        )
        busy[rows, columns] |= steps <= _SOFTEST_EDGE
    photographic: Mask = busy & (_count_around(busy) >= _MIN_TILES_TOGETHER)
    return photographic.repeat(CELL, axis=0)[: len(cells)]


def _count_around(tiles: Mask) -> NDArray[np.intp]:
    """Of each tile and its eight neighbours."""
    counts: NDArray[np.intp] = sliding_window_view(np.pad(tiles, 1), (3, 3)).sum(axis=(2, 3))
    return counts


def _plain_along_rows(tiles: Pixels) -> Mask:
    ahead = tiles[:, :, _PLAIN_REACH:]
    plain: Mask = np.logical_and.reduce(
        [tiles[:, :, start : start - _PLAIN_REACH] == ahead for start in range(_PLAIN_REACH)]
    )
    return plain
