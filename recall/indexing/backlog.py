"""Takes frames from the queue and through an indexer."""

from typing import Protocol

from recall.errors import RecallError, describe, is_out_of_memory
from recall.store import Store
from recall.store.frames import Frame
from recall.store.jobs import Backlog, Stage

_MAX_FAILED_IN_A_ROW = 5


class Indexer[Result](Protocol):
    def compute(self, frame: Frame) -> Result:
        """The slow part, which runs outside any transaction."""

    def save(self, frame: Frame, result: Result) -> None: ...


class Consumer[Result]:
    def __init__(self, store: Store, indexer: Indexer[Result], backlog: Backlog) -> None:
        self._store = store
        self._indexer = indexer
        self._backlog = backlog
        self._failed_in_a_row: set[int] = set()

    def index_next(self) -> bool:
        """Indexes one frame, or records why that failed. False when there was none to take.

        Raises when memory runs out or frame after frame fails, since then the fault is not the frames'.
        """
        store, stage = self._store, self._backlog.stage
        store.require_undamaged()
        frame_id = store.jobs.take(self._backlog)
        if frame_id is None:
            return False
        try:
            with store.explaining_errors():
                frame = store.frames.get(frame_id)
                result = self._indexer.compute(frame)
        except Exception as error:
            if is_out_of_memory(error):
                store.jobs.release(stage, frame_id)
                raise RecallError(f"The {stage} stage ran out of memory.") from error
            if not store.jobs.is_mine(stage, frame_id):  # it was forgotten meanwhile
                return True
            store.jobs.fail(stage, frame_id, describe(error))
            self._failed_in_a_row.add(frame_id)
            if len(self._failed_in_a_row) >= _MAX_FAILED_IN_A_ROW:
                raise RecallError(
                    f"The {stage} stage fails on frame after frame: {describe(error)}"
                ) from error
            return True
        except BaseException:  # an interruption, which is no fault of the frame's
            store.jobs.release(stage, frame_id)
            raise
        self._failed_in_a_row.clear()
        with store.transaction():
            if store.jobs.is_mine(stage, frame_id):
                store.jobs.finish(stage, frame_id)
                self._indexer.save(frame, result)
        return True


def set_aside_problem(store: Store, stage: Stage) -> str | None:
    count, reason = store.jobs.set_aside(stage)
    if not count:
        return None
    frames = "1 frame" if count == 1 else f"{count:,} frames"
    return f"The {stage} stage failed on {frames} ({reason.rstrip('.')}); `recall index` tries again."
