"""Rations the samples of a window that never stops changing, such as one that plays a video."""

import numpy as np

from recall.pictures.cells import Mask

GRACE_SECONDS = 60  # of unbroken change, through which every look may be stored
LONGEST_GAP_SECONDS = 30
CALM_SECONDS = 10  # without a change, after which the window starts afresh
BYTES_PER_SECOND, BURST_BYTES = 18_000, 10_000_000  # 75 MB in an hour

_TILE = 32
_COOLING = 0.75  # for each look, so that a tile is hot while it changes on about one look in four
_USUAL_SHARE = 0.9
_COLD, _TILES_OF_NEWS = 0.01, 3  # still for some 16 looks; about a word


class Unrest:
    def __init__(self, now: float) -> None:
        self.last_change = self._since = self._last_sample = now
        self._heat = np.zeros((1, 1))
        self._is_as_usual = self._has_news = False
        self._credit = float(BURST_BYTES)

    def notice(self, differs: Mask, now: float, by_user: bool) -> None:
        """Takes in where the window changed since the last look."""
        tiles = differs
        for axis in (0, 1):
            tiles = np.logical_or.reduceat(tiles, np.arange(0, tiles.shape[axis], _TILE), axis)
        usual, new = (int((tiles & heat).sum()) for heat in (self._heat > 1, self._heat < _COLD))
        self._is_as_usual = not by_user and usual >= _USUAL_SHARE * int(tiles.sum())
        self._has_news = new >= _TILES_OF_NEWS
        self._heat = _COOLING * self._heat + tiles
        self._credit = min(self._credit + BYTES_PER_SECOND * (now - self.last_change), BURST_BYTES)
        self.last_change = now

    @property
    def is_restless(self) -> bool:
        """Whether the last change was only more of what has long gone on by itself."""
        return self._is_as_usual and self.last_change - self._since > GRACE_SECONDS

    @property
    def must_wait(self) -> bool:
        gap = min((self.last_change - self._since - GRACE_SECONDS) / 4, LONGEST_GAP_SECONDS)
        too_soon = self.is_restless and not self._has_news and self.last_change - self._last_sample < gap
        return too_soon or self._credit < 0

    def charge(self, size_in_bytes: float) -> None:
        """For a sample of the last change."""
        self._last_sample = self.last_change
        self._credit -= size_in_bytes
