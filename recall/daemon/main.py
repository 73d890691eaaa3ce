"""The daemon's life: one per data folder, recording until it is told to stop. It never imports torch."""

import json
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from typing import Any

import apsw
from filelock import FileLock, Timeout

from recall.daemon.budget import Budget, is_on_battery
from recall.daemon.health import gather_status
from recall.daemon.keeper import Keeper
from recall.daemon.pause import current_pause
from recall.daemon.protocol import Report, Status, address_file
from recall.daemon.recorder import Recorder
from recall.daemon.server import serve
from recall.daemon.supervisor import Supervisor
from recall.daemon.worker import SEARCH, VIEWING, Assignment, View
from recall.errors import RecallError
from recall.home import Home, make_private_folder, write_private
from recall.processes import fill_standard_streams, forbid_core_dumps
from recall.search.messages import Request
from recall.search.query_embedder import Query
from recall.settings import Settings, load_settings
from recall.store import Store
from recall.store.jobs import Stage
from recall.store.keys import move_key_to_keyring
from recall.times import to_ms

_SETTINGS_POLL_SECONDS = 1.0
_FIRST_KEYRING_RETRY_SECONDS = 30.0
_SAVING_SECONDS = 0.2
_STALLED_SECONDS = 60.0


class AlreadyRunning(RecallError):
    pass


def run_daemon(home: Home, on_started: Callable[[], None]) -> None:
    """Runs in the main thread until SIGTERM or SIGINT, or until the data folder is deleted."""
    os.umask(0o077)
    forbid_core_dumps()
    fill_standard_streams()
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # Set from another thread: the interrupted one may be holding the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    with ExitStack() as cleanup:
        try:
            cleanup.enter_context(FileLock(make_private_folder(home.data) / "daemon.lock", timeout=0))
        except Timeout:
            raise AlreadyRunning(f"Recall is already running on {home.data}.") from None
        store = cleanup.enter_context(Store.open(home))
        daemon = _Daemon(home, store, stopping.set)
        cleanup.callback(daemon.close)
        address = cleanup.enter_context(serve(daemon))
        daemon.step()
        published = json.dumps(asdict(address))
        write_private(address_file(home), published)
        threading.Thread(target=on_started, daemon=True).start()
        if store.key.file:
            threading.Thread(target=_await_keyring, args=(home,), daemon=True).start()
        while not stopping.wait(daemon.seconds_to_next_step()):
            if not _is_published(home, published):
                raise RecallError(f"The data folder {home.data} has gone.")
            daemon.step()


class _Daemon:
    def __init__(self, home: Home, store: Store, stop: Callable[[], None]) -> None:
        self.home, self._stop = home, stop
        self._store = store
        self._settings = load_settings(home.settings_file)
        self._recorder = Recorder(
            store, lambda: current_pause(home) is not None, lambda: self._reload().privacy
        )
        self._last_tick = -float("inf")
        self._on_battery = False
        store.jobs.retry_failed()
        self._budget = Budget()
        self._keeper = Keeper(store.path, store.key, lambda: self._settings)
        self._supervisors: dict[str, Supervisor] = {}

    def step(self) -> None:
        self._reload()
        if self._seconds_to_next_tick() <= 0:
            self._last_tick = time.monotonic()
            self._recorder.tick(timedelta(seconds=self._settings.capture.interval))
            self._on_battery = is_on_battery()
        self._budget.follow(self._settings.indexing.cores, self._recorder.idle_seconds, self._on_battery)
        self._follow_settings()

    def seconds_to_next_step(self) -> float:
        return min(max(self._seconds_to_next_tick(), 0), _SETTINGS_POLL_SECONDS)

    def report(self) -> Report:
        supervisors = dict(self._supervisors)
        problems = {"recorder": self._recorder.problem, "storage": self._keeper.problem}
        problems |= {role: supervisor.problem for role, supervisor in supervisors.items()}
        if self._seconds_to_next_tick() < -_STALLED_SECONDS:
            problems["recorder"] = "The recorder has been stuck for over a minute; stop and start it."
        report = Report({part: problem for part, problem in problems.items() if problem}, self._on_battery)
        report.is_blind, report.notes = self._recorder.is_blind, self._recorder.notes
        if visual := supervisors.get(Stage.VISUAL):
            report.download, report.engine = visual.download, visual.engine
        return report

    def status(self) -> Status:
        return gather_status(self.home, os.getpid(), self.report(), self._store.key)

    def stop(self) -> None:
        self._stop()

    def hurry(self) -> None:
        self._budget.hurry()

    def drop_caches(self) -> None:
        for supervisor in list(self._supervisors.values()):
            supervisor.replace_worker()

    def embed(self, query: Query) -> Future[Any]:
        if visual := self._supervisors.get(Stage.VISUAL):
            return visual.ask(query)
        raise RecallError("The recorder's visual model is off.")

    def search(self, request: Request) -> Future[Any]:
        return self._supervisors[SEARCH].ask(request)

    def view(self, view: View) -> Future[Any]:
        return self._supervisors[VIEWING].ask(view)

    def close(self) -> None:
        self._recorder.close()
        self._keeper.stop()
        for supervisor in self._supervisors.values():
            supervisor.stop()
        with suppress(apsw.Error):  # the next start does it, and reports the cause
            self._store.eraser.tidy(to_ms(datetime.now()))

    def _reload(self) -> Settings:
        # The last good settings stay in force. `status` reads the file too, and names the fault.
        with suppress(RecallError, OSError):
            if load_settings(self.home.settings_file) != self._settings:
                time.sleep(_SAVING_SECONDS)  # an editor may have emptied the file to write it anew
                self._settings = load_settings(self.home.settings_file)
        return self._settings

    def _seconds_to_next_tick(self) -> float:
        return self._last_tick + self._settings.capture.interval - time.monotonic()

    def _follow_settings(self) -> None:
        wanted = {assignment.role: assignment for assignment in self._assignments()}
        for role, supervisor in list(self._supervisors.items()):
            if supervisor.assignment != wanted.get(role):
                self._supervisors.pop(role).stop()
        for role, assignment in wanted.items():
            if role not in self._supervisors:
                self._supervisors[role] = Supervisor(assignment, self._budget)

    def _assignments(self) -> Iterator[Assignment]:
        settings, home, key = self._settings, self.home, self._store.key
        yield Assignment(Stage.TEXT, home, key, settings.text)
        if settings.meaning.enabled:
            yield Assignment(Stage.MEANING, home, key, settings.meaning)
        if settings.visual.enabled:
            yield Assignment(Stage.VISUAL, home, key, settings.visual, settings.visual.source.stamp())
        yield Assignment(SEARCH, home, key)
        yield Assignment(VIEWING, home, key)


def _is_published(home: Home, published: str) -> bool:
    """False once the data folder has gone or changed, so that no command could find or stop this daemon."""
    try:
        return address_file(home).read_text() == published and replace(home).data == home.data
    except FileNotFoundError, NotADirectoryError:
        return False
    except OSError, RecallError:  # which may pass
        return True


def _await_keyring(home: Home) -> None:
    """Moves the key out of its file once it can. Tries grow rare, since each may show an unlock prompt."""
    delay = _FIRST_KEYRING_RETRY_SECONDS
    while True:
        time.sleep(delay)
        with suppress(OSError):
            if move_key_to_keyring(home):
                return
        delay *= 2
