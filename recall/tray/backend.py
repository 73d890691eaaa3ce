"""Finds a Python and a backend of pystray that can show an icon, and talks to the painter that runs there."""

import base64
import io
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from importlib.metadata import distribution
from pathlib import Path

from PIL import Image

from recall.errors import RecallError

MENU_PACKAGES = "python3-gi and gir1.2-ayatanaappindicator3-0.1 on Debian, or PyGObject from pip"
_SYSTEM_PYTHON = Path("/usr/bin/python3")  # PyGObject has no wheels, so ours seldom has it

type Action = Callable[[], object]
type Menu = list[dict[str, Action | dict[str, Action] | None]]  # in sections; a click takes the first item


class Icon:
    """It appears with its first view."""

    def __init__(self) -> None:
        self._actions: dict[str, Action] = {}
        for python, backend in _candidates():
            self._painter = _start_painter(python, backend)
            assert self._painter.stdin
            assert self._painter.stdout
            self._views, self._said = self._painter.stdin, self._painter.stdout
            if greeting := self._said.readline():
                self.has_menu: bool = json.loads(greeting)
                return
            self._painter.communicate()
        raise RecallError(f"There is no tray to put an icon in; on Wayland it takes {MENU_PACKAGES}.")

    def show(self, picture: Image.Image, title: str, menu: Menu) -> None:
        for label, content in (entry for section in menu for entry in section.items()):
            if content:
                self._actions |= content if isinstance(content, dict) else {label: content}
        picture.save(png := io.BytesIO(), "PNG")
        view = {"picture": base64.b64encode(png.getvalue()).decode(), "title": title, "menu": menu}
        with suppress(OSError, ValueError):  # `chosen` tells of the painter's end
            print(json.dumps(view, default=bool), file=self._views, flush=True)

    def chosen(self) -> Iterator[Action]:
        """Until the icon is closed."""
        yield from (self._actions[json.loads(line)] for line in self._said)
        if self._painter.wait():
            raise RecallError("The tray icon was lost, perhaps along with the display.")

    def close(self) -> None:
        with suppress(OSError):
            self._views.close()
        self._painter.wait()


def _start_painter(python: str, backend: str) -> subprocess.Popen[str]:
    libraries = str(distribution("pystray").locate_file(""))
    return subprocess.Popen(
        [python, "-I", "-B", Path(__file__).with_name("painter.py"), libraries],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYSTRAY_BACKEND": backend},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _candidates() -> Iterator[tuple[str, str]]:
    wanted = os.environ.get("PYSTRAY_BACKEND", "")
    for backend in [wanted] if wanted or sys.platform != "linux" else _backends_with_a_chance():
        yield sys.executable, backend
        if backend in ("appindicator", "gtk") and _SYSTEM_PYTHON.exists():
            yield str(_SYSTEM_PYTHON), backend


def _backends_with_a_chance() -> list[str]:
    from recall.capture.session import Session

    with closing(Session()) as session:
        if not session.connection():  # GTK's need one
            return ["xorg"]
        is_for_xembed = has_xembed_tray() and not session.has("org.kde.StatusNotifierWatcher")
    return ["gtk", "xorg"] if is_for_xembed else ["appindicator", "gtk", "xorg"]


def has_xembed_tray() -> bool:
    from Xlib.display import Display
    from Xlib.error import DisplayError

    with suppress(DisplayError), closing(Display()) as display:
        return bool(
            display.get_selection_owner(display.get_atom(f"_NET_SYSTEM_TRAY_S{display.get_default_screen()}"))
        )
    return False
