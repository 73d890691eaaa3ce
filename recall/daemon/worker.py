"""A child process that holds one model, works off its stage's queue, and exits when idle."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from recall.daemon.log import report
from recall.daemon.protocol import Download
from recall.indexing.backlog import Consumer, Indexer
from recall.indexing.text import TextIndexer
from recall.indexing.visual import Query, QueryVector, VisualIndexer, VisualModel, fetch_model, maker_of
from recall.settings import TextSettings, VisualSettings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.keys import Key

IDLE_SECONDS = {Stage.TEXT: 120, Stage.VISUAL: 600}
_POLL_SECONDS = 0.25
_NICENESS = 19


@dataclass(frozen=True)
class Assignment:
    store_file: Path
    key: Key
    settings: TextSettings | VisualSettings
    weights_stamp: object = None  # changes when a model folder's weights do, which calls for a new worker

    @property
    def stage(self) -> Stage:
        return Stage.VISUAL if isinstance(self.settings, VisualSettings) else Stage.TEXT


# A supervisor sends its worker queries, and this whenever the budget's answer changes.
@dataclass(frozen=True)
class Permit:
    granted: bool


# A worker sends its supervisor these, `Download` for progress, and a `QueryVector` or `Refused` per query.
@dataclass(frozen=True)
class Loading:
    pass


@dataclass(frozen=True)
class Ready:
    engine: str | None  # how the visual model runs


@dataclass(frozen=True)
class Refused:
    reason: str


@dataclass(frozen=True)
class Failed:
    reason: str


def run_worker(assignment: Assignment, pipe: Connection, has_query: bool, may_index: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the supervisor decides when to stop
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # the hub client cleans up after this alone
    psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", _NICENESS))  # the first is Windows' form
    try:
        with Store(assignment.store_file, assignment.key) as store:
            if isinstance(assignment.settings, VisualSettings):
                _work_on_looks(store, assignment.settings, pipe, has_query, may_index)
            else:
                _work_on_text(store, assignment.settings, pipe)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        with suppress(OSError):
            pipe.send(Failed(report(error)))
        sys.exit(1)


def _work_on_text(store: Store, settings: TextSettings, pipe: Connection) -> None:
    indexer = TextIndexer(store, settings.script)
    pipe.send(Ready(None))
    _Shift(Stage.TEXT, pipe).work(store, indexer)


def _work_on_looks(
    store: Store, settings: VisualSettings, pipe: Connection, has_query: bool, may_index: bool
) -> None:
    files = fetch_model(settings, lambda done, total: pipe.send(Download(done=done, total=total)))
    store.vectors.adopt(maker_of(files))
    if not has_query and not (may_index and store.jobs.any_waiting(Backlog(Stage.VISUAL))):
        return
    pipe.send(Loading())
    model = VisualModel.load(settings, files, store)
    pipe.send(Ready(str(model.engine.kernels)))
    shift = _Shift(Stage.VISUAL, pipe, model.embed_query)
    # A frame can take many seconds on a CPU, so queries and the budget get their say between its layers.
    shift.work(store, VisualIndexer(store, model, between_layers=shift.await_permit))


class _ShiftOver(BaseException):
    """No `Exception`, since it must pass through a frame's indexing without counting against the frame."""


class _Shift:
    """Lasts until the worker has neither indexed nor answered for its idle time, or the daemon has died."""

    def __init__(
        self, stage: Stage, pipe: Connection, answer: Callable[[Query], QueryVector] | None = None
    ) -> None:
        self._stage = stage
        self._pipe = pipe
        self._answer = answer
        self._permitted = False
        self._last_busy = time.monotonic()

    def work(self, store: Store, indexer: Indexer[Any]) -> None:
        consumer = Consumer(store, indexer, Backlog(self._stage))
        with suppress(_ShiftOver):
            while True:
                self._await_permit()
                if consumer.index_next():
                    self._last_busy = time.monotonic()
                else:
                    self._wait()

    def await_permit(self) -> None:
        """For the middle of a frame."""
        self._last_busy = time.monotonic()
        self._await_permit()

    def _await_permit(self) -> None:
        self._listen(0)
        while not self._permitted:
            self._wait()

    def _wait(self) -> None:
        self._listen(_POLL_SECONDS)
        if time.monotonic() - self._last_busy > IDLE_SECONDS[self._stage]:
            raise _ShiftOver

    def _listen(self, seconds: float) -> None:
        try:
            while self._pipe.poll(seconds):
                message, seconds = self._pipe.recv(), 0
                if isinstance(message, Permit):
                    self._permitted = message.granted
                else:
                    self._pipe.send(self._reply_to(message))
                    self._last_busy = time.monotonic()
        except (EOFError, OSError):
            raise _ShiftOver from None

    def _reply_to(self, query: Query) -> QueryVector | Refused:
        assert self._answer
        try:
            return self._answer(query)
        except Exception as error:
            return Refused(report(error))
