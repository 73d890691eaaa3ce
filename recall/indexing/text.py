"""The text stage: a frame's lines, each with the window that shows it, and the windows' titles."""

from contextlib import suppress

from recall.errors import RecallError
from recall.ocr.models import Script, load_model
from recall.scene import Line
from recall.store import Store
from recall.store.frames import Frame
from recall.store.jobs import Stage


class TextIndexer:
    def __init__(self, store: Store, script: Script) -> None:
        from recall.ocr.reader import Reader

        self._store = store
        self._script = script
        self._reader = Reader(load_model(script))
        self._is_fresh = True

    def compute(self, frame: Frame) -> list[Line]:
        if self._is_fresh and frame.previous_id and self._store.words.script_of(frame) == self._script:
            self._learn_from(frame.previous_id)
        self._is_fresh = False
        windows = self._store.frames.windows(frame.id)
        titles = [
            Line(window.caption.title, None, window.caption) for window in windows if window.caption.title
        ]
        return titles + self._reader.read(self._store.pictures.get(frame.id), windows)

    def save(self, frame: Frame, lines: list[Line]) -> None:
        self._store.words.put(frame, lines, self._script)
        self._store.jobs.add(Stage.MEANING, frame.id)

    def _learn_from(self, frame_id: int) -> None:
        """Without this, the first word typed after a break would wait for the whole screen to be read."""
        store = self._store
        with suppress(RecallError), store.snapshot():  # its picture may have been let go
            if not store.jobs.is_pending(Stage.TEXT, frame_id):
                lines = store.words.on_frame(store.frames.get(frame_id))
                self._reader.learn(store.pictures.get(frame_id), store.frames.windows(frame_id), lines)
