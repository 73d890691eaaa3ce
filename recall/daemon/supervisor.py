"""Keeps one stage's worker running whenever there is something for it to do."""

import multiprocessing
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection

import humanize
import psutil

from recall.daemon.budget import Budget
from recall.daemon.log import report
from recall.daemon.protocol import LOADING, Download
from recall.daemon.worker import Assignment, Failed, Loading, Permit, Ready, Refused, run_worker
from recall.errors import RecallError
from recall.indexing.visual import Query, QueryVector
from recall.settings import VisualSettings
from recall.store import Store
from recall.store.jobs import Backlog, Stage

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 5.0, 300.0
_QUEUE_POLL_SECONDS = 0.5
_PIPE_POLL_SECONDS = 0.1
_HEALTHY_SECONDS = 1800  # a failure after this long is a new one, and not a repeat
_EXIT_SECONDS = 30
_GRACE_SECONDS = 2
_STOPPED = "The visual worker was stopped."


class _WorkerFailed(Exception):
    pass


class Supervisor:
    def __init__(self, assignment: Assignment, budget: Budget) -> None:
        self.assignment = assignment
        self._budget = budget
        self.problem: str | None = None
        self.download: Download | None = None
        self.engine: str | None = None
        self._memory_limit = (
            assignment.settings.memory_limit_bytes
            if isinstance(assignment.settings, VisualSettings)
            else None
        )
        self._queries: deque[tuple[Query, Future[QueryVector]]] = deque()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name=assignment.stage)
        self._thread.start()

    def ask(self, query: Query) -> Future[QueryVector]:
        """The query's vector, made ahead of any indexing."""
        answer: Future[QueryVector] = Future()
        self._queries.append((query, answer))
        if not self._thread.is_alive():
            self._refuse_queries(_STOPPED)
        return answer

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._refuse_queries(_STOPPED)

    def _supervise(self) -> None:
        # The visual worker always runs once, to fetch its model and queue the frames that lack its vectors.
        must_run = self.assignment.stage == Stage.VISUAL
        delay = FIRST_RETRY_SECONDS
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                if must_run or self._await_work():
                    self._run_worker()
                must_run, delay, self.problem = False, FIRST_RETRY_SECONDS, None
            except Exception as error:
                # A worker logs its own failure.
                self.problem = str(error) if isinstance(error, _WorkerFailed) else report(error)
                if time.monotonic() - began > _HEALTHY_SECONDS:
                    delay = FIRST_RETRY_SECONDS
                retry_at = time.monotonic() + delay
                while time.monotonic() < retry_at and not self._stopping.wait(_QUEUE_POLL_SECONDS):
                    self._refuse_queries(self.problem)
                delay = min(2 * delay, LONGEST_RETRY_SECONDS)

    def _await_work(self) -> bool:
        stage = self.assignment.stage
        with Store(self.assignment.store_file, self.assignment.key) as store:
            while not self._queries and not (
                self._budget.allows(stage) and store.jobs.any_waiting(Backlog(stage))
            ):
                if self._stopping.wait(_QUEUE_POLL_SECONDS):
                    return False
        return True

    def _run_worker(self) -> None:
        """Returns when the worker has gone idle or been stopped, and raises if it failed."""
        context = multiprocessing.get_context("spawn")
        pipe, workers_end = context.Pipe()
        reasons = bool(self._queries), self._budget.allows(self.assignment.stage)
        process = context.Process(target=run_worker, args=(self.assignment, workers_end, *reasons))
        process.start()
        workers_end.close()
        try:
            with pipe, suppress(EOFError, ConnectionError):
                self._converse(pipe, psutil.Process(process.pid))
            if not self._stopping.is_set():
                process.join(_EXIT_SECONDS)
        except _WorkerFailed:
            process.join(_GRACE_SECONDS)  # it is already on its way out
            raise
        finally:
            process.terminate()
            process.join(_GRACE_SECONDS)
            process.kill()
            process.join()
            self.download = self.engine = None
        if process.exitcode and not self._stopping.is_set():
            raise RecallError(f"The {self.assignment.stage} worker died (exit status {process.exitcode}).")

    def _converse(self, pipe: Connection, worker: psutil.Process) -> None:
        """A query stays queued until it is answered, so one that meets an exiting worker goes to the next."""
        is_ready = can_ask = permitted = False
        charged = 0.0
        while not self._stopping.is_set():
            with suppress(psutil.NoSuchProcess):
                self._enforce_memory_limit(worker)
                used = sum(worker.cpu_times()[:2])
                self._budget.charge(self.assignment.stage, used - charged)
                charged = used
            if is_ready and permitted != self._budget.allows(self.assignment.stage):
                pipe.send(Permit(permitted := not permitted))
            if can_ask and self._queries:
                pipe.send(self._queries[0][0])
                can_ask = False
            if not pipe.poll(_PIPE_POLL_SECONDS):
                continue
            match message := pipe.recv():
                case Download():
                    self.download, self.problem = message if message.done < message.total else None, None
                case Loading():
                    self.engine = LOADING
                case Ready(engine):
                    is_ready = can_ask = True
                    self.engine, self.problem = engine, None
                case Failed(reason):
                    raise _WorkerFailed(reason)
                case Refused(reason):
                    self._queries.popleft()[1].set_exception(RecallError(reason))
                    can_ask = True
                case QueryVector():
                    self._queries.popleft()[1].set_result(message)
                    can_ask = True

    def _enforce_memory_limit(self, worker: psutil.Process) -> None:
        """The engine's estimate should keep it within the limit. This holds when the estimate is wrong."""
        if self._memory_limit and worker.memory_info().rss > self._memory_limit:
            worker.kill()
            limit = humanize.naturalsize(self._memory_limit)
            raise RecallError(f"The visual worker outgrew its memory limit of {limit}, and was stopped.")

    def _refuse_queries(self, reason: str) -> None:
        with suppress(IndexError):
            while True:
                self._queries.popleft()[1].set_exception(RecallError(reason))
