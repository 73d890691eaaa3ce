"""The icon and its menu."""

import logging
import textwrap
import threading
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from recall.daemon.client import RunningDaemon, launch
from recall.daemon.pause import current_pause, pause, resume
from recall.errors import RecallError, describe
from recall.home import Home, make_private_folder
from recall.opening import open_page
from recall.tray.backend import apply_change, has_xembed_tray, load_pystray, prepare
from recall.tray.icons import Look, draw_icon

_POLL_SECONDS = 2
_LINE_CHARACTERS = 110  # Windows allows a tooltip 127


class Showing(NamedTuple):
    look: Look
    line: str
    is_running: bool = True


def observe(home: Home) -> Showing:
    if not (daemon := RunningDaemon.find(home)):
        return Showing("trouble", "Recall is not running.", is_running=False)
    try:
        report, paused = daemon.report(), current_pause(home)
    except RecallError as error:
        return Showing("trouble", str(error))
    if paused:
        return Showing("paused", str(paused).replace("`recall resume`", "you resume"))
    if report.problems:
        return Showing("trouble", report.problems.get("recorder") or next(iter(report.problems.values())))
    if report.is_blind:
        return Showing("paused", " ".join(report.notes[:1]))
    return Showing("recording", " ".join(["Recording.", *report.notes[:1]]))


def run_tray(home: Home) -> None:
    try:
        with FileLock(make_private_folder(home.data) / "tray.lock", timeout=0):
            _Tray(home).run()
    except Timeout:
        raise RecallError("The tray icon is running already.") from None


class _Tray:
    def __init__(self, home: Home) -> None:
        logging.getLogger("pystray").setLevel(logging.CRITICAL)  # it logs each try to dock in a missing tray
        self._home, self._pystray = home, load_pystray()
        self._showing, self._failure = observe(home), ""
        self._wake, self._is_over = threading.Event(), False
        self._icon = self._pystray.Icon("recall", draw_icon(self._showing.look), "Recall", self._menu())

    def run(self) -> None:
        prepare(self._icon)
        try:
            self._icon.run(lambda _: threading.Thread(target=self._follow, daemon=True).start())
        finally:
            self._is_over = True

    def _menu(self) -> Any:
        home, menu = self._home, self._pystray.Menu

        def item(text: str, action: Callable[[], object], **options: object) -> Any:
            return self._pystray.MenuItem(
                text, lambda: threading.Thread(target=self._do, args=(action,)).start(), **options
            )

        def submenu(text: str, *items: object) -> Any:
            return self._pystray.MenuItem(text, menu(*items))

        return menu(
            item("Search", partial(open_page, home, "search"), default=True),
            item("Timeline", partial(open_page, home, "timeline")),
            menu.SEPARATOR,
            item(
                "Start recording",
                partial(RunningDaemon.start, home),
                visible=lambda _: not self._showing.is_running,
            ),
            item("Resume", partial(resume, home), visible=lambda _: current_pause(home) is not None),
            submenu(
                "Pause",
                item("For 15 minutes", partial(pause, home, timedelta(minutes=15))),
                item("For an hour", partial(pause, home, timedelta(hours=1))),
                item("Until resumed", partial(pause, home)),
            ),
            submenu(
                "Forget",
                item("The last 5 minutes", partial(self._forget, "5m")),
                item("The last hour", partial(self._forget, "1h")),
            ),
            menu.SEPARATOR,
            self._pystray.MenuItem(lambda _: self._line(), None, enabled=False),
            item("Settings", partial(open_page, home, "settings")),
            item("Quit", self._quit),
        )

    def _do(self, action: Callable[[], object]) -> None:
        """A failure is on show until the next action."""
        try:
            action()
            self._failure = ""
        except Exception as error:
            self._failure = describe(error)
        self._wake.set()

    def _forget(self, duration: str) -> None:
        if launch(self._home, "forget", "--last", duration, "--yes").wait():
            raise RecallError(f"Forgetting failed; `recall forget --last {duration}` says why.")

    def _quit(self) -> None:
        if daemon := RunningDaemon.find(self._home):
            daemon.stop()
        apply_change(self._icon, self._icon.stop)

    def _follow(self) -> None:
        shown: object = None
        while not self._is_over:
            self._showing = observe(self._home)
            # X11's backend docks only as its picture changes, and the tray may come after it.
            wanted = self._showing, self._failure, self._icon.HAS_MENU or has_xembed_tray()
            if wanted != shown:
                apply_change(self._icon, self._show)
            shown = wanted
            self._wake.wait(_POLL_SECONDS)
            self._wake.clear()

    def _show(self) -> None:
        self._icon.title = f"Recall: {self._line()}".encode("ascii", "replace").decode()  # X11 takes no more
        self._icon.icon = draw_icon("trouble" if self._failure else self._showing.look)
        self._icon.visible = True

    def _line(self) -> str:
        return textwrap.shorten(self._failure or self._showing.line, _LINE_CHARACTERS, placeholder="...")
