"""What every source gives, and what becomes of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from PIL import Image

from recall.errors import RecallError, describe
from recall.scene import Caption, Line, Window
from recall.store.frames import Origin

type OnProgress = Callable[[int, int], None]  # how much is done, and how much there is


@dataclass(frozen=True)
class Picture:
    image: Image.Image  # upright RGB
    lossy_file: bytes | None = None  # which decodes straight to that, and is kept in place of a patch


@dataclass(frozen=True)
class Entry:
    """A frame to be."""

    start: datetime
    origin: Origin
    load: Callable[[], Picture] | None  # None if only its text is left
    end: datetime | None = None  # without one, a monitor's frame lasts until its next, if that comes soon
    monitor: str | None = None
    windows: Sequence[Window] = ()
    captions: Sequence[Caption] = ()  # of windows whose places are not known, the main one first
    text: str = ""  # as another product read it
    lines: Sequence[Line] | None = None  # as Recall read them


@dataclass
class ImportReport:
    added: int = 0
    already_there: int = 0
    excluded: int = 0
    other_files: int = 0
    skipped: list[str] = field(default_factory=list)  # a sentence for each thing that failed
    is_cut_short: bool = False  # by the storage limit

    def skip(self, sentence: str) -> None:
        if sentence not in self.skipped[-1:]:  # as it is for each frame of a broken video
            self.skipped.append(sentence)

    @contextmanager
    def skipping_failure(self) -> Iterator[None]:
        try:
            yield
        except (RecallError, OSError) as error:
            self.skip(describe(error))
