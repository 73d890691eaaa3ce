"""The icon and its menu."""

import textwrap
import threading
from contextlib import closing
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from filelock import FileLock, Timeout

from recall.daemon.client import RunningDaemon, launch
from recall.daemon.pause import current_pause, pause, resume
from recall.errors import RecallError, describe
from recall.home import Home, make_private_folder
from recall.opening import open_page
from recall.tray.backend import Action, Icon, Menu, has_xembed_tray
from recall.tray.icons import Look, draw_icon

_POLL_SECONDS = 2
_LINE_CHARACTERS = 110  # Windows allows a tooltip 127


class Showing(NamedTuple):
    look: Look
    line: str
    is_running: bool = True
    can_resume: bool = False


def observe(home: Home) -> Showing:
    if not (daemon := RunningDaemon.find(home)):
        return Showing("trouble", "Recall is not running.", is_running=False)
    try:
        report, paused = daemon.report(), current_pause(home)
    except RecallError as error:
        return Showing("trouble", str(error))
    if paused:
        return Showing("paused", str(paused).replace("`recall resume`", "you resume"), can_resume=True)
    if report.problems:
        return Showing("trouble", report.problems.get("recorder") or next(iter(report.problems.values())))
    if report.is_blind:
        return Showing("paused", " ".join(report.notes[:1]))
    return Showing("recording", " ".join(["Recording.", *report.notes[:1]]))


def run_tray(home: Home) -> None:
    try:
        with FileLock(make_private_folder(home.data) / "tray.lock", timeout=0), closing(Icon()) as icon:
            _Tray(home, icon).run()
    except Timeout:
        raise RecallError("The tray icon is running already.") from None


class _Tray:
    def __init__(self, home: Home, icon: Icon) -> None:
        self._home, self._icon = home, icon
        self._failure, self._wake = "", threading.Event()

    def run(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()
        for action in self._icon.chosen():
            threading.Thread(target=self._do, args=(action,)).start()

    def _menu(self, showing: Showing, line: str) -> Menu:
        home = self._home
        return [
            {"Search": partial(open_page, home, "search"), "Timeline": partial(open_page, home, "timeline")},
            {
                **({} if showing.is_running else {"Start recording": partial(RunningDaemon.start, home)}),
                **({"Resume": partial(resume, home)} if showing.can_resume else {}),
                "Pause": {
                    "For 15 minutes": partial(pause, home, timedelta(minutes=15)),
                    "For an hour": partial(pause, home, timedelta(hours=1)),
                    "Until resumed": partial(pause, home),
                },
                "Forget": {
                    "The last 5 minutes": partial(self._forget, "5m"),
                    "The last hour": partial(self._forget, "1h"),
                },
            },
            {line: None, "Settings": partial(open_page, home, "settings"), "Quit": self._quit},
        ]

    def _do(self, action: Action) -> None:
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
        self._icon.close()

    def _follow(self) -> None:
        shown: object = None
        while True:
            showing, failure = observe(self._home), self._failure
            # X11's backend docks only as its picture changes, and the tray may come after it.
            wanted = showing, failure, self._icon.has_menu or has_xembed_tray()
            if wanted != shown:
                line = textwrap.shorten(failure or showing.line, _LINE_CHARACTERS, placeholder="...")
                picture = draw_icon("trouble" if failure else showing.look)
                self._icon.show(picture, f"Recall: {line}", self._menu(showing, line))
            shown = wanted
            self._wake.wait(_POLL_SECONDS)
            self._wake.clear()
