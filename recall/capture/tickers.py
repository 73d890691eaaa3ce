"""Learns the clocks and spinners on a monitor: tiny spots that change by themselves, again and again."""

from dataclasses import dataclass

from recall.scene import Box

MAX_HEIGHT = 64  # pixels
# Widths in heights. One digit changing starts a ticker, which may then grow to a whole "23:59:59".
TICK_WIDTH, TURNOVER_WIDTH = 1.3, 8
# In the window that the user works in, a counter may be the very thing that they are watching.
TRIAL_SECONDS_IN_FOCUS = 50
_MIN_PATIENCE_SECONDS, _PATIENCE_IN_GAPS = 10.0, 2.5
_FORGOTTEN_AFTER_SECONDS = 600
_MOST_TICKERS = 32


@dataclass
class _Ticker:
    box: Box
    trial_ends: float
    last_tick: float
    longest_gap: float = 0

    @property
    def is_proven(self) -> bool:
        return self.last_tick > self.trial_ends

    def takes_in(self, spot: Box) -> bool:
        joined = self.box.joined(spot)
        is_one_short_line = joined.height <= MAX_HEIGHT and joined.width <= TURNOVER_WIDTH * joined.height
        return is_one_short_line and self.box.grown(self.box.height // 2).overlaps(spot)


class Tickers:
    def __init__(self) -> None:
        self._tickers: list[_Ticker] = []

    def notice(self, spot: Box, now: float, in_focus: bool, had_input: bool) -> None:
        """Takes in a spot that changed since the last look."""
        self._tickers = [one for one in self._tickers if now - one.last_tick < _FORGOTTEN_AFTER_SECONDS]
        is_tiny = spot.height <= MAX_HEIGHT and spot.width <= TICK_WIDTH * spot.height
        ticker = next((one for one in self._tickers if one.takes_in(spot)), None)
        if in_focus and had_input:
            self._tickers = [one for one in self._tickers if one is not ticker]
        elif ticker and (is_tiny or ticker.is_proven):
            ticker.box = ticker.box.joined(spot)
            ticker.longest_gap, ticker.last_tick = max(ticker.longest_gap, now - ticker.last_tick), now
        elif is_tiny:
            trial_ends = now + TRIAL_SECONDS_IN_FOCUS * in_focus
            self._tickers = [*self._tickers[1 - _MOST_TICKERS :], _Ticker(spot, trial_ends, now)]

    def explain(self, spot: Box, now: float) -> bool:
        """One that has stopped explains nothing, so what it ended on is recorded after all."""
        return any(
            ticker.is_proven
            and now - ticker.last_tick <= max(_MIN_PATIENCE_SECONDS, _PATIENCE_IN_GAPS * ticker.longest_gap)
            and ticker.takes_in(spot)
            for ticker in self._tickers
        )
