"""Turns shots of the monitors into frames in the store."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from recall.capture.change import has_changed
from recall.capture.desktop import Desktop, Shot, open_desktop, take_shots
from recall.daemon.log import report
from recall.store import Store, pictures

# A tick later than this was held up by sleep, and nobody knows what the screen showed meanwhile.
_MAX_LATENESS = timedelta(seconds=5)


@dataclass
class _Showing:
    """The frame that a monitor still showed at the last tick."""

    frame_id: int
    shot: Shot
    seen: datetime


class Recorder:
    def __init__(self, store: Store, is_paused: Callable[[], bool]) -> None:
        self._store = store
        self._is_paused = is_paused
        self._desktop: Desktop | None = None
        self._showing: dict[str, _Showing] = {}
        self.problem: str | None = None  # why the last tick recorded nothing

    def tick(self, interval: timedelta) -> None:
        """Records the screens as they are now. A failure becomes `problem`, until a tick succeeds."""
        try:
            self.record(self._shoot(), datetime.now().astimezone(), interval)
            self.problem = None
        except Exception as error:
            self.problem = report(error, unless=self.problem)
            self.close()

    def record(self, shots: list[Shot], now: datetime, interval: timedelta) -> None:
        unbroken = {
            monitor: showing
            for monitor, showing in self._showing.items()
            if timedelta() <= now - showing.seen <= interval + _MAX_LATENESS
        }
        self._showing = {
            shot.screen.monitor: self._record_monitor(shot, unbroken.get(shot.screen.monitor), now)
            for shot in shots
        }

    def close(self) -> None:
        self._showing = {}
        if self._desktop:
            desktop, self._desktop = self._desktop, None
            desktop.close()

    def _shoot(self) -> list[Shot]:
        if self._is_paused():
            return []
        self._desktop = self._desktop or open_desktop()
        shots = take_shots(self._desktop)
        # Asked again, so that nothing shown after `recall pause` has returned can be stored.
        return [] if self._is_paused() else shots

    def _record_monitor(self, shot: Shot, last: _Showing | None, now: datetime) -> _Showing:
        frames = self._store.frames
        if last and not _differs(last.shot, shot):
            with self._store.transaction():
                frames.extend(last.frame_id, now)
            return _Showing(last.frame_id, last.shot, now)
        image = shot.screen.image()
        picture, after = pictures.encode(image), last.frame_id if last else None
        with self._store.transaction():
            if after:
                frames.extend(after, now)
            frame_id = frames.add(
                now, picture, image.size, after=after, monitor=shot.screen.monitor, windows=shot.windows
            )
        return _Showing(frame_id, shot, now)


def _differs(before: Shot, after: Shot) -> bool:
    captions_before, captions_after = (
        [window.caption for window in shot.windows] for shot in (before, after)
    )
    return captions_before != captions_after or has_changed(before.screen.pixels, after.screen.pixels)
