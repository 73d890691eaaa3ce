"""A sheet: the cells that one frame was the first to show, as a WebP without the rows that it has none in."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from recall.errors import StoreError
from recall.pictures.cells import Cells, Mask, to_cells, to_image

MAX_SIDE = 16_383  # WebP's limit
PHOTO_QUALITY = 75
_SCREEN_SHARE_WORTH_A_CUT = 0.025


@dataclass(frozen=True)
class Sheet:
    number: int  # within its run
    first_column: int
    data: bytes

    def cells(self) -> Cells:
        import cv2  # three times as fast as Pillow at this, but the recorder seldom needs its memory

        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        if (colours := cv2.imdecode(np.frombuffer(self.data, np.uint8), flags)) is None:
            raise StoreError("A stored picture is damaged.")
        return to_cells(cv2.cvtColor(colours, cv2.COLOR_BGR2BGRA).view(np.uint32)[:, :, 0])

    def keeping(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Sheet:
        """The kept cells stay just as they show now, even on a lossy sheet, and the rest are erased."""
        cells = self.cells()
        kept = np.zeros(cells.shape[:2], bool)
        kept[rows, columns - self.first_column] = True
        return replace(self, data=encode(cells, kept, lossy=False))


def divide(chosen: Mask) -> Iterator[Mask]:
    """Parts that each fill a sheet well. A scroll bar beside a strip of text would else span the screen."""
    if not chosen.any():
        return
    by_row, by_column = (
        areas(chosen) + np.flip(areas(np.flip(chosen))) for areas in (_areas_above, _areas_left_of)
    )
    if by_row[0] - min(by_row.min(), by_column.min()) < _SCREEN_SHARE_WORTH_A_CUT * chosen.size:
        yield chosen
        return
    first = np.zeros_like(chosen)
    if by_row.min() < by_column.min():
        first[: by_row.argmin()] = True
    else:
        first[:, : by_column.argmin()] = True
    yield from divide(chosen & first)
    yield from divide(chosen & ~first)


def _areas_above(chosen: Mask) -> NDArray[np.intp]:
    """For each cut from before the first row to after the last, the size of the sheet above it."""
    columns = np.logical_or.accumulate(chosen, axis=0)
    widths = columns.shape[1] - columns.argmax(axis=1) - columns[:, ::-1].argmax(axis=1)
    return np.append(0, chosen.any(axis=1).cumsum() * widths)


def _areas_left_of(chosen: Mask) -> NDArray[np.intp]:
    heights, in_use = np.logical_or.accumulate(chosen, axis=1).sum(axis=0), chosen.any(axis=0)
    last_in_use = np.maximum.accumulate(in_use * np.arange(in_use.size))
    return np.append(0, heights * (last_in_use - in_use.argmax() + 1))


def encode(cells: Cells, kept: Mask, lossy: bool) -> bytes:
    pixels = (cells * kept[:, :, None]).reshape(len(cells), -1)
    image, encoded = to_image(pixels[:, :MAX_SIDE]), io.BytesIO()
    if lossy:
        image.save(encoded, "WEBP", quality=PHOTO_QUALITY, method=2)
    else:
        image.save(encoded, "WEBP", lossless=True, method=1, quality=60)
    return encoded.getvalue()
