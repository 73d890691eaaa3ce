"""What the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import psutil

from recall.home import Home
from recall.settings import change_setting

COMMAND = sys.executable, "-m", "recall"


def use_home(root: str | Path, visual_model: str = "off") -> Home:
    """From now on commands use it, and keep away from the user's own keyring and screen."""
    os.environ |= {"RECALL_HOME": str(root), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        os.environ.pop(name, None)
    change_setting((home := Home.find()).settings_file, "visual.model", visual_model)
    return home


@contextmanager
def scratch_home(display: str = "", visual_model: str = "off") -> Iterator[Home]:
    with tempfile.TemporaryDirectory() as scratch:
        home = use_home(scratch, visual_model)
        os.environ["DISPLAY"] = display
        yield home


def run(*arguments: str) -> None:
    subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def family(parent: psutil.Process) -> list[psutil.Process]:
    return [parent, *parent.children()]


def cpu_seconds(parent: psutil.Process) -> float:
    """With its children, living or not."""
    return sum(sum(one.cpu_times()[:4]) for one in family(parent))


def report(rows: Mapping[str, str]) -> None:
    for name, value in rows.items():
        print(f"| {name} | {value} |")
