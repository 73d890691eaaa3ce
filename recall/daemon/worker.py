"""A child process that holds one model, works off its stage's queue, and exits when idle."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from recall.daemon.log import report
from recall.daemon.protocol import Download
from recall.indexing.backlog import Consumer, Indexer
from recall.indexing.text import TextIndexer
from recall.indexing.visual import VisualIndexer, VisualModel, fetch_model, maker_of
from recall.settings import VisualSettings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.keys import Key

IDLE_SECONDS = {Stage.TEXT: 120, Stage.VISUAL: 600}
_POLL_SECONDS = 0.2
_NICENESS = 10


@dataclass(frozen=True)
class Assignment:
    stage: Stage
    store_file: Path
    key: Key
    visual: VisualSettings | None = None
    weights_stamp: object = None  # changes when a model folder's weights do, which calls for a new worker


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


def run_worker(assignment: Assignment, pipe: Connection, has_query: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the supervisor decides when to stop
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # the hub client cleans up after this alone
    if sys.platform != "win32":
        os.nice(_NICENESS)
    try:
        with Store(assignment.store_file, assignment.key) as store:
            if assignment.visual:
                _work_on_looks(store, assignment.visual, pipe, has_query)
            else:
                _work_on_text(store, pipe)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        with suppress(OSError):
            pipe.send(Failed(report(error)))
        sys.exit(1)


def _work_on_text(store: Store, pipe: Connection) -> None:
    indexer = TextIndexer(store)
    pipe.send(Ready(None))
    # Nothing is ever sent to this worker, but listening shows when the daemon has died.
    _work(store, indexer, Stage.TEXT, pipe, lambda: bool(_receive(pipe)))


def _work_on_looks(store: Store, settings: VisualSettings, pipe: Connection, has_query: bool) -> None:
    files = fetch_model(settings, lambda done, total: pipe.send(Download(done=done, total=total)))
    store.vectors.adopt(maker_of(files))
    if not has_query and not store.jobs.any_waiting(Backlog(Stage.VISUAL)):
        return
    pipe.send(Loading())
    model = VisualModel.load(settings, files, store)

    def answer_query() -> bool:
        if (query := _receive(pipe)) is None:
            return False
        try:
            pipe.send(model.embed_query(query))
        except Exception as error:
            pipe.send(Refused(report(error)))
        return True

    # A frame can take many seconds on a CPU, so queries are let in between its layers.
    indexer = VisualIndexer(store, model, between_layers=answer_query)
    pipe.send(Ready(str(model.engine.kernels)))
    _work(store, indexer, Stage.VISUAL, pipe, answer_query)


def _work(
    store: Store, indexer: Indexer[Any], stage: Stage, pipe: Connection, serve: Callable[[], bool]
) -> None:
    consumer = Consumer(store, indexer, Backlog(stage))
    last_busy = time.monotonic()
    while time.monotonic() - last_busy < IDLE_SECONDS[stage]:
        if serve() or consumer.index_next():
            last_busy = time.monotonic()
        else:
            pipe.poll(_POLL_SECONDS)


def _receive(pipe: Connection) -> Any:
    try:
        return pipe.recv() if pipe.poll() else None
    except (EOFError, OSError):  # the daemon has died
        sys.exit()
