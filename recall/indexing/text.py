"""The text stage: a frame's lines, each with the window that shows it, and the windows' titles."""

from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from recall.scene import Caption, Line, Window
from recall.store import Store
from recall.store.frames import Frame


class TextIndexer:
    def __init__(self, store: Store) -> None:
        from recall.ocr.reader import Reader

        self._store = store
        self._reader = Reader()

    def compute(self, frame: Frame, picture: Image.Image) -> list[Line]:
        windows = self._store.frames.windows(frame.id)
        titles = [
            Line(window.caption.title, None, window.caption) for window in windows if window.caption.title
        ]
        return titles + [
            replace(line, caption=_shown_by(line, windows)) for line in self._reader.read(picture)
        ]

    def save(self, frame: Frame, lines: list[Line]) -> None:
        self._store.words.put(frame, lines)


def _shown_by(line: Line, front_to_back: Sequence[Window]) -> Caption | None:
    return next((w.caption for w in front_to_back if line.box and w.box.holds_centre_of(line.box)), None)
