"""A real desktop under Xvfb, driven by keyboard and mouse, for the tests, the demo and the workload."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self

import mss
from PIL import Image
from Xlib import X
from Xlib.display import Display

PYTHON_DOCS = Path("/usr/share/doc/python3-doc/html")
type Geometry = tuple[int, int, int, int]  # left, top, width, height

_CHROMIUM_FLAGS = [
    "--no-first-run",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--password-store=basic",
    "--test-type",  # no bar that warns of these flags
]
_FIREFOX = {
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.policy.dataSubmissionEnabled": False,
    "termsofuse.bypassNotification": True,
    "network.dns.disabled": True,  # so that it reaches nothing
}


class Desktop:
    """An X server with a window manager. Leaving the context ends every program that it started.

    Sizes are in points, each of which is `scale` pixels.
    """

    def __init__(
        self,
        width: int = 1920,
        height: int = 1080,
        display: str | None = None,
        scale: int = 1,
        environment: dict[str, str] | None = None,
    ) -> None:
        self._scale = scale
        self._cleanup = ExitStack()
        self._home = Path(
            self._cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        )
        self._env = {"PATH": os.environ["PATH"], "HOME": str(self._home), "LANG": "C.UTF-8", "PS1": "$ "}
        self._env["GDK_SCALE"] = str(scale)
        self._env |= environment or {}
        screen = ["-screen", "0", f"{width * scale}x{height * scale}x24", "-noreset", "-nolisten", "tcp"]
        screen += ["-s", "0"]  # or after ten minutes without input it is blanked, and so not recorded
        screen += ["-r"]  # or on a busy machine a key that is released late is typed many times
        server = self._launch(["Xvfb", *([display] if display else []), "-displayfd", "1", *screen])
        assert server.stdout
        self.display = self._env["DISPLAY"] = f":{int(server.stdout.readline())}"
        self._manager = self._launch(["openbox", "--startup", "echo ready"])
        assert self._manager.stdout
        self._manager.stdout.readline()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def end_window_manager(self) -> None:
        # Until it has gone it is sent each request to show a window, and one that it leaves is lost.
        self._manager.kill()
        self._manager.wait()
        with closing(Display(self.display)) as server:
            while server.screen().root.get_attributes().all_event_masks & X.SubstructureRedirectMask:
                time.sleep(0.05)

    def open_terminal(self, geometry: Geometry, title: str = "Terminal", *options: str) -> str:
        looks = ["-fa", "DejaVu Sans Mono", "-fs", str(12 * self._scale), "-bg", "#1e1e2e", "-fg", "#e0e0e0"]
        return self._open(["xterm", "-T", title, *looks, *options, "-e", "bash", "--norc"], geometry)

    def open_clock(self, geometry: Geometry) -> str:
        face = r'printf "\e[?25l"; while sleep 1; do printf "\r%(%T)T"; done'
        return self._open(["xterm", "-T", "Clock", "-e", "bash", "-c", face], geometry)

    def divide_into_monitors(self, count: int) -> None:
        width, height = map(int, self.xdotool("getdisplaygeometry").split())
        for number in range(count if count > 1 else 0):
            place = f"{width // count}/1x{height}/1+{number * width // count}+0"
            command = ["xrandr", "--setmonitor", f"part-{number}", place, "none" if number else "screen"]
            subprocess.run(command, env=self._env, capture_output=True, check=True)

    def open_editor(self, geometry: Geometry, text: str = "") -> str:
        notes = self._home / "notes.txt"
        notes.write_text(text)
        return self._open(["mousepad", "--disable-server", str(notes)], geometry)

    def open_browser(self, geometry: Geometry, page: Path | str, *flags: str) -> str:
        """A further call opens another window of the same Chromium."""
        own = [f"--user-data-dir={self._home / 'chromium'}"]
        own += ["--no-sandbox"] if os.geteuid() == 0 else []
        address = page if isinstance(page, str) else page.as_uri()
        return self._open(["chromium", *_CHROMIUM_FLAGS, *own, "--new-window", *flags, address], geometry)

    def open_firefox(self, geometry: Geometry, page: Path) -> str:
        (profile := self._home / "firefox").mkdir()
        preferences = (
            f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _FIREFOX.items()
        )
        (profile / "user.js").write_text("\n".join(preferences))
        size = ["--width", str(geometry[2]), "--height", str(geometry[3])]  # or it would start maximised
        return self._open(["firefox-esr", "--profile", str(profile), *size, page.as_uri()], geometry)

    def open_with_key(self, geometry: Geometry, key: str) -> str:
        """Another window of the program that has the focus."""
        return self._open(["xdotool", "key", key], geometry)

    def click(self, x: int, y: int, button: int = 1) -> None:
        self.xdotool("mousemove", str(x), str(y), "sleep", "0.2", "click", str(button))

    def run(self, *command: str) -> subprocess.Popen[bytes]:
        """Starts any program on this desktop."""
        return self._launch(command)

    def inspection_address(self) -> str:
        port = (self._home / "chromium" / "DevToolsActivePort").read_text().split()[0]
        return f"http://127.0.0.1:{port}"

    def focus(self, window: str) -> None:
        self.xdotool("windowactivate", "--sync", window)

    def type(self, text: str) -> None:
        # xdotool sends "\n" as the Linefeed key, which GTK ignores.
        self.xdotool("type", "--delay", "8", "--", text.replace("\n", "\r"))

    def press(self, key: str) -> None:
        self.xdotool("key", key)

    def scroll(self, window: str, notches: int) -> None:
        """Turns the wheel over the window: down for a positive count."""
        self.xdotool("mousemove", "--window", window, str(700 * self._scale), str(500 * self._scale))
        self.xdotool("click", "--repeat", str(abs(notches)), "--delay", "30", "5" if notches > 0 else "4")

    def settled_screenshot(self) -> Image.Image:
        """The screen, once painting and animation have stopped."""
        with mss.MSS(display=self.display) as screens:
            previous = None
            for _ in range(40):
                time.sleep(0.25)
                shot = screens.grab(screens.monitors[0])
                if shot.raw == previous:
                    break
                previous = shot.raw
        return Image.frombytes("RGB", shot.size, shot.raw, "raw", "BGRX")

    def xdotool(self, *arguments: str) -> str:
        command = ["xdotool", *arguments]
        done = subprocess.run(command, env=self._env, capture_output=True, text=True, timeout=60, check=True)
        return done.stdout.strip()

    def _open(self, command: Sequence[str], geometry: Geometry) -> str:
        window = self._await_window(command)
        left, top, width, height = (str(points * self._scale) for points in geometry)
        self.xdotool("windowsize", window, width, height, "windowmove", window, left, top)
        self.focus(window)
        self.settled_screenshot()
        return window

    def _await_window(self, command: Sequence[str]) -> str:
        known = self._managed_windows()
        self._launch(command)
        for _ in range(900):
            if new := self._managed_windows() - known:
                return new.pop()
            time.sleep(0.1)
        raise TimeoutError(f"No window appeared for {command!r}.")

    def _managed_windows(self) -> set[str]:
        with closing(Display(self.display)) as server:
            listed = server.screen().root.get_full_property(server.get_atom("_NET_CLIENT_LIST"), 0)
            return set(map(str, listed.value if listed else ()))

    def _launch(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            command,
            env=self._env,
            cwd=self._home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._cleanup.enter_context(process)
        self._cleanup.callback(end_group, process.pid)
        return process


def end_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGTERM)
