"""Rows of bits, kept column by column, so that a search reads only the columns that it cares about.

A *plane* has one bit for each row, 64 to a word. Sums are planes too, one for each binary digit.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Plane = NDArray[np.uint64]

_FEW_SHARE = 0.25  # of a plane's words; so few are quicker to pick out than it is to add up all
_WORDS_AT_ONCE = 2**14  # so that the planes of a sum stay in cache


class Vote(NamedTuple):
    """A row earns `2**digit` points if its bit in that column is as wanted."""

    column: int
    wanted: bool
    digit: int


class Scores(NamedTuple):
    digits: list[Plane]  # the lowest first
    rows: Plane  # that take part
    words: NDArray[np.intp]  # which of a whole plane's these planes have

    def highest(self, count: int) -> NDArray[np.intp]:
        """So many rows, in no order. Of equal ones, the last."""
        above, level = np.zeros_like(self.rows), self.rows
        for digit in reversed(self.digits):
            higher = level & digit
            if np.bitwise_count(above | higher).sum() >= count:
                level = higher
            else:
                above, level = above | higher, level ^ higher
        sure = self._last_rows(above, count)
        return np.concatenate([sure, self._last_rows(level, count - len(sure))])

    def _last_rows(self, plane: Plane, count: int) -> NDArray[np.intp]:
        places = np.flatnonzero(plane)[-count:]
        word, bit = np.unpackbits(plane[places, None].view(np.uint8), axis=1, bitorder="little").nonzero()
        return (64 * self.words[places[word]] + bit)[-count:]


class BitPlanes:
    def __init__(self, columns: int, most_rows: int) -> None:
        self._planes = np.zeros((columns, _words_for(most_rows)), np.uint64)
        self.most_rows, self.row_count = most_rows, 0

    def extend(self, rows: NDArray[np.uint8]) -> None:
        """As `np.packbits` gives them."""
        first_word, first_bit = divmod(self.row_count, 64)
        words = _words_for(first_bit + len(rows))
        padded = np.pad(rows.view(np.uint64), [(first_bit, 64 * words - first_bit - len(rows)), (0, 0)])
        self._planes[:, first_word : first_word + words] |= _transposed(padded)
        self.row_count += len(rows)

    def score(self, votes: Sequence[Vote], takes_part: NDArray[np.bool_]) -> Scores:
        packed = np.packbits(takes_part, bitorder="little")
        rows = np.pad(packed, (0, -len(packed) % 8)).view(np.uint64)
        words = np.flatnonzero(rows)
        if len(words) <= _FEW_SHARE * len(rows):
            return Scores(self._sum(votes, words), rows[words], words)
        bounds = np.linspace(0, len(rows), -(-len(rows) // _WORDS_AT_ONCE) + 1, dtype=int)
        sums = [self._sum(votes, slice(*stretch)) for stretch in pairwise(bounds)]
        return Scores(list(map(np.concatenate, zip(*sums, strict=True))), rows, np.arange(len(rows)))

    def _sum(self, votes: Sequence[Vote], words: NDArray[np.intp] | slice) -> list[Plane]:
        adder = _Adder()
        for column, wanted, digit in votes:
            plane = self._planes[column ^ 7][words]  # a byte's first column is its highest bit
            adder.add(plane.copy() if wanted else ~plane, digit)
        return adder.total()


class _Adder:
    """Carry-save, and in place: five operations for each plane, however long the sum grows."""

    def __init__(self) -> None:
        self._waiting: dict[int, list[Plane]] = defaultdict(list)  # at most two of each digit

    def add(self, plane: Plane, digit: int) -> None:
        while len(waiting := self._waiting[digit]) == 2:
            carry, other = waiting
            other ^= carry
            carry ^= plane
            plane ^= other
            carry |= other  # whether the three differ, in which case the carry is the opposite of their sum
            carry ^= plane
            self._waiting[digit], plane, digit = [plane], carry, digit + 1
        waiting.append(plane)

    def total(self) -> list[Plane]:
        """Without any digit that no plane had, which does not change the order of the sums."""
        digits = []
        while self._waiting:
            if len(waiting := self._waiting[digit := min(self._waiting)]) == 2:
                self.add(np.zeros_like(waiting[0]), digit)
            digits += self._waiting.pop(digit)
        return digits


def _transposed(rows: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Each square of 64 by 64 bits swaps its off-diagonal quarters, and then so does each quarter."""
    width = rows.shape[1]
    squares = rows.reshape(-1, 64, width).transpose(1, 2, 0).copy()
    for size in (32, 16, 8, 4, 2, 1):
        upper, lower = squares.reshape(32 // size, 2, -1).swapaxes(0, 1)
        swapped = upper >> size
        swapped ^= lower
        swapped &= (2**64 - 1) // (2**size + 1)  # the lower half of each stretch of twice that size
        lower ^= swapped
        swapped <<= size
        upper ^= swapped
    return squares.swapaxes(0, 1).reshape(64 * width, -1)


def _words_for(rows: int) -> int:
    return -(-rows // 64)
