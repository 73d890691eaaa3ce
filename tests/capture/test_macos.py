"""With a stand-in for Quartz, so it proves the logic, and nothing of macOS itself."""

import importlib
import sys
from unittest.mock import Mock

import pytest

from recall.capture.desktop import Unready
from recall.scene import Box, Kind


def described(owner, layer, number, title=None):
    bounds = {"X": -100.0, "Y": 25.0, "Width": 800.0, "Height": 600.0}
    keys = {
        "OwnerName": owner,
        "Layer": layer,
        "Number": number,
        "OwnerPID": 1,
        "Alpha": 1.0,
        "Bounds": bounds,
    }
    return {f"kCGWindow{key}": value for key, value in (keys | ({"Name": title} if title else {})).items()}


@pytest.fixture
def quartz(monkeypatch):
    quartz = Mock(kCGWindowListOptionOnScreenOnly=1, kCGWindowListExcludeDesktopElements=16)
    quartz.CGDisplayIsAsleep.return_value = 0
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    quartz.desktop = importlib.reload(importlib.import_module("recall.capture.macos")).MacDesktop()
    return quartz


def test_upper_layers_cover_nothing_and_the_first_ordinary_window_has_the_focus(quartz):
    quartz.CGWindowListCopyWindowInfo.return_value = [
        described("Dock", 20, 1),
        described("Notes", 0, 2, "List"),
    ]
    dock, notes = quartz.desktop.windows()
    assert (dock.kind, dock.opaque, dock.window.focused) == (Kind.POPUP, None, False)
    assert (notes.kind, notes.extent, notes.window.focused) == (Kind.MAIN, Box(-100, 25, 800, 600), True)


@pytest.mark.parametrize("says_it_may", [False, True])
def test_wallpaper_alone_is_never_recorded(quartz, says_it_may):
    quartz.CGPreflightScreenCaptureAccess.return_value = says_it_may
    quartz.CGWindowListCopyWindowInfo.return_value = [described("Notes", 0, 2)]
    for _ in range(2):
        with pytest.raises(Unready, match="Screen Recording"):
            quartz.desktop.screens()
    assert quartz.CGRequestScreenCaptureAccess.call_count == (not says_it_may)


@pytest.mark.parametrize(
    ("session", "is_locked"),
    [
        ({"kCGSSessionOnConsoleKey": 1}, False),
        ({"kCGSSessionOnConsoleKey": 1, "CGSSessionScreenIsLocked": 1}, True),
        (None, True),
    ],
)
def test_the_lock(quartz, session, is_locked):
    quartz.CGWindowListCopyWindowInfo.return_value = []
    quartz.CGSessionCopyCurrentDictionary.return_value = session
    assert quartz.desktop.is_locked() == is_locked
