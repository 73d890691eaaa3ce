"""X11: pixels through mss, windows through the window manager's EWMH properties."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import mss
import numpy as np
from Xlib import X, Xutil
from Xlib.display import Display
from Xlib.error import BadDrawable, BadWindow, ConnectionClosedError, DisplayError
from Xlib.xobject.drawable import Window as XWindow

from recall.capture.desktop import Screen
from recall.errors import RecallError
from recall.scene import Box, Caption, Window

MAX_CAPTION_CHARACTERS = 1000


class X11Desktop:
    def __init__(self, name: str) -> None:
        self._name = name
        try:
            self._display = Display(name)
        except (DisplayError, ConnectionClosedError):
            raise RecallError(f"The display {name} cannot be opened.") from None
        self._root = self._display.screen().root

    def screens(self) -> list[Screen]:
        try:
            # A new instance each time, since one never notices that monitors have come or gone.
            with mss.MSS(display=self._name) as grabber:
                monitors = list(enumerate(grabber.monitors[1:] or grabber.monitors, start=1))
                screens: list[Screen] = []
                for number, monitor in sorted(monitors, key=lambda one: -one[1]["width"] * one[1]["height"]):
                    box = Box(*(monitor[field] for field in Box._fields))
                    # A monitor that mirrors another, or a part of it, shows nothing new.
                    if not any(larger.box.contains(box) for larger in screens):
                        pixels = np.frombuffer(grabber.grab(monitor).raw, np.uint32).reshape(-1, box.width)
                        screens.append(Screen(str(monitor.get("output", number)), box, pixels))
                return screens
        except mss.ScreenShotError as error:
            raise RecallError(f"The display {self._name} cannot be captured ({error}).") from None

    def windows(self) -> list[Window]:
        with self._explaining_loss():
            # With no window manager there is no client list, and the root's children are the windows.
            bottom_to_top = self._property(self._root, "_NET_CLIENT_LIST_STACKING") or [
                child.id for child in self._root.query_tree().children
            ]
            active = self._property(self._root, "_NET_ACTIVE_WINDOW")
            windows = []
            for number in reversed(bottom_to_top):
                with suppress(BadWindow, BadDrawable):  # closed since it was listed
                    window = self._display.create_resource_object("window", number)
                    if self._is_shown(window):
                        windows.append(Window(self._caption(window), self._box(window), number in active))
            return windows

    def idle_seconds(self) -> float:
        if not self._display.has_extension("MIT-SCREEN-SAVER"):
            return 0
        with self._explaining_loss():
            return int(self._root.screensaver_query_info().idle) / 1000

    def close(self) -> None:
        with suppress(ConnectionClosedError):
            self._display.close()

    @contextmanager
    def _explaining_loss(self) -> Iterator[None]:
        try:
            yield
        except ConnectionClosedError:
            raise RecallError(f"The display {self._name} has gone away.") from None

    def _is_shown(self, window: XWindow) -> bool:
        attributes, atom = window.get_attributes(), self._display.get_atom
        return (
            attributes.map_state == X.IsViewable
            and attributes.win_class == X.InputOutput
            # Compositors may keep a window mapped while it is minimised or on another workspace.
            and Xutil.IconicState not in self._property(window, "WM_STATE")[:1]
            and atom("_NET_WM_STATE_HIDDEN") not in self._property(window, "_NET_WM_STATE")
            and atom("_NET_WM_WINDOW_TYPE_DESKTOP") not in self._property(window, "_NET_WM_WINDOW_TYPE")
        )

    def _caption(self, window: XWindow) -> Caption:
        app = self._text(window, "WM_CLASS").rstrip("\0").rpartition("\0")[2]  # instance, then class
        # WM_NAME may be in X's own compound encoding, of which the manager's visible name is a decoding.
        titles = (self._text(window, name) for name in ("_NET_WM_NAME", "_NET_WM_VISIBLE_NAME", "WM_NAME"))
        title = next(filter(None, titles), "")
        return Caption(app[:MAX_CAPTION_CHARACTERS], title[:MAX_CAPTION_CHARACTERS].replace("\0", " "))

    def _box(self, window: XWindow) -> Box:
        size, corner = window.get_geometry(), self._root.translate_coords(window, 0, 0)
        # The manager's frame lies outside the window, and a shadow that the program draws lies inside it.
        frame, shadow = (self._extents(window, name) for name in ("_NET_FRAME_EXTENTS", "_GTK_FRAME_EXTENTS"))
        left, right, top, bottom = (outside - inside for outside, inside in zip(frame, shadow, strict=True))
        return Box(corner.x - left, corner.y - top, size.width + left + right, size.height + top + bottom)

    def _extents(self, window: XWindow, name: str) -> list[int]:
        extents = list(self._property(window, name))
        return extents if len(extents) == 4 else [0, 0, 0, 0]

    def _text(self, window: XWindow, name: str) -> str:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        if found is None or not isinstance(found.value, bytes):
            return ""
        is_utf8 = found.property_type == self._display.get_atom("UTF8_STRING")
        return found.value.decode("utf-8" if is_utf8 else "latin-1", "replace")

    def _property(self, window: XWindow, name: str) -> Any:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        return found.value if found else []
