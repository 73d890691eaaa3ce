"""What is on a screen: boxes, windows and lines of text."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

MAX_CAPTION_CHARACTERS = 1000


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and columns, for indexing an array."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def moved(self, right: int, down: int) -> Box:
        return Box(self.left + right, self.top + down, self.width, self.height)

    def grown(self, margin: int) -> Box:
        return Box(self.left - margin, self.top - margin, self.width + 2 * margin, self.height + 2 * margin)

    def joined(self, other: Box) -> Box:
        left, top = min(self.left, other.left), min(self.top, other.top)
        return Box(left, top, max(self.right, other.right) - left, max(self.bottom, other.bottom) - top)

    def overlaps(self, other: Box) -> bool:
        shared = other.within(self)
        return shared.width > 0 and shared.height > 0

    def contains(self, other: Box) -> bool:
        return other.within(self)[2:] == other[2:]

    def holds_centre_of(self, other: Box) -> bool:
        x, y = other.left + other.width // 2, other.top + other.height // 2
        return self.left <= x < self.right and self.top <= y < self.bottom

    def within(self, outer: Box) -> Box:
        """The part inside `outer`, measured from its corner. It may be empty."""
        left, right = (min(max(x - outer.left, 0), outer.width) for x in (self.left, self.right))
        top, bottom = (min(max(y - outer.top, 0), outer.height) for y in (self.top, self.bottom))
        return Box(left, top, right - left, bottom - top)


class Caption(NamedTuple):
    app: str
    title: str

    @classmethod
    def of(cls, app: str, title: str) -> Caption:
        """From whatever a program calls itself and its window."""
        return cls(*(text[:MAX_CAPTION_CHARACTERS].replace("\0", " ") for text in (app, title)))


@dataclass(frozen=True)
class Window:
    caption: Caption
    box: Box
    focused: bool = False


class Kind(Enum):
    MAIN = auto()
    DIALOG = auto()
    POPUP = auto()  # a menu or tooltip
    PANEL = auto()  # a task bar, which shows other windows' titles
    MISSED = auto()  # it came and went before anything could be learnt of it


@dataclass(frozen=True)
class LiveWindow:
    """A window as the desktop lists it now, with what it takes to hide it."""

    window: Window
    handle: Hashable  # the same for as long as it lives
    program: Hashable  # shared with its menus and dialogs
    extent: Box  # all that it may draw on, frame and shadow included
    opaque: Box | None = None  # where nothing behind it can show
    kind: Kind = Kind.MAIN
    aliases: tuple[str, ...] = ()  # other names of its app

    @classmethod
    def missed(cls) -> LiveWindow:
        return cls(Window(Caption("", ""), Box(0, 0, 0, 0)), None, None, Box(0, 0, 0, 0), kind=Kind.MISSED)

    @property
    def names(self) -> tuple[str, ...]:
        return self.window.caption.app, *self.aliases


@dataclass(frozen=True)
class Line:
    """Text that was read from the pixels in `box`, or, with no box, a title or what another product read."""

    text: str
    box: Box | None
    caption: Caption | None = None

    @property
    def is_title(self) -> bool:
        return not self.box and bool(self.caption and self.caption.title == self.text)


def visible_on(monitor: Box, windows: Sequence[Window]) -> list[Window]:
    """Of windows listed front to back, those that show on this monitor, in its coordinates."""
    import numpy as np  # the search command needs this module, and starts sooner without

    clipped = [replace(window, box=window.box.within(monitor)) for window in windows]
    # The windows' edges cut the monitor into cells, each wholly in or out of any window.
    xs = sorted({x for window in clipped for x in (window.box.left, window.box.right)})
    ys = sorted({y for window in clipped for y in (window.box.top, window.box.bottom)})
    covered = np.zeros((len(ys), len(xs)), bool)
    visible = []
    for window in clipped:
        box = window.box
        cells = covered[ys.index(box.top) : ys.index(box.bottom), xs.index(box.left) : xs.index(box.right)]
        if not cells.all():
            visible.append(window)
        cells[:] = True
    return visible


def main_window(windows: Sequence[Window]) -> Window | None:
    """The one that names a frame: the focused window, or else the largest."""
    return max(
        windows, key=lambda window: (window.focused, window.box.width * window.box.height), default=None
    )
