"""A real desktop under Xvfb, driven by keyboard and mouse, for the tests, the demo and the workload."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import mss
from PIL import Image

PYTHON_DOCS = Path("/usr/share/doc/python3-doc/html")
Geometry = tuple[int, int, int, int]  # left, top, width, height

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


class Desktop:
    """An X server with a window manager. Leaving the context ends every program that it started.

    Sizes are in points, each of which is `scale` pixels.
    """

    def __init__(
        self, width: int = 1920, height: int = 1080, display: str | None = None, scale: int = 1
    ) -> None:
        self._scale = scale
        self._cleanup = ExitStack()
        self._home = Path(
            self._cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        )
        self._env = {"PATH": os.environ["PATH"], "HOME": str(self._home), "LANG": "C.UTF-8", "PS1": "$ "}
        self._env["GDK_SCALE"] = str(scale)
        screen = ["-screen", "0", f"{width * scale}x{height * scale}x24", "-noreset", "-nolisten", "tcp"]
        server = self._launch(["Xvfb", *([display] if display else []), "-displayfd", "1", *screen])
        assert server.stdout
        self.display = self._env["DISPLAY"] = f":{int(server.stdout.readline())}"
        manager = self._launch(["openbox", "--startup", "echo ready"])
        assert manager.stdout
        manager.stdout.readline()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def open_terminal(self, geometry: Geometry, title: str = "Terminal", blink: bool = False) -> str:
        looks = ["-fa", "DejaVu Sans Mono", "-fs", str(12 * self._scale), "-bg", "#1e1e2e", "-fg", "#e0e0e0"]
        caret = ["-bc"] if blink else []
        return self._open(["xterm", "-T", title, *looks, *caret, "-e", "bash", "--norc"], geometry)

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

    def open_browser(self, geometry: Geometry, page: Path, inspectable: bool = False) -> str:
        flags = [*_CHROMIUM_FLAGS, f"--user-data-dir={self._home / 'chromium'}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        flags += ["--remote-debugging-port=0"] if inspectable else []
        return self._open(["chromium", *flags, page.as_uri()], geometry)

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
        window = self._await_window(self._launch(command))
        left, top, width, height = (str(points * self._scale) for points in geometry)
        self.xdotool("windowsize", window, width, height, "windowmove", window, left, top)
        self.focus(window)
        self.settled_screenshot()
        return window

    def _await_window(self, process: subprocess.Popen[bytes]) -> str:
        # `xdotool search --sync` dies on the short-lived windows that programs open as they start.
        for _ in range(600):
            with suppress(subprocess.CalledProcessError):
                window = self.xdotool("getactivewindow")
                if int(self.xdotool("getwindowpid", window)) == process.pid:
                    return window
            time.sleep(0.1)
        raise TimeoutError(f"No window appeared for {process.args!r}.")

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
        self._cleanup.callback(_end_group, process.pid)
        return process


def _end_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGTERM)
