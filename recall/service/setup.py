"""Installs and removes the service."""

import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from recall.daemon.client import COMMAND, RunningDaemon, launch, log_file
from recall.errors import RecallError
from recall.home import Home
from recall.service.managers import Autostart, Manager, managers
from recall.service.runner import stop_service

# A login knows nothing of what a shell's start-up files set.
_CARRIED = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "HF_ENDPOINT")
_WITHOUT_AUTOSTART = {"sway", "hyprland", "i3"}
_START_SECONDS = 60


def install(home: Home) -> Iterator[str]:
    """And starts it. Gives sentences on what it did."""
    from recall.settings import load_settings
    from recall.store import Store

    load_settings(home.settings_file)
    with Store.open(home):  # any trouble with these is best reported from here
        pass
    arguments = _arguments(home)
    if not all(one.isprintable() for one in (*COMMAND, *arguments)):
        raise RecallError("A service cannot be run from a path with a line break or the like in it.")

    manager, *others = managers()
    for other in [one for one in others if one.is_installed()]:
        other.uninstall()
    manager.install([*COMMAND, *arguments])
    yield f"Recall will start at each login, through {manager.name}: {manager.file}"
    desktop = os.environ.get("XDG_CURRENT_DESKTOP", "").lower()
    if isinstance(manager, Autostart) and (desktop in _WITHOUT_AUTOSTART or os.environ.get("SWAYSOCK")):
        yield f"This desktop ignores such entries; have its config run {shlex.join([*COMMAND, *arguments])}"
    if sys.platform == "linux" and os.environ.get("WAYLAND_DISPLAY"):
        from recall.capture.session import Session
        from recall.capture.wayland.gnome import install_extension

        with closing(Session()) as session:
            if install_extension(session):
                yield "GNOME loads Recall's extension, which lists the windows, at your next login."

    _marker(home).touch(0o600)
    start(home, manager)


def start(home: Home, manager: Manager) -> None:
    stop_service(home)
    if not manager.start():
        launch(home, *_arguments(home))
    deadline = time.monotonic() + _START_SECONDS
    while not RunningDaemon.find(home):
        if time.monotonic() > deadline:
            raise RecallError(f"The service is installed, but has not started; see {log_file(home)}.")
        time.sleep(0.1)


def uninstall(home: Home) -> bool:
    """And stops recording. The history stays. False if it was not installed."""
    if not (installed := installed_managers()):
        return False
    for manager in installed:
        manager.uninstall()
    _marker(home).unlink(missing_ok=True)
    stop_service(home)
    if sys.platform == "linux":
        from recall.capture.wayland.gnome import remove_extension

        remove_extension()
    return True


def installed_managers() -> list[Manager]:
    return [manager for manager in managers() if manager.is_installed()]


def manager_of(home: Home) -> Manager | None:
    """If the service is installed, and for this very data folder."""
    return next(iter(installed_managers()), None) if _marker(home).exists() else None


def _arguments(home: Home) -> list[str]:
    variables = {name: os.environ[name] for name in _CARRIED if os.environ.get(name)}
    variables |= {"RECALL_HOME": str(home.config.parent)} if os.environ.get("RECALL_HOME") else {}
    return ["service", "run", *(f"{name}={value}" for name, value in variables.items())]


def _marker(home: Home) -> Path:
    return home.data / "service.installed"
