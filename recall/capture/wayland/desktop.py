"""Puts a Wayland desktop together from its compositor and a source of pixels."""

import io
import os
import shutil
import subprocess
import time
from pathlib import Path

from PIL import Image

from recall.capture.desktop import Desktop, Screen
from recall.capture.session import LockerWatch, Session
from recall.capture.wayland.compositor import Compositor, Monitor
from recall.capture.wayland.gnome import Gnome
from recall.capture.wayland.hyprland import Hyprland
from recall.capture.wayland.idle import IdleWatch
from recall.capture.wayland.kwin import KWin
from recall.capture.wayland.portal import ScreenCast
from recall.capture.wayland.sway import Sway
from recall.errors import RecallError
from recall.pictures.cells import to_pixels
from recall.scene import LiveWindow

_GRIM_SECONDS = 10


class WaylandDesktop(Desktop):
    def __init__(self, state_folder: Path) -> None:
        self._session, self._lockers = Session(), LockerWatch()
        self._compositor = _find_compositor(self._session)
        self._idle = IdleWatch(self._session)
        self._uses_grim = self._compositor.has_screencopy and shutil.which("grim")
        self._cast = ScreenCast(state_folder / "screencast.token")

    def screens(self) -> list[Screen]:
        monitors = self._compositor.monitors()
        return list(map(_grim, monitors)) if self._uses_grim else self._cast.screens(monitors)

    def notes(self) -> list[str]:
        return self._cast.notes

    def windows(self) -> list[LiveWindow]:
        return self._compositor.windows()

    def await_windows(self, seconds: float) -> None:
        time.sleep(seconds)

    def is_locked(self) -> bool:
        is_locked = self._session.is_locked() or self._lockers.is_locked()
        return is_locked or self._compositor.shows_overview()

    def idle_seconds(self) -> float:
        return self._idle.seconds()

    def close(self) -> None:
        for part in (self._cast, self._idle, self._compositor, self._session):
            part.close()


def _find_compositor(session: Session) -> Compositor:
    if socket := os.environ.get("SWAYSOCK"):
        return Sway(socket)
    if signature := os.environ.get("HYPRLAND_INSTANCE_SIGNATURE"):
        return Hyprland(signature)
    desktops = os.environ.get("XDG_CURRENT_DESKTOP", "").upper().split(":")
    return Gnome(session) if "GNOME" in desktops else KWin() if "KDE" in desktops else Compositor()


def _grim(monitor: Monitor) -> Screen:
    command = ["grim", "-t", "ppm", "-o", monitor.name, "-s", str(monitor.scale), "-"]
    try:
        done = subprocess.run(command, capture_output=True, check=True, timeout=_GRIM_SECONDS)
    except subprocess.SubprocessError:
        raise RecallError(f"grim could not capture the monitor {monitor.name}.") from None
    return Screen(monitor.name, monitor.box, to_pixels(Image.open(io.BytesIO(done.stdout), formats=["PPM"])))
