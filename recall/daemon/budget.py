"""Shares out the CPU time that indexing may have, words first."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from recall.store.jobs import Stage

IDLE_AFTER_SECONDS = 60
# How much allowance may be drawn ahead, so that a new screen is read at full speed.
BURST_SECONDS = {Stage.TEXT: 10, Stage.MEANING: 10, Stage.VISUAL: 4}
_REPAID_SHARE = 0.9  # so that even with a burst, a few minutes stay within the limit
HURRY_SECONDS = 5
_LEAD_SECONDS = 1.0  # for which a stage still waits after an earlier one last worked
_WORKING_CPU_SECONDS = 0.03  # more than a waiting worker uses between two charges


class Budget:
    """Each stage answers for its own use and for that of the stages before it, so it gets what they leave."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._cores: float | None = None  # None for no limit
        self._on_battery = False
        self._debts = dict.fromkeys(Stage, 0.0)  # CPU seconds
        self._settled = clock()
        self._hurried = -float("inf")
        self._held_until = dict.fromkeys(Stage, -float("inf"))

    def follow(self, cores: float, idle_seconds: float, on_battery: bool) -> None:
        with self._lock:
            self._settle()
            self._cores = cores if on_battery or idle_seconds < IDLE_AFTER_SECONDS else None
            self._on_battery = on_battery

    def hurry(self) -> None:
        """Lifts every limit for a moment, since someone is waiting."""
        self._hurried = self._clock()

    def charge(self, stage: Stage, cpu_seconds: float) -> None:
        with self._lock:
            self._debts[stage] += cpu_seconds
            for later in list(Stage)[list(Stage).index(stage) + 1 :]:
                self._debts[later] += cpu_seconds
                if cpu_seconds > _WORKING_CPU_SECONDS:
                    self._held_until[later] = self._clock() + _LEAD_SECONDS

    def allows(self, stage: Stage) -> bool:
        with self._lock:
            self._settle()
            if self._is_hurried():
                return True
            if self._clock() < self._held_until[stage] or (stage == Stage.VISUAL and self._on_battery):
                return False
            return self._debts[stage] <= BURST_SECONDS[stage] * (self._cores or 0)

    def _is_hurried(self) -> bool:
        return self._clock() - self._hurried < HURRY_SECONDS

    def _settle(self) -> None:
        elapsed, self._settled = self._clock() - self._settled, self._clock()
        repaid = (
            float("inf")
            if self._cores is None or self._is_hurried()
            else _REPAID_SHARE * self._cores * elapsed
        )
        self._debts = {stage: max(0, debt - repaid) for stage, debt in self._debts.items()}


def is_on_battery() -> bool:
    with suppress(OSError):  # a Linux with no folder for power supplies
        battery = psutil.sensors_battery()
        return battery is not None and battery.power_plugged is False  # it is None when unknown
    return False
