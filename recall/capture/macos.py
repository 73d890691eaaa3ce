"""macOS: Retina pixels through mss, and the rest through Quartz."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import mss.darwin
import Quartz

from recall.capture.desktop import Desktop, Screen, Unready
from recall.capture.grabbing import grab_monitors
from recall.capture.listing import live_window
from recall.errors import RecallError
from recall.scene import Box, Caption, Kind, LiveWindow

_ANY_INPUT_EVENT = 0xFFFFFFFF
_NO_PERMISSION = (
    "macOS shows Recall only the wallpaper: allow Python under System Settings, Privacy & Security, "
    "Screen Recording, then stop and start Recall."
)


class MacDesktop(Desktop):
    def __init__(self) -> None:
        mss.darwin.IMAGE_OPTIONS = 0  # or a Retina screen comes at half its resolution
        self._has_asked = False

    def screens(self) -> list[Screen]:
        # Asked here, since the permission belongs to whatever started this process, and a denial is silent.
        if not Quartz.CGPreflightScreenCaptureAccess():
            if not self._has_asked:
                self._has_asked = True
                Quartz.CGRequestScreenCaptureAccess()
            raise Unready(_NO_PERMISSION)
        descriptions = _describe_windows()
        ordinary = [one for one in descriptions if one["kCGWindowLayer"] == 0]
        if ordinary and not any("kCGWindowName" in one for one in ordinary):  # it was withdrawn since
            raise Unready(_NO_PERMISSION)
        return grab_monitors()

    def windows(self) -> list[LiveWindow]:
        shown = [one for one in _describe_windows() if one.get("kCGWindowAlpha", 1) > 0]
        front = next((one for one in shown if one["kCGWindowLayer"] == 0), None)
        return [_to_window(one, one is front) for one in shown]

    def await_windows(self, seconds: float) -> None:
        time.sleep(seconds)

    def is_locked(self) -> bool:
        session = Quartz.CGSessionCopyCurrentDictionary() or {}
        return bool(
            session.get("CGSSessionScreenIsLocked")  # absent when unlocked
            or not session.get("kCGSSessionOnConsoleKey")
            or Quartz.CGDisplayIsAsleep(Quartz.CGMainDisplayID())
            or any(one.get("kCGWindowOwnerName") == "ScreenSaverEngine" for one in _describe_windows())
        )

    def idle_seconds(self) -> float:
        state = Quartz.kCGEventSourceStateCombinedSessionState
        return float(Quartz.CGEventSourceSecondsSinceLastEventType(state, _ANY_INPUT_EVENT))

    def close(self) -> None:
        pass


def _describe_windows() -> Sequence[Mapping[str, Any]]:
    """Front to back."""
    which = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
    if (descriptions := Quartz.CGWindowListCopyWindowInfo(which, Quartz.kCGNullWindowID)) is None:
        raise RecallError("Recall is not running in a desktop login, so there is no screen to record.")
    return list(descriptions)


def _to_window(description: Mapping[str, Any], focused: bool) -> LiveWindow:
    caption = Caption.of(
        *(str(description.get(key) or "") for key in ("kCGWindowOwnerName", "kCGWindowName"))
    )
    # Higher layers are menus, the Dock and overlays, some as large as the screen and quite clear.
    kind = Kind.POPUP if description["kCGWindowLayer"] else Kind.MAIN if caption.title else Kind.DIALOG
    return live_window(
        caption,
        Box(*(round(description["kCGWindowBounds"][key]) for key in ("X", "Y", "Width", "Height"))),
        int(description["kCGWindowNumber"]),
        int(description["kCGWindowOwnerPID"]),
        focused=focused,
        kind=kind,
        is_solid=kind == Kind.MAIN and description.get("kCGWindowAlpha", 1) == 1,
    )
