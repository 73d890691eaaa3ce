"""Keeps one worker running whenever there is something for it to do."""

import multiprocessing
import os
import threading
import time
from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import humanize
import psutil

from recall.daemon.budget import Budget
from recall.daemon.log import report
from recall.daemon.protocol import LOADING, Download
from recall.daemon.shift import Answered, Failed, Loading, Permit, Ready, Refused, Withdrawn
from recall.daemon.worker import VIEWING, Assignment, run_worker
from recall.errors import RecallError
from recall.settings import VisualSettings
from recall.store.jobs import Backlog, Stage

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 5.0, 300.0
HUNG_SECONDS = 600  # a frame takes seconds, but a busy machine leaves a worker a hundredth of a core
_QUEUE_POLL_SECONDS = 0.5  # for words; nobody waits on the other stages
_SLOW_POLL_SECONDS = 2.0
_PIPE_POLL_SECONDS = 0.1
_HEALTHY_SECONDS = 1800  # a failure after this long is a new one, and not a repeat
_EXIT_SECONDS = 30
_GRACE_SECONDS = 2
_STOPPED = "The worker was stopped."


class _WorkerFailed(Exception):
    pass


class Supervisor:
    def __init__(self, assignment: Assignment, budget: Budget) -> None:
        self.assignment = assignment
        self.problem: str | None = None
        self.download: Download | None = None
        self.engine: str | None = None
        self._budget = budget
        settings = assignment.settings
        self._memory_limit = settings.memory_limit_bytes if isinstance(settings, VisualSettings) else None
        self._questions: deque[tuple[object, Future[Any]]] = deque()
        self._bell, self._bell_push = multiprocessing.Pipe(duplex=False)
        self._stopping, self._retiring = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._supervise, name=assignment.role)
        self._thread.start()

    def ask(self, question: object) -> Future[Any]:
        """It is answered ahead of any indexing. Cancelling the future withdraws it."""
        answer: Future[Any] = Future()
        self._questions.append((question, answer))
        self._bell_push.send(None)
        if not self._thread.is_alive():
            self._refuse_questions(_STOPPED)
        return answer

    def replace_worker(self) -> None:
        """Ends the present one, which is the sure way to empty its caches. Its question goes to the next."""
        self._retiring.set()
        self._bell_push.send(None)

    def stop(self) -> None:
        self._stopping.set()
        self._bell_push.send(None)
        self._thread.join()
        self._refuse_questions(_STOPPED)

    def _supervise(self) -> None:
        # These always run once, to fetch their model and queue the frames that lack its vectors.
        must_run = self.assignment.stage in (Stage.MEANING, Stage.VISUAL)
        delay = FIRST_RETRY_SECONDS
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                if must_run or self._await_work():
                    self._run_worker()
                    must_run = must_run and self._retiring.is_set()
                delay, self.problem = FIRST_RETRY_SECONDS, None
            except Exception as error:
                # A worker logs its own failure.
                self.problem = str(error) if isinstance(error, _WorkerFailed) else report(error)
                if time.monotonic() - began > _HEALTHY_SECONDS:
                    delay = FIRST_RETRY_SECONDS
                retry_at = time.monotonic() + delay
                while time.monotonic() < retry_at and not self._stopping.is_set():
                    self._refuse_questions(self.problem)
                    self._sleep(_SLOW_POLL_SECONDS)
                delay = min(2 * delay, LONGEST_RETRY_SECONDS)

    def _await_work(self) -> bool:
        if not (stage := self.assignment.stage):
            while not self._questions and not self._stopping.is_set():
                self._sleep(None)
            return not self._stopping.is_set()
        with self.assignment.open_store() as store:
            while not self._stopping.is_set():
                if self._questions or (self._may_index() and store.jobs.any_ready(Backlog(stage))):
                    return True
                self._sleep(_QUEUE_POLL_SECONDS if stage == Stage.TEXT else _SLOW_POLL_SECONDS)
        return False

    def _is_dismissed(self) -> bool:
        return self._stopping.is_set() or self._retiring.is_set()

    def _may_index(self) -> bool:
        return bool(self.assignment.stage and self._budget.allows(self.assignment.stage))

    def _sleep(self, seconds: float | None, *pipes: Connection) -> None:
        """A question, or something on these pipes, cuts it short."""
        if self._bell in wait([self._bell, *pipes], seconds):
            self._bell.recv()

    def _run_worker(self) -> None:
        """Returns when the worker has gone idle or been stopped, and raises if it failed."""
        self._retiring.clear()
        # Or torch's threads spin while they wait for one another, which on a busy machine doubles their cost.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        context = multiprocessing.get_context("spawn")
        pipe, workers_end = context.Pipe()
        reasons = bool(self._questions), self._may_index()
        process = context.Process(target=run_worker, args=(self.assignment, workers_end, *reasons))
        process.start()
        workers_end.close()
        try:
            with pipe, suppress(EOFError, ConnectionError):
                self._converse(pipe, psutil.Process(process.pid))
            if not self._is_dismissed():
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
        if process.exitcode and not self._is_dismissed():
            raise RecallError(f"The {self.assignment.role} worker died (exit status {process.exitcode}).")

    def _converse(self, pipe: Connection, worker: psutil.Process) -> None:
        """A question is queued until answered, so one that meets an exiting worker goes to the next."""
        is_ready = is_answering = is_withdrawn = permitted = False
        charged, last_heard = 0.0, time.monotonic()
        while not self._is_dismissed():
            charged = self._account_for(worker, charged)
            if is_ready and permitted != self._may_index():
                pipe.send(Permit(permitted := not permitted))
            while not is_answering and self._questions and self._questions[0][1].cancelled():
                self._questions.popleft()
            if is_ready and not is_answering and self._questions:
                pipe.send(self._questions[0][0])
                is_answering, is_withdrawn = True, False
            elif is_answering and not is_withdrawn and self._questions[0][1].cancelled():
                pipe.send(Withdrawn())
                is_withdrawn = True
            self._sleep(_PIPE_POLL_SECONDS, pipe)
            if message := pipe.recv() if pipe.poll() else None:
                last_heard = time.monotonic()
            # Forgetting, which the viewing worker does, has no bound.
            elif (
                is_ready and self.assignment.role != VIEWING and time.monotonic() - last_heard > HUNG_SECONDS
            ):
                worker.kill()
                raise RecallError(f"The {self.assignment.role} worker hung, and was replaced.")
            match message:
                case Download():
                    self.download, self.problem = message if message.done < message.total else None, None
                case Loading():
                    self.engine = LOADING
                case Ready(engine):
                    is_ready, self.engine, self.problem = True, engine, None
                case Failed(reason):
                    raise _WorkerFailed(reason)
                case Answered() | Refused():
                    self._settle_first_question(message)
                    is_answering = False

    def _account_for(self, worker: psutil.Process, charged: float) -> float:
        """Charges the CPU time that it has used beyond that, and gives the new total."""
        with suppress(psutil.NoSuchProcess):
            if stage := self.assignment.stage:
                self._enforce_memory_limit(worker)
                self._budget.charge(stage, (used := sum(worker.cpu_times()[:2])) - charged)
                return used
        return charged

    def _enforce_memory_limit(self, worker: psutil.Process) -> None:
        """The engine's estimate should keep it within the limit. This holds when the estimate is wrong."""
        if self._memory_limit and worker.memory_info().rss > self._memory_limit:
            worker.kill()
            limit = humanize.naturalsize(self._memory_limit)
            raise RecallError(f"The visual worker outgrew its memory limit of {limit}, and was stopped.")

    def _refuse_questions(self, reason: str) -> None:
        with suppress(IndexError):
            while True:
                self._settle_first_question(Refused(reason))

    def _settle_first_question(self, reply: Answered | Refused) -> None:
        _, future = self._questions.popleft()
        with suppress(InvalidStateError):  # it was withdrawn
            if isinstance(reply, Answered):
                future.set_result(reply.answer)
            else:
                future.set_exception(RecallError(reply.reason))
