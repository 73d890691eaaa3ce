"""The text stage: a frame's lines, each with the window that shows it, and the windows' titles."""

from contextlib import suppress

from recall.errors import RecallError
from recall.filters import Filter
from recall.indexing.redaction import Redaction, Redactor
from recall.ocr.models import Script, load_model
from recall.scene import Box, Line
from recall.store import Store
from recall.store.frames import Frame
from recall.store.jobs import Backlog, Stage

_TYPING_MS = 30_000


class TextIndexer:
    def __init__(self, store: Store, script: Script) -> None:
        from recall.ocr.reader import Reader

        self._store = store
        self._script = script
        self._reader = Reader(load_model(script))
        self._redactor = Redactor(store)
        self._is_fresh = True

    def compute(self, frame: Frame) -> Redaction:
        if self._is_fresh and frame.previous_id and self._store.words.script_of(frame) == self._script:
            self._learn_from(frame.previous_id)
        self._is_fresh = False
        windows, picture = self._store.frames.windows(frame.id), self._store.pictures.get(frame.id)
        titles = [
            Line(window.caption.title, None, window.caption) for window in windows if window.caption.title
        ]
        lines = titles + self._reader.read(picture, windows)
        return self._redactor.plan(frame, lines, windows, Box(0, 0, *picture.size))

    def save(self, frame: Frame, redaction: Redaction) -> None:
        self._redactor.apply(frame, redaction)
        self._store.words.put(self._store.frames.get(frame.id), redaction.lines, self._script)
        self._store.jobs.add(Stage.MEANING, frame.id)

    def _learn_from(self, frame_id: int) -> None:
        """Without this, the first word typed after a break would wait for the whole screen to be read."""
        store = self._store
        with suppress(RecallError), store.snapshot():  # its picture may have been let go
            if not store.jobs.is_pending(Stage.TEXT, frame_id):
                lines = store.words.on_frame(store.frames.get(frame_id))
                self._reader.learn(store.pictures.get(frame_id), store.frames.windows(frame_id), lines)


def reading_before_showing(store: Store, frame: Frame) -> Backlog:
    """What must be read first: the frame, and those around it, which may complete a half-typed secret."""
    around = Filter(frame.start_ms - _TYPING_MS, frame.end_ms + _TYPING_MS)
    ids = [frame.id, *(one.id for one in store.frames.of_run(frame.run_id, around))]
    return Backlog(Stage.TEXT, max(ids), run_id=frame.run_id, first_frame=min(ids))


def require_read(store: Store, frame: Frame) -> None:
    if store.jobs.is_pending(Stage.TEXT, frame.id):
        raise RecallError(f"Frame {frame.id} could not be checked for secrets; `recall status` says why.")
