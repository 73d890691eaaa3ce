"""Finds what is new in each picture of a run. What stayed, scrolled or came back is only pointed to."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from recall.pictures import sheets
from recall.pictures.cells import Grid, Hashes, Mask, in_long_runs, is_photographic
from recall.pictures.layout import PLAIN, ROW_BITS, Layout, address, pack, plain_colour, sheet_of, sheets_in
from recall.pictures.sheets import Sheet

# Shorter stretches, in rows, would cost more in the layout than they save on a sheet.
MIN_FLAT_ROWS, MIN_STAYING_ROWS, MIN_MATCHING_ROWS = 32, 32, 20
MAX_SCREENS_TO_DECODE = 3.0  # for showing any one frame
SCREENS_REMEMBERED = 12
_CELLS_PER_DECODER_CALL = 500  # the fixed cost of opening a sheet
_ONE_LANDMARK_IN = 8
_MOST_OFFSETS_TRIED = 100


@dataclass(frozen=True)
class Patch:
    layout: bytes
    sheets: list[Sheet]  # the new ones

    @property
    def size_in_bytes(self) -> int:
        return len(self.layout) + sum(len(sheet.data) for sheet in self.sheets)


@dataclass(frozen=True)
class _Known:
    """A stored sheet, by its hashes alone."""

    columns: slice
    hashes: Hashes
    used: Mask
    lossy: bool
    landmarks: NDArray[np.uint64]
    landmark_addresses: NDArray[np.int32]


class Patcher:
    """For pictures of one size, on the promise that every patch is stored."""

    def __init__(self) -> None:
        self._known: dict[int, _Known] = {}  # by number, least recently shown first
        self._numbers = count()
        self._last: tuple[Hashes, Layout] | None = None

    def patch(self, grid: Grid, restless: bool) -> Patch:
        hashes = grid.hashes
        changed = hashes != self._last[0] if self._last else np.ones(hashes.shape, bool)
        layout = self._last[1].copy() if self._last else np.zeros(hashes.shape, np.int32)
        new = ~in_long_runs(~changed, MIN_STAYING_ROWS)

        plain = grid.flat.copy()
        plain[1:] &= hashes[1:] == hashes[:-1]
        plain = in_long_runs(plain, MIN_FLAT_ROWS)
        np.copyto(layout, plain_colour(grid.cells[:, :, 0]), where=plain)
        new &= ~plain

        self._point_to_known(grid, layout, new)
        # What only happens to equal a part of a photo must not come back with that photo's losses.
        lossy_sheets = [number for number, known in self._known.items() if known.lossy]
        from_lossy = changed & np.isin(sheet_of(layout), lossy_sheets)
        new |= self._too_slow_to_show(layout, new)
        photographic = is_photographic(grid.cells, new | from_lossy, restless)
        new |= from_lossy & ~photographic

        made = [
            self._make_sheet(grid, layout, part, lossy)
            for chosen, lossy in ((new & ~photographic, False), (new & photographic, True))
            for part in sheets.divide(chosen)
        ]
        self._last = hashes, layout
        self._forget_old_sheets(layout)
        return Patch(pack(layout), made)

    def adopt(self, grid: Grid, file: bytes) -> Patch:
        """Keeps a picture file whole, as a sheet. One that is lossy already would only grow if patched."""
        number, (height, columns) = next(self._numbers), grid.hashes.shape
        layout = address(number) + np.arange(height, dtype=np.int32)[:, None].repeat(columns, axis=1)
        return Patch(pack(layout), [Sheet(number, 0, file)])

    def _point_to_known(self, grid: Grid, layout: Layout, new: Mask) -> None:
        """Tries the sheets and offsets that the new landmarks vote for, and unmarks the cells that match."""
        hashes = grid.hashes
        for first_address in self._likely_offsets(hashes, _landmarks(grid) & new):
            number = (first_address + len(hashes)) >> ROW_BITS
            known, shift = self._known[number], first_address - address(number)
            rows = slice(max(0, -shift), min(len(hashes), len(known.hashes) - shift))
            there, here = slice(rows.start + shift, rows.stop + shift), (rows, known.columns)
            same = known.used[there] & (known.hashes[there] == hashes[here])
            found = in_long_runs(same & new[here], MIN_MATCHING_ROWS)
            addresses = first_address + np.arange(rows.start, rows.stop, dtype=np.int32)[:, None]
            np.copyto(layout[here], addresses, where=found)
            new[here] &= ~found

    def _likely_offsets(self, hashes: Hashes, voters: Mask) -> list[int]:
        """Each as the address that the picture's top row would have. Most votes first."""
        if not self._known or not voters.any():
            return []
        wanted, first = np.unique(_with_columns(hashes, voters), return_index=True)
        landmarks = np.concatenate([known.landmarks for known in self._known.values()])
        addresses = np.concatenate([known.landmark_addresses for known in self._known.values()])
        nearest = np.searchsorted(wanted, landmarks).clip(max=len(wanted) - 1)
        votes = (addresses - np.nonzero(voters)[0][first][nearest])[wanted[nearest] == landmarks]
        offsets, counts = np.unique(votes, return_counts=True)
        return [int(offset) for offset in offsets[np.argsort(-counts, kind="stable")][:_MOST_OFFSETS_TRIED]]

    def _too_slow_to_show(self, layout: Layout, new: Mask) -> Mask:
        """The cells to store again, so as to be rid of the sheets that give least for their decoding."""
        sheet_numbers = np.where(new, PLAIN, sheet_of(layout))
        shown = np.bincount(sheet_numbers[sheet_numbers >= 0])
        costs = {
            n: self._known[n].used.size + _CELLS_PER_DECODER_CALL for n in map(int, np.flatnonzero(shown))
        }
        best_first = sorted(costs, key=lambda number: costs[number] / shown[number])
        over = new.sum() + np.cumsum([costs[n] for n in best_first]) > MAX_SCREENS_TO_DECODE * layout.size
        return np.isin(sheet_numbers, np.array(best_first)[over])

    def _make_sheet(self, grid: Grid, layout: Layout, chosen: Mask, lossy: bool) -> Sheet:
        number, hashes = next(self._numbers), grid.hashes
        rows, in_columns = chosen.any(axis=1), np.flatnonzero(chosen.any(axis=0))
        columns = slice(int(in_columns[0]), int(in_columns[-1]) + 1)
        np.copyto(layout, address(number) + rows.cumsum(dtype=np.int32)[:, None] - 1, where=chosen)
        used, marks = chosen[rows, columns], _landmarks(grid) & chosen
        self._known[number] = _Known(
            columns, hashes[rows, columns], used, lossy, _with_columns(hashes, marks), layout[marks]
        )
        return Sheet(number, columns.start, sheets.encode(grid.cells[rows, columns], used, lossy))

    def _forget_old_sheets(self, layout: Layout) -> None:
        shown = sheets_in(layout)
        for number in shown:
            self._known[number] = self._known.pop(number)
        held = sum(known.used.size for known in self._known.values())
        for number in list(self._known)[: len(self._known) - len(shown)]:
            if held > SCREENS_REMEMBERED * layout.size:
                held -= self._known.pop(number).used.size


def _landmarks(grid: Grid) -> Mask:
    """A sample of the cells that depends on their content alone, so it is the same wherever they move."""
    return ~grid.flat & (grid.hashes < 2**64 // _ONE_LANDMARK_IN)


def _with_columns(hashes: Hashes, chosen: Mask) -> NDArray[np.uint64]:
    """Hashes that are equal only within a column, since cells move only up and down."""
    return hashes[chosen] + np.nonzero(chosen)[1].astype(np.uint64)
