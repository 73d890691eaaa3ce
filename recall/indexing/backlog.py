"""Takes frames from the queue and through an indexer."""

import time
from collections.abc import Callable
from typing import Protocol, TypeVar

from PIL import Image

from recall.errors import describe
from recall.store import Store
from recall.store.frames import Frame
from recall.store.jobs import Backlog

Result = TypeVar("Result")
OnProgress = Callable[[int, int], None]  # done, in all

_POLL_SECONDS = 0.25


class Indexer(Protocol[Result]):
    def compute(self, frame: Frame, picture: Image.Image) -> Result:
        """The slow part, which runs outside any transaction."""

    def save(self, frame: Frame, result: Result) -> None: ...


def index_next(store: Store, indexer: Indexer[Result], backlog: Backlog) -> bool:
    """Indexes one frame, or records why that failed. False when there was none to take."""
    frame_id = store.jobs.take(backlog)
    if frame_id is None:
        return False
    try:
        frame = store.frames.get(frame_id)
        result = indexer.compute(frame, store.pictures.get(frame_id))
    except Exception as error:
        store.jobs.fail(backlog.stage, frame_id, describe(error))
        return True
    with store.transaction():
        if store.jobs.finish(backlog.stage, frame_id):
            indexer.save(frame, result)
    return True


def work_off(store: Store, backlog: Backlog, step: Callable[[], bool], on_progress: OnProgress) -> None:
    """Repeats `step` until the backlog is empty, waiting whenever it leaves the work to another process."""
    total = store.jobs.count_waiting(backlog)
    while waiting := store.jobs.count_waiting(backlog):
        on_progress(total - waiting, total)
        if not step():
            time.sleep(_POLL_SECONDS)
    if total:
        on_progress(total, total)
