"""A child process that works off one stage's queue, or answers searches or the page, and exits when idle."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import psutil

from recall.daemon.log import report
from recall.daemon.protocol import Download
from recall.daemon.shift import Failed, Loading, Ready, Shift
from recall.home import Home
from recall.indexing.backlog import Consumer, Indexer
from recall.indexing.meaning import MeaningIndexer, adopt_encoders
from recall.indexing.text import TextIndexer
from recall.indexing.visual import VisualIndexer, VisualModel, adopt, fetch_model
from recall.search.messages import Answer, Request
from recall.search.query_embedder import embed_query
from recall.settings import MeaningSettings, TextSettings, VisualSettings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.keys import Key

SEARCH, VIEWING = "search", "viewing"
IDLE_SECONDS = {Stage.TEXT: 120, Stage.MEANING: 120, Stage.VISUAL: 600, SEARCH: 300, VIEWING: 300}
_NICENESS = 19
_OBJECTS_OF_A_SEARCH = 100_000

type View = Callable[[Store], object]  # a question to the viewing worker


@dataclass(frozen=True)
class Assignment:
    role: str  # a stage, or SEARCH or VIEWING
    home: Home
    key: Key
    settings: TextSettings | MeaningSettings | VisualSettings | None = None  # of a stage
    weights_stamp: object = None  # changes when a model folder's weights do, which calls for a new worker

    @property
    def stage(self) -> Stage | None:
        return self.role if isinstance(self.role, Stage) else None

    def open_store(self) -> Store:
        return Store(self.home.store_file, self.key)


def run_worker(assignment: Assignment, pipe: Connection, has_query: bool, may_index: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the supervisor decides when to stop
    signal.signal(signal.SIGTERM, _unwind_quietly)
    if assignment.stage:
        psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", _NICENESS))  # the first is Windows' form
    try:
        with assignment.open_store() as store:
            match settings := assignment.settings:
                case TextSettings():
                    _index(store, Stage.TEXT, TextIndexer(store, settings.script), pipe)
                case MeaningSettings():
                    files = adopt_encoders(store, settings, lambda *_: None, report)
                    if store.jobs.any_ready(Backlog(Stage.MEANING)):
                        _index(store, Stage.MEANING, MeaningIndexer(store, files, settings), pipe)
                case VisualSettings():
                    _work_on_looks(store, settings, pipe, has_query, may_index)
                case None if assignment.role == SEARCH:
                    _answer_searches(store, assignment.home.settings_file, pipe)
                case None:
                    _answer_views(store, pipe)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        with suppress(OSError):
            pipe.send(Failed(report(error)))
        sys.exit(1)


def _unwind_quietly(*_: object) -> NoReturn:
    """A stop can land anywhere, even in an import or an exit, so what it breaks is no fault to log."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager sends one, and so does the supervisor
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    raise KeyboardInterrupt  # the hub client cleans up after this alone


def _index(store: Store, stage: Stage, indexer: Indexer[Any], pipe: Connection) -> None:
    pipe.send(Ready())
    Shift(pipe, IDLE_SECONDS[stage]).work(Consumer(store, indexer, Backlog(stage)).index_next)


def _work_on_looks(
    store: Store, settings: VisualSettings, pipe: Connection, has_query: bool, may_index: bool
) -> None:
    adopt(store, files := fetch_model(settings, lambda done, total: pipe.send(Download(done, total))))
    if not has_query and not (may_index and store.jobs.any_ready(Backlog(Stage.VISUAL))):
        return
    pipe.send(Loading())
    model = VisualModel.load(settings, files, store.path.parent)
    pipe.send(Ready(str(model.engine.kernels)))
    shift = Shift(pipe, IDLE_SECONDS[Stage.VISUAL], partial(embed_query, model))
    # A frame can take many seconds on a CPU, so queries and the budget get their say between its layers.
    indexer = VisualIndexer(store, model, between_layers=shift.await_permit)
    shift.work(Consumer(store, indexer, Backlog(Stage.VISUAL)).index_next)


def _answer_searches(store: Store, settings_file: Path, pipe: Connection) -> None:
    from recall.search.searcher import Searcher

    searcher = Searcher(settings_file)
    gc.set_threshold(_OBJECTS_OF_A_SEARCH)  # they are freed at its end, so collecting meanwhile is in vain

    def answer(request: Request) -> Answer:
        # All that can come during a search is its withdrawal, or the daemon's death.
        with store.interruptible(pipe.poll):
            return searcher.search(store, request)

    pipe.send(Ready())
    Shift(pipe, IDLE_SECONDS[SEARCH], answer, budgeted=False).work(partial(searcher.warm_up, store))


def _answer_views(store: Store, pipe: Connection) -> None:
    def answer(view: View) -> object:
        with store.explaining_errors():
            return view(store)

    pipe.send(Ready())
    Shift(pipe, IDLE_SECONDS[VIEWING], answer).work()
