"""Learns the clocks and spinners on a monitor: tiny spots that change by themselves, again and again."""

from dataclasses import dataclass

from recall.scene import Box

MAX_HEIGHT = 64  # pixels
# Widths in heights. A tick is one digit; now and then it is two, and as a minute turns, all eight.
TICK_WIDTH, CARRY_WIDTH, TURNOVER_WIDTH = 1.3, 2.2, 8
# In the window that the user works in, a counter may be the very thing that they are watching.
TRIAL_SECONDS_IN_FOCUS = 50
_MIN_PATIENCE_SECONDS, _PATIENCE_IN_GAPS = 10.0, 2.5
_FORGOTTEN_AFTER_SECONDS = 600
_MOST_TICKERS = 32
_CLOCK_LAG_SECONDS = 2


@dataclass
class _Ticker:
    box: Box
    last_spot: Box
    trial_ends: float
    last_tick: float
    longest_gap: float = 0

    @property
    def is_proven(self) -> bool:
        return self.last_tick > self.trial_ends

    def is_near(self, spot: Box) -> bool:
        return self.box.grown(self.box.height // 2).overlaps(spot)

    def could_make(self, spot: Box, now: float) -> bool:
        minute_turned = now // 60 != (self.last_tick - _CLOCK_LAG_SECONDS) // 60
        widest = TURNOVER_WIDTH if minute_turned and self.is_proven else CARRY_WIDTH
        # By the height of the whole, since two digits may differ in only a few rows.
        joined = self.box.joined(spot)
        width = widest if self.last_spot.width <= TICK_WIDTH * joined.height else TICK_WIDTH
        return spot.width <= width * joined.height and _is_within(joined, TURNOVER_WIDTH)


class Tickers:
    def __init__(self) -> None:
        self._tickers: list[_Ticker] = []

    def notice(self, spot: Box, now: float, in_focus: bool, had_input: bool) -> None:
        """Takes in a spot that changed since the last look. Any but a tick ends the ticker that it meets."""
        self._tickers = [one for one in self._tickers if now - one.last_tick < _FORGOTTEN_AFTER_SECONDS]
        ticker = next((one for one in self._tickers if one.is_near(spot)), None)
        by_user = in_focus and had_input
        if ticker and not by_user and ticker.could_make(spot, now):
            ticker.box, ticker.last_spot = ticker.box.joined(spot), spot
            ticker.longest_gap, ticker.last_tick = max(ticker.longest_gap, now - ticker.last_tick), now
        elif ticker:
            self._tickers.remove(ticker)
        elif not by_user and _is_within(spot, TICK_WIDTH):
            trial_ends = now + TRIAL_SECONDS_IN_FOCUS * in_focus
            self._tickers = [*self._tickers[1 - _MOST_TICKERS :], _Ticker(spot, spot, trial_ends, now)]

    def explain(self, spot: Box, now: float) -> bool:
        """One that has stopped explains nothing, so what it ended on is recorded after all."""
        return any(
            ticker.is_proven
            and now - ticker.last_tick <= max(_MIN_PATIENCE_SECONDS, _PATIENCE_IN_GAPS * ticker.longest_gap)
            and ticker.box.contains(spot)
            for ticker in self._tickers
        )


def _is_within(spot: Box, width_in_heights: float) -> bool:
    return spot.height <= MAX_HEIGHT and spot.width <= width_in_heights * spot.height
