"""What the login starts: it runs the recorder and the tray, and starts either again if it fails.

That also waits out a keyring or a display that is not there yet, on systems with no manager to do so.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from recall.daemon.client import RunningDaemon, launch
from recall.errors import RecallError
from recall.home import Home, write_private
from recall.processes import find_process, this_process

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 60.0
_HEALTHY_SECONDS = 300
_POLL_SECONDS = 0.5
_STOP_SECONDS = 20


class _Child:
    def __init__(self, home: Home, *arguments: str) -> None:
        self._launch = partial(launch, home, *arguments)
        self._process, self._started = self._launch(), time.monotonic()
        self._delay = FIRST_RETRY_SECONDS
        self._retry_at: float | None = None

    def keep_running(self) -> bool:
        """False once it has ended of its own will."""
        now = time.monotonic()
        if self._retry_at is None and self._process.poll():
            self._delay = FIRST_RETRY_SECONDS if now - self._started > _HEALTHY_SECONDS else self._delay
            self._retry_at, self._delay = now + self._delay, min(2 * self._delay, LONGEST_RETRY_SECONDS)
        elif self._retry_at is not None and now >= self._retry_at:
            self._process, self._started, self._retry_at = self._launch(), now, None
        return self._process.returncode != 0

    def end(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        self._process.kill()


def run_service(home: Home) -> None:
    """Until the recorder is stopped. It takes over from any other, which may be left from the last login."""
    while not _has_data_folder(home):
        time.sleep(_POLL_SECONDS)
    stop_service(home)
    write_private(_runner_file(home), this_process())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    recorder, tray = _Child(home, "start", "--foreground"), _Child(home, "tray")
    try:
        # While the data folder is away, as on a drive that was unplugged, nothing may make it anew.
        while not home.data.exists() or (_is_mine(home) and recorder.keep_running()):
            if home.data.exists():
                tray.keep_running()
            time.sleep(_POLL_SECONDS)
    finally:
        tray.end()
        recorder.end()


def find_runner(home: Home) -> psutil.Process | None:
    with suppress(FileNotFoundError, ValueError):
        return find_process(_runner_file(home).read_text())
    return None


def stop_service(home: Home) -> bool:
    """Stops the recorder, and any runner that would start it again. False if there was neither."""
    runner, daemon = find_runner(home), RunningDaemon.find(home)
    name = _runner_file(home).read_text() if runner else ""
    if daemon:
        daemon.stop()
    _runner_file(home).unlink(missing_ok=True)
    deadline = time.monotonic() + _STOP_SECONDS
    while name and find_process(name) and time.monotonic() < deadline:
        time.sleep(0.05)
    return bool(runner or daemon)


def _has_data_folder(home: Home) -> bool:
    with suppress(RecallError):
        return bool(home.data)
    return False


def _is_mine(home: Home) -> bool:
    return (runner := find_runner(home)) is not None and runner.pid == os.getpid()


def _runner_file(home: Home) -> Path:
    return home.data / "service.pid"
