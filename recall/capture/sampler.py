"""Decides which looks at one monitor are worth a frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recall.capture.change import Change, find_changes
from recall.capture.tickers import Tickers
from recall.capture.unrest import CALM_SECONDS, Unrest
from recall.pictures.cells import Pixels
from recall.scene import Box, Window


@dataclass(frozen=True)
class Sample:
    pixels: Pixels
    windows: Sequence[Window]
    restless: bool = False  # all that is new in it is more of something like a video


class Sampler:
    def __init__(self) -> None:
        self._seen: Pixels | None = None
        self._kept: Sample | None = None
        self._tickers = Tickers()
        self._unrest: dict[Box, Unrest] = {}  # by the window's place
        self._shares: list[tuple[Unrest, float]] = []  # of the last sample's cost

    def offer(self, pixels: Pixels, windows: Sequence[Window], now: float, had_input: bool) -> Sample | None:
        """What to store, on the promise that it is. A window whose turn it is not keeps its stored pixels."""
        seen, self._seen, kept, self._shares = self._seen, pixels, self._kept, []
        if (
            kept is None
            or seen is None
            or seen.shape != pixels.shape
            or _scene(kept.windows) != _scene(windows)
        ):
            return self._keep(Sample(pixels, windows))

        just_now = find_changes(seen, pixels, windows)
        for change in just_now:
            self._notice(change, now, _takes_input(change.window, windows), had_input)
        self._unrest = {box: one for box, one in self._unrest.items() if now - one.last_change < CALM_SECONDS}
        moving = {box: one for box, one in self._unrest.items() if one.last_change == now}

        due, held = [], []
        for change in just_now if seen is kept.pixels else find_changes(kept.pixels, pixels, windows):
            if change.box in moving and moving[change.box].must_wait:
                held.append(change)
            elif self._matters(change, now):
                due.append(change)
        if not due:
            return None
        if held:
            pixels = pixels.copy()
            for change in held:
                np.copyto(pixels[change.box.slices], kept.pixels[change.box.slices], where=change.differs)
        areas = [np.count_nonzero(change.differs) for change in due]
        self._shares = [
            (moving[change.box], area / sum(areas))
            for change, area in zip(due, areas, strict=True)
            if change.box in moving
        ]
        restless = all(change.box in moving and moving[change.box].is_restless for change in due)
        return self._keep(Sample(pixels, windows, restless))

    def charge(self, size_in_bytes: int) -> None:
        """Tells it what the last sample took to store."""
        for unrest, share in self._shares:
            unrest.charge(share * size_in_bytes)

    def _notice(self, change: Change, now: float, in_focus: bool, had_input: bool) -> None:
        for spot in change.spots:
            if not change.is_caret(spot):
                self._tickers.notice(spot, now, in_focus, had_input)
        if self._matters(change, now):
            self._unrest.setdefault(change.box, Unrest(now)).notice(
                change.differs, now, in_focus and had_input
            )

    def _matters(self, change: Change, now: float) -> bool:
        unexplained = [spot for spot in change.spots if not self._tickers.explain(spot, now)]
        return len(unexplained) > 1 or not all(map(change.is_caret, unexplained))

    def _keep(self, sample: Sample) -> Sample:
        self._kept = sample
        return sample


def _scene(windows: Sequence[Window]) -> list[object]:
    """Only the letters of titles count, since the rest may be a clock or a spinner."""
    return [(one.box, one.caption.app, [*filter(str.isalpha, one.caption.title)]) for one in windows]


def _takes_input(window: Window | None, windows: Sequence[Window]) -> bool:
    return bool(window and window.focused) or not any(other.focused for other in windows)
