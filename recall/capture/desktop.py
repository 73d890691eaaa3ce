"""The interface that each platform fills, and the choice among them."""

import os
import sys
from dataclasses import dataclass
from typing import Protocol

from recall.errors import RecallError
from recall.pictures.cells import Pixels
from recall.scene import Box, Window, visible_on


class NoDesktop(RecallError):
    """Nobody can be working at this machine."""


@dataclass(frozen=True)
class Screen:
    monitor: str
    box: Box
    pixels: Pixels


class Desktop(Protocol):
    """Used from one thread. After any error it is closed, and another is opened."""

    def screens(self) -> list[Screen]: ...

    def windows(self) -> list[Window]:
        """Front to back, with their title bars. Not the wallpaper, the minimised, or other workspaces'."""

    def idle_seconds(self) -> float:
        """Since the last key or mouse event; 0 if that cannot be known."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Shot:
    screen: Screen
    windows: list[Window]


def open_desktop() -> Desktop:
    if sys.platform != "linux":
        raise RecallError("Recording works only on Linux with X11; importing and searching work here.")
    # XWayland sets DISPLAY too, but shows other programs as black.
    if os.environ.get("WAYLAND_DISPLAY"):
        raise RecallError("This is a Wayland desktop, and recording works only on X11.")
    if not os.environ.get("DISPLAY"):
        raise NoDesktop(
            "There is no display to record: DISPLAY is not set, so stop Recall and start it from a desktop."
        )

    from recall.capture.x11 import X11Desktop

    return X11Desktop(os.environ["DISPLAY"])


def take_shots(desktop: Desktop) -> list[Shot]:
    windows = desktop.windows()
    return [Shot(screen, visible_on(screen.box, windows)) for screen in desktop.screens()]
