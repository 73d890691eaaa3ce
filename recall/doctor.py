"""Checks each thing that Recall needs of this machine, and says how to mend what fails."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import humanize
from PIL import Image, ImageDraw, ImageFont

from recall.capture.desktop import Desktop, NoWindowList, open_desktop
from recall.daemon.client import RunningDaemon
from recall.embed.source import locate_encoder
from recall.errors import RecallError, describe
from recall.home import Home, make_private_folder
from recall.service.runner import find_runner
from recall.service.setup import installed_managers
from recall.settings import load_settings
from recall.store import Store
from recall.store.facts import Fact
from recall.store.store import MIN_FREE_BYTES
from recall.tray.backend import MENU_PACKAGES, Icon, has_xembed_tray

_QUICKLY_CHECKED_BYTES = 200 * 10**6
_SAMPLE = "Recall can read"


@dataclass(frozen=True)
class Finding:
    passed: bool | None  # None for what is only worth knowing
    sentence: str


def examine(home: Home, thorough: bool) -> Iterator[Finding]:
    checks: dict[str, Callable[[Home], Iterator[Finding]]] = {
        "Display": _display,
        "Recorder": _recorder,
        "OCR": _ocr,
        "Models": _models,
        "Key": _key,
        "Store": partial(_store, thorough=thorough),
        "Disk": _disk,
        "Service": _service,
        "Tray": _tray,
    }
    for name, check in checks.items():
        try:
            yield from check(home)
        except Exception as error:
            yield Finding(False, f"{name}: {describe(error)}")


def _display(home: Home) -> Iterator[Finding]:
    # The permission to record, the portal's token and KWin's script are the daemon's, which reports on them.
    if RunningDaemon.find(home) and (sys.platform == "darwin" or os.environ.get("WAYLAND_DISPLAY")):
        return
    with closing(open_desktop(make_private_folder(home.data))) as desktop:
        if desktop.is_locked():
            yield Finding(None, "Display: the screen is locked, so it was not checked.")
            return
        yield from _windows_and_pixels(desktop)


def _windows_and_pixels(desktop: Desktop) -> Iterator[Finding]:
    try:
        windows = [one for one in desktop.windows() if one.extent.width]
        yield Finding(True, f"Window list: {len(windows)} on show.")
    except NoWindowList as error:
        yield Finding(False, f"Window list: {error}")
        return
    screens = desktop.screens()
    sizes = ", ".join(f"{screen.monitor} at {screen.whole.width}x{screen.whole.height}" for screen in screens)
    yield Finding(True, f"Display and permission: {sizes}.")
    if windows and all(screen.pixels.min() == screen.pixels.max() for screen in screens):
        yield Finding(
            False, "Frames: blank, though windows are open; check the graphics driver and the permission."
        )
    else:
        yield Finding(
            True, "Frames: not blank." if windows else "Frames: there is no window to judge them by."
        )


def _recorder(home: Home) -> Iterator[Finding]:
    if not (daemon := RunningDaemon.find(home)):
        yield Finding(None, "Recorder: not running; `recall start` starts it.")
        return
    status = daemon.status()
    yield from (Finding(False, f"Recorder: {problem}") for problem in status.problems)
    if not status.problems:
        yield Finding(True, f"Recorder: {status.state}.")
    yield from (Finding(None, f"Recorder: {note}") for note in daemon.report().notes)


def _ocr(home: Home) -> Iterator[Finding]:
    from recall.ocr.models import load_model
    from recall.ocr.reader import Reader

    picture = Image.new("RGB", (320, 64), "white")
    ImageDraw.Draw(picture).text((16, 16), _SAMPLE, "black", ImageFont.load_default(24))
    lines = Reader(load_model(load_settings(home.settings_file).text.script)).read(picture)
    if " ".join(line.text for line in lines).casefold() != _SAMPLE.casefold():
        raise RecallError("a sample was misread; install Recall again, or set text.script to default.")
    yield Finding(True, "OCR: reads a sample.")


def _models(home: Home) -> Iterator[Finding]:
    settings = load_settings(home.settings_file)
    meaning, visual = settings.meaning, settings.visual
    for name, is_on, is_there in [
        ("Meaning", meaning.enabled, meaning.enabled and locate_encoder(meaning.model)),
        ("Visual", visual.enabled, visual.enabled and visual.source.locate()),
    ]:
        if is_there:
            yield Finding(True, f"{name} model: present.")
        else:
            yield Finding(
                None, f"{name} model: {'not downloaded yet; `recall start` does that' if is_on else 'off'}."
            )


def _key(home: Home) -> Iterator[Finding]:
    if not home.store_file.exists():
        yield Finding(None, "Key: none yet; `recall start` makes one.")
        return
    with Store.open(home) as store:
        if store.key.file:
            yield Finding(
                None, f"Key: in {store.key.file}; with a keyring, such as gnome-keyring, it moves there."
            )
        else:
            yield Finding(True, "Key: in the keyring.")
        if Fact.KEY_SHOWN not in store.facts:
            yield Finding(None, "Recovery key: not yet written down; `recall key` shows it.")


def _store(home: Home, thorough: bool) -> Iterator[Finding]:
    if home.store_file.exists():
        with Store.open(home) as store:
            if thorough or store.size_in_bytes() <= _QUICKLY_CHECKED_BYTES:
                store.check()
                yield Finding(True, "Store: every page is whole.")
            else:
                store.require_undamaged()
                yield Finding(
                    None, "Store: no damage has been met; `recall doctor --store` reads every page."
                )


def _disk(home: Home) -> Iterator[Finding]:
    free = shutil.disk_usage(make_private_folder(home.data)).free
    advice = "" if free >= MIN_FREE_BYTES else " Free some, or lower storage.max_size."
    yield Finding(not advice, f"Disk: {humanize.naturalsize(free)} free for {home.data}.{advice}")


def _service(home: Home) -> Iterator[Finding]:
    if not (installed := installed_managers()):
        yield Finding(None, "Service: not installed; `recall service install` starts Recall at each login.")
    elif find_runner(home):
        yield Finding(True, f"Service: running, from {installed[0].name}.")
    else:
        yield Finding(False, "Service: installed but not running; `recall service install` starts it again.")


def _tray(_: Home) -> Iterator[Finding]:
    """Never a failure, since recording does without it."""
    try:
        with closing(Icon()) as icon:
            has_menu = icon.has_menu
    except Exception as error:
        yield Finding(None, f"Tray: {describe(error)}")
        return
    if sys.platform == "linux" and not _has_tray_host():
        yield Finding(
            None, "Tray: this desktop shows none; GNOME needs its AppIndicator extension. Use `recall open`."
        )
    if has_menu:
        yield Finding(True, "Tray: the icon has a menu.")
    else:
        yield Finding(None, f"Tray: a click opens the page; a menu takes a session bus and {MENU_PACKAGES}.")


def _has_tray_host() -> bool:
    from recall.capture.session import Session

    with closing(Session()) as session:
        return session.has("org.kde.StatusNotifierWatcher") or has_xembed_tray()
