"""A worker's side of the pipe to its supervisor: what the two say, and when the worker's time is up."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from recall.daemon.log import report
from recall.errors import RecallError

_POLL_SECONDS = 0.25
_ALIVE_EVERY_SECONDS = 5


# A supervisor sends questions, and these.
@dataclass(frozen=True)
class Permit:
    granted: bool  # by the budget


@dataclass(frozen=True)
class Withdrawn:
    """Nobody is waiting for the answer to the last question any more."""


# A worker sends `Download` for progress, and these: one `Answered` or `Refused` for each question.
@dataclass(frozen=True)
class Loading:
    pass


@dataclass(frozen=True)
class Alive:
    pass


@dataclass(frozen=True)
class Ready:
    engine: str | None = None  # how the visual model runs


@dataclass(frozen=True)
class Answered:
    answer: object


@dataclass(frozen=True)
class Refused:
    reason: str


@dataclass(frozen=True)
class Failed:
    reason: str


class _ShiftOver(BaseException):
    """No `Exception`, since it must pass through a frame's indexing without counting against the frame."""


class Shift:
    """Lasts until the worker has neither indexed nor answered for its idle time, or the daemon has died."""

    def __init__(
        self,
        pipe: Connection,
        idle_seconds: float,
        answer: Callable[[Any], object] | None = None,
        budgeted: bool = True,
    ) -> None:
        self._pipe = pipe
        self._idle_seconds = idle_seconds
        self._answer = answer
        self._permitted = not budgeted
        self._last_alive = self._last_busy = time.monotonic()

    def work(self, step: Callable[[], bool] = lambda: False) -> None:
        """Repeats `step` whenever the budget permits. It gives False when it had nothing to do."""
        with suppress(_ShiftOver):
            while True:
                self._await_permit()
                if step():
                    self._last_busy = time.monotonic()
                else:
                    self._wait()

    def await_permit(self) -> None:
        """For the middle of a step."""
        self._last_busy = time.monotonic()
        self._await_permit()

    def _await_permit(self) -> None:
        self._listen(0)
        while not self._permitted:
            self._wait()

    def _wait(self) -> None:
        self._listen(_POLL_SECONDS)
        if time.monotonic() - self._last_busy > self._idle_seconds:
            raise _ShiftOver

    def _listen(self, seconds: float) -> None:
        try:
            if time.monotonic() - self._last_alive > _ALIVE_EVERY_SECONDS:
                self._pipe.send(Alive())
                self._last_alive = time.monotonic()
            while self._pipe.poll(seconds):
                message, seconds = self._pipe.recv(), 0
                if isinstance(message, Permit):
                    self._permitted = message.granted
                elif not isinstance(message, Withdrawn):
                    self._pipe.send(self._reply_to(message))
                    self._last_busy = time.monotonic()
        except EOFError, OSError:
            raise _ShiftOver from None

    def _reply_to(self, question: object) -> Answered | Refused:
        assert self._answer
        try:
            return Answered(self._answer(question))
        except RecallError as error:  # for the asker alone, since it may quote the question
            return Refused(str(error))
        except Exception as error:
            return Refused(report(error))
