"""The interface that each platform fills, and the choice among them."""

import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from recall.errors import RecallError
from recall.pictures.cells import Pixels
from recall.scene import Box, LiveWindow


class NoDesktop(RecallError):
    """Nobody can be working at this machine."""


class Unready(RecallError):
    """The desktop waits for something, such as a permission, and opening it anew would not help."""


class NoWindowList(Unready):
    """The screen can be captured, but nothing on it could be hidden."""


@dataclass(frozen=True)
class Screen:
    monitor: str
    box: Box  # in the desktop's units, as windows are
    pixels: Pixels

    def place(self, box: Box) -> Box:
        """In this screen's pixels, rounded outwards. It may reach beyond them."""
        down, across = (side / units for side, units in zip(self.pixels.shape, self.box[:1:-1], strict=True))
        box = box.moved(-self.box.left, -self.box.top)
        left, top = math.floor(box.left * across), math.floor(box.top * down)
        return Box(left, top, math.ceil(box.right * across) - left, math.ceil(box.bottom * down) - top)

    @property
    def whole(self) -> Box:
        return Box(0, 0, *self.pixels.shape[::-1])


class Desktop(Protocol):
    """Used from one thread. After any error but `Unready` it is closed, and another is opened."""

    def screens(self) -> list[Screen]: ...

    def windows(self) -> list[LiveWindow]:
        """Front to back, with their title bars. Minimised ones are left out, or have no size."""

    def await_windows(self, seconds: float) -> None:
        """Sleeps that long, or if it can tell, until the windows change."""

    def is_locked(self) -> bool:
        """Or showing a screensaver, or windows in places where they could not be hidden."""

    def idle_seconds(self) -> float:
        """Since the last key or mouse event; 0 if that cannot be known."""

    def notes(self) -> list[str]:
        """On any monitor that it cannot see."""
        return []

    def close(self) -> None: ...


def open_desktop(state_folder: Path) -> Desktop:
    if sys.platform == "darwin":
        from recall.capture.macos import MacDesktop

        return MacDesktop()
    elif sys.platform == "win32":
        from recall.capture.windows import WindowsDesktop

        return WindowsDesktop()
    elif os.environ.get("WAYLAND_DISPLAY"):  # XWayland sets DISPLAY too, but shows only its own windows
        from recall.capture.wayland.desktop import WaylandDesktop

        return WaylandDesktop(state_folder)
    elif os.environ.get("DISPLAY"):
        from recall.capture.x11 import X11Desktop

        return X11Desktop(os.environ["DISPLAY"])
    raise NoDesktop(
        "There is no display to record: DISPLAY is not set, so stop Recall and start it from a desktop."
    )
