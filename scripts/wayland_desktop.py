"""A real, headless sway."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from desktop import end_group


class SwayDesktop:
    """`environment` leads a program to it. Leaving the context ends all that it started."""

    def __init__(self, config: str = "output HEADLESS-1 resolution 1280x720") -> None:
        self._cleanup = ExitStack()
        self._folder = Path(
            self._cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        )
        self.environment = {"XDG_RUNTIME_DIR": str(self._folder), "XDG_CURRENT_DESKTOP": "sway"}
        (self._folder / "config").write_text(f"xwayland disable\nswaybg_command -\n{config}\n")
        user = "nobody" if os.geteuid() == 0 else None  # sway refuses to run as root
        if user:
            shutil.chown(self._folder, user)
        headless = ["WLR_BACKENDS=headless", "WLR_RENDERER=pixman", "WLR_LIBINPUT_NO_DEVICES=1"]
        self.run("env", *headless, "sway", "--config", str(self._folder / "config"), user=user)
        self.environment["SWAYSOCK"] = str(self._await_file("sway-ipc.*"))
        self.environment["WAYLAND_DISPLAY"] = self._await_file("wayland-?").name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def open_terminal(self, title: str, text: str, colour: str = "ffffff", app: str = "foot") -> None:
        looks = [
            "-o",
            f"colors.background={colour}",
            "-o",
            "colors.foreground=000000",
            "-f",
            "DejaVu Sans Mono:size=14",
        ]
        self.run("foot", "-T", title, "-a", app, *looks, "sh", "-c", 'echo "$0"; sleep 999', text)
        _wait(lambda: f'"name": "{title}"' in self.command("-t", "get_tree"))

    def stream_colour(self, colour: int, bus: str) -> int:
        """Starts PipeWire with a video of one colour, as a compositor would offer, and gives its node."""
        self.environment["DBUS_SESSION_BUS_ADDRESS"] = bus
        self.run("pipewire")
        self._await_file("pipewire-0")
        self.run("wireplumber")
        video = f"videotestsrc is-live=true pattern=solid-color foreground-color={0xFF << 24 | colour}"
        offer = "pipewiresink mode=provide stream-properties=p,media.class=Video/Source"
        self.run(
            "gst-launch-1.0", *f"{video} ! video/x-raw,format=RGBx,width=642,height=360 ! {offer}".split()
        )

        def nodes() -> list[int]:
            listed = json.loads(self._output("pw-dump", "Node") or "[]")
            return [one["id"] for one in listed if one["info"]["props"].get("media.class") == "Video/Source"]

        _wait(lambda: bool(nodes()))
        return nodes()[0]

    def command(self, *arguments: str) -> str:
        return self._output("swaymsg", "--raw", *arguments)

    def run(self, *command: str, user: str | None = None) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            command,
            env=self._env(),
            cwd=self._folder,
            user=user,
            group="nogroup" if user else None,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
        )
        self._cleanup.enter_context(process)
        self._cleanup.callback(end_group, process.pid)
        return process

    def _output(self, *command: str) -> str:
        return subprocess.check_output(command, env=self._env(), text=True, timeout=60)

    def _env(self) -> dict[str, str]:
        return {"PATH": "/usr/bin:/bin", "HOME": str(self._folder), "LANG": "C.UTF-8"} | self.environment

    def _await_file(self, pattern: str) -> Path:
        _wait(lambda: any(self._folder.glob(pattern)))
        return next(self._folder.glob(pattern))


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 15
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("sway, or a program on it, did not start.")
        time.sleep(0.05)
