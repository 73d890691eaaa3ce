"""X11: pixels through mss, windows through the window manager's EWMH properties."""

from contextlib import suppress
from typing import Any

import mss
import numpy as np
from Xlib import X, Xatom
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
                screens: dict[Box, Screen] = {}  # by box, so that a mirrored monitor counts once
                for number, monitor in enumerate(grabber.monitors[1:] or grabber.monitors, start=1):
                    box = Box(*(monitor[field] for field in Box._fields))
                    pixels = np.frombuffer(grabber.grab(monitor).raw, np.uint32).reshape(-1, box.width)
                    screens.setdefault(box, Screen(str(monitor.get("output", number)), box, pixels))
                return list(screens.values())
        except mss.ScreenShotError as error:
            raise RecallError(f"The display {self._name} cannot be captured ({error}).") from None

    def windows(self) -> list[Window]:
        try:
            # With no window manager there is no client list, and the root's children are the windows.
            bottom_to_top = self._property(self._root, "_NET_CLIENT_LIST_STACKING") or [
                child.id for child in self._root.query_tree().children
            ]
            active = self._property(self._root, "_NET_ACTIVE_WINDOW")
            windows = []
            for number in reversed(bottom_to_top):
                with suppress(BadWindow, BadDrawable):  # closed since it was listed
                    window = self._display.create_resource_object("window", number)
                    attributes = window.get_attributes()
                    if attributes.map_state == X.IsViewable and attributes.win_class == X.InputOutput:
                        windows.append(Window(self._caption(window), self._box(window), number in active))
            return windows
        except ConnectionClosedError:
            raise RecallError(f"The display {self._name} has gone away.") from None

    def close(self) -> None:
        with suppress(ConnectionClosedError):
            self._display.close()

    def _caption(self, window: XWindow) -> Caption:
        app = self._text(window, "WM_CLASS").rstrip("\0").rpartition("\0")[2]  # instance, then class
        title = self._text(window, "_NET_WM_NAME") or self._text(window, "WM_NAME")
        return Caption(app[:MAX_CAPTION_CHARACTERS], title[:MAX_CAPTION_CHARACTERS].replace("\0", " "))

    def _box(self, window: XWindow) -> Box:
        size, corner = window.get_geometry(), self._root.translate_coords(window, 0, 0)
        extents = self._property(window, "_NET_FRAME_EXTENTS")
        left, right, top, bottom = extents if len(extents) == 4 else (0, 0, 0, 0)
        return Box(corner.x - left, corner.y - top, size.width + left + right, size.height + top + bottom)

    def _text(self, window: XWindow, name: str) -> str:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        if found is None or not isinstance(found.value, bytes):
            return ""
        return found.value.decode("latin-1" if found.property_type == Xatom.STRING else "utf-8", "replace")

    def _property(self, window: XWindow, name: str) -> Any:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        return found.value if found else []
