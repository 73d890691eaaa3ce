"""Turns shots of the monitors into frames in the store."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from recall.capture.camera import Camera, Shot
from recall.capture.desktop import Desktop, NoDesktop, Unready, open_desktop
from recall.capture.sampler import Sampler
from recall.daemon.log import report
from recall.indexing.reel import Reel
from recall.settings import PrivacySettings
from recall.store import Store
from recall.store.breaks import Reason

# A tick later than this was held up by sleep, and nobody knows what the screen showed meanwhile.
_MAX_LATENESS = timedelta(seconds=5)
_BREAK_SAVED_EVERY = timedelta(seconds=20)
_INPUT_ECHO_SECONDS = 0.5  # a key pressed just before one look may show only in the next


@dataclass
class _Monitor:
    sampler: Sampler
    reel: Reel
    seen: datetime


@dataclass
class _Break:
    reason: Reason
    start: datetime
    seen: datetime
    saved: datetime


class Recorder:
    def __init__(
        self,
        store: Store,
        is_paused: Callable[[], bool],
        privacy: Callable[[], PrivacySettings] = PrivacySettings,
    ) -> None:
        self._store = store
        self._is_paused = is_paused
        self._privacy = privacy
        self._desktop: Desktop | None = None
        self._camera: Camera | None = None
        self._monitors: dict[str, _Monitor] = {}
        self._break: _Break | None = None
        self.problem: str | None = None  # why the last tick recorded nothing
        self.notes: list[str] = []  # on what it left out
        self.is_blind = False  # for a reason that is no fault, such as a locked screen
        self.idle_seconds = 0.0  # the user's, at the last tick; 0 if that cannot be known

    def tick(self, interval: timedelta) -> None:
        """Records the screens as they are now. A failure becomes `problem`, until a tick succeeds."""
        try:
            shots, now = self._shoot(), datetime.now().astimezone()
            with self._store.explaining_errors():
                self.record(shots, now, interval)
                self._note_break(None if shots else "locked" if self.is_blind else "paused", now, interval)
            self.problem = None
        except Exception as error:
            self.problem = report(error, unless=self.problem)
            self.idle_seconds = math.inf if isinstance(error, NoDesktop) else 0
            self._monitors = {}
            if not isinstance(error, Unready):
                self.close()

    def record(self, shots: list[Shot], now: datetime, interval: timedelta) -> None:
        unbroken = {
            name: monitor
            for name, monitor in self._monitors.items()
            if timedelta() <= now - monitor.seen <= interval + _MAX_LATENESS
        }
        self._monitors = {
            shot.screen.monitor: self._record_monitor(shot, unbroken.get(shot.screen.monitor), now)
            for shot in shots
        }

    def close(self) -> None:
        self._monitors, self._camera = {}, None
        if self._desktop:
            desktop, self._desktop = self._desktop, None
            desktop.close()

    def _shoot(self) -> list[Shot]:
        self._desktop = self._desktop or open_desktop(self._store.path.parent)
        self._camera = self._camera or Camera(self._desktop, self._privacy)
        self.idle_seconds = self._desktop.idle_seconds()
        if self._is_paused():
            self.notes, self.is_blind = [], False
            return []
        self._store.require_room()
        shots = self._camera.shoot()
        self.notes, self.is_blind = self._camera.notes, not shots
        # Asked again, so that nothing shown after `recall pause` has returned can be stored.
        return [] if self._is_paused() else shots

    def _note_break(self, reason: Reason | None, now: datetime, interval: timedelta) -> None:
        last = self._break
        goes_on = last and timedelta() <= now - last.seen <= interval + _MAX_LATENESS
        if last and goes_on and (reason != last.reason or now - last.saved >= _BREAK_SAVED_EVERY):
            self._store.breaks.put(last.start, now, last.reason)
            last.saved = now
        if last and goes_on and reason == last.reason:
            last.seen = now
        else:
            self._break = _Break(reason, now, now, now) if reason else None

    def _record_monitor(self, shot: Shot, monitor: _Monitor | None, now: datetime) -> _Monitor:
        if not monitor or not monitor.reel.is_intact:
            if monitor:
                monitor.reel.show_until(now)
            monitor = _Monitor(Sampler(), Reel(self._store, shot.screen.monitor), now)
        had_input = self.idle_seconds <= (now - monitor.seen).total_seconds() + _INPUT_ECHO_SECONDS
        monitor.seen = now
        if not (
            sample := monitor.sampler.offer(shot.screen.pixels, shot.windows, now.timestamp(), had_input)
        ):
            monitor.reel.show_until(now)
        elif added := monitor.reel.add(now, sample.pixels, sample.windows, restless=sample.restless):
            monitor.sampler.charge(added.picture_bytes)
        return monitor
