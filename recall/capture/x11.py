"""X11: pixels through mss, and idle time and the screensaver through the server's extensions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from Xlib import X
from Xlib.display import Display
from Xlib.error import ConnectionClosedError, DisplayError

from recall.capture.desktop import Desktop, Screen
from recall.capture.grabbing import grab_monitors
from recall.capture.session import LOCKERS, Session
from recall.capture.x11_windows import X11Windows
from recall.errors import RecallError
from recall.scene import Kind, LiveWindow

_SCREENSAVER_ON = 1


class X11Desktop(Desktop):
    def __init__(self, name: str) -> None:
        self._name = name
        try:
            self._display = Display(name)
        except DisplayError, ConnectionClosedError:
            raise RecallError(f"The display {name} cannot be opened.") from None
        if "XWAYLAND" in self._display.list_extensions():
            self._display.close()
            raise RecallError(
                f"The display {name} is XWayland's, which shows only some windows; set WAYLAND_DISPLAY."
            )
        self._root = self._display.screen().root
        self._windows = X11Windows(self._display)
        self._session = Session()

    def screens(self) -> list[Screen]:
        return grab_monitors(display=self._name)

    def windows(self) -> list[LiveWindow]:
        with self._explaining_loss():
            return self._windows.current()

    def await_windows(self, seconds: float) -> None:
        with self._explaining_loss():
            self._windows.await_change(seconds)

    def is_locked(self) -> bool:
        with self._explaining_loss():
            status = self._root.get_full_property(
                self._display.get_atom("_SCREENSAVER_STATUS"), X.AnyPropertyType
            )
            return (
                bool(status and any(status.value[:1]))  # XScreenSaver's
                or (self._has_screensaver and self._root.screensaver_query_info().state == _SCREENSAVER_ON)
                or any(one.kind == Kind.POPUP and LOCKERS & {*one.names} for one in self._windows.current())
                or self._session.is_locked()
            )

    def idle_seconds(self) -> float:
        with self._explaining_loss():
            self._windows.await_change(0)  # in a pause nothing else would take the server's events
            return int(self._root.screensaver_query_info().idle) / 1000 if self._has_screensaver else 0

    def close(self) -> None:
        self._session.close()
        with suppress(ConnectionClosedError):
            self._display.close()

    @property
    def _has_screensaver(self) -> bool:
        return self._display.has_extension("MIT-SCREEN-SAVER")

    @contextmanager
    def _explaining_loss(self) -> Iterator[None]:
        try:
            yield
        except ConnectionClosedError:
            raise RecallError(f"The display {self._name} has gone away.") from None
