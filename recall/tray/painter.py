"""Shows the views that arrive as lines of JSON, and prints the label of each item that is chosen.

It runs by itself and uses nothing of Recall, since the Python that has GTK may be the system's older one.
Its argument is the folder that holds pystray. It first prints whether it can show a menu.
"""

from __future__ import annotations

import base64
import io
import json
import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import chain
from typing import Any, BinaryIO


class _Png(bytes):
    """All that GTK's backends ask of a picture. The system's Python may have no Pillow."""

    def save(self, file: BinaryIO, _: str) -> None:
        file.write(self)


class Painter:
    def __init__(self, pystray: Any, first: dict[str, Any]) -> None:
        self._pystray, self._view = pystray, first
        self._icon = pystray.Icon("recall", self._picture(), "Recall", pystray.Menu(self._menu))

    def run(self, views: Iterator[dict[str, Any]]) -> None:
        self._prepare()
        self._icon.run(lambda _: threading.Thread(target=self._follow, args=(views,), daemon=True).start())

    def _follow(self, views: Iterator[dict[str, Any]]) -> None:
        for view in chain([self._view], views):
            self._apply(partial(self._show, view))
        self._apply(self._icon.stop)

    def _show(self, view: dict[str, Any]) -> None:
        self._view = view
        self._icon.title = view["title"].encode("ascii", "replace").decode()  # X11 takes no more
        self._icon.icon = self._picture()
        self._icon.visible = True
        if sys.platform != "win32":  # there it would destroy a menu that is open, so see `_prepare`
            self._icon.update_menu()

    def _picture(self) -> object:
        png = base64.b64decode(self._view["picture"])
        return _Png(png) if "gi" in sys.modules else import_module("PIL.Image").open(io.BytesIO(png))

    def _menu(self) -> Iterator[object]:
        for section in self._view["menu"]:
            yield from (self._item(*entry) for entry in section.items())
            yield self._pystray.Menu.SEPARATOR

    def _item(self, label: str, content: dict[str, bool] | bool | None) -> object:
        item = self._pystray.MenuItem
        if isinstance(content, dict):
            return item(label, self._pystray.Menu(*(self._item(*entry) for entry in content.items())))
        is_first = label == next(iter(self._view["menu"][0]))
        return item(label, lambda: _say(label), default=is_first, enabled=bool(content))

    def _apply(self, change: Callable[[], None]) -> None:
        """GTK's and X11's backends pass changes on to their own thread."""
        if sys.platform == "darwin":
            from PyObjCTools import AppHelper

            AppHelper.callAfter(change)
        else:
            change()

    def _prepare(self) -> None:
        icon = self._icon
        if sys.platform == "darwin":
            import AppKit

            AppKit.NSApplication.sharedApplication().setActivationPolicy_(
                AppKit.NSApplicationActivationPolicyAccessory
            )
        elif sys.platform == "win32":
            from pystray._util.win32 import WM_NOTIFY, WM_RBUTTONUP

            on_notify = icon._message_handlers[WM_NOTIFY]

            def with_fresh_menu(wparam: int, lparam: int) -> object:
                if lparam == WM_RBUTTONUP:
                    icon.update_menu()
                return on_notify(wparam, lparam)

            icon._message_handlers[WM_NOTIFY] = with_fresh_menu
        elif not icon.HAS_MENU:
            from Xlib import X

            # It handles clicks, but never asks the server for them.
            icon._window.change_attributes(
                event_mask=X.ExposureMask | X.StructureNotifyMask | X.ButtonPressMask
            )


def _say(value: object) -> None:
    print(json.dumps(value), flush=True)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends with its input
    logging.getLogger("pystray").setLevel(logging.CRITICAL)  # it logs each try to dock in a missing tray
    sys.path.append(sys.argv[1])
    try:
        pystray = import_module("pystray")
    except Exception:  # it picks its backend as it is imported, and a missing GTK library is no ImportError
        sys.exit(1)
    _say(pystray.Icon.HAS_MENU)
    # Not `sys.stdin`, whose lock Python would want at its exit, while a thread is waiting with it.
    views = map(json.loads, open(sys.stdin.fileno(), closefd=False))  # noqa: SIM115
    if first := next(views, None):
        Painter(pystray, first).run(views)


if __name__ == "__main__":
    main()
