import subprocess
from contextlib import closing

import pytest
from desktop import Desktop
from Xlib import Xatom
from Xlib.display import Display

from recall.capture.camera import Camera
from recall.capture.desktop import open_desktop
from recall.errors import RecallError
from recall.pictures.cells import to_image
from recall.scene import Caption
from recall.settings import PrivacySettings
from tests.support import wait_for


def take_shots(desktop):
    return Camera(desktop, PrivacySettings).shoot()


def test_windows_come_front_to_back_with_their_title_bars(desktop):
    desktop.open_terminal((450, 250, 100, 80), title="buried")
    desktop.open_terminal((20, 30, 600, 400), title="behind")
    minimised = desktop.open_terminal((700, 30, 300, 200), title="minimised")
    desktop.xdotool("windowminimize", "--sync", minimised)
    desktop.open_terminal((400, 200, 600, 400), title="café 发票")
    expected = desktop.settled_screenshot()
    with closing(open_desktop(None)) as x11:
        [shot] = take_shots(x11)

    front, behind = shot.windows
    assert (front.caption, front.focused) == (Caption("XTerm", "café 发票"), True)
    assert (behind.caption, behind.focused) == (Caption("XTerm", "behind"), False)
    assert front.box[:2] == (400, 200)
    assert to_image(shot.screen.pixels) == expected
    assert expected.getbbox() == (20, 30, front.box.right, front.box.bottom)


def test_a_display_that_goes_away_is_named(monkeypatch):
    with Desktop(640, 480) as desktop:
        monkeypatch.setenv("DISPLAY", desktop.display)
        x11 = open_desktop(None)
        assert wait_for(lambda: take_shots(x11))[0].windows == []
    with pytest.raises(RecallError, match="gone away"):
        take_shots(x11)
    x11.close()
    with pytest.raises(RecallError, match="cannot be opened"):
        open_desktop(None)


@pytest.mark.parametrize(
    ("name", "value"),
    [("_NET_WM_STATE", "_NET_WM_STATE_HIDDEN"), ("_NET_WM_WINDOW_TYPE", "_NET_WM_WINDOW_TYPE_DESKTOP")],
)
def test_a_mapped_window_that_is_marked_hidden_or_wallpaper_is_left_out(desktop, name, value):
    number = int(desktop.open_terminal((20, 30, 300, 200)))
    with closing(Display(desktop.display)) as x, closing(open_desktop(None)) as x11:
        assert len(x11.windows()) == 1
        window = x.create_resource_object("window", number)
        window.change_property(x.get_atom(name), Xatom.ATOM, 32, [x.get_atom(value)])
        x.sync()
        assert take_shots(x11)[0].windows == []


def test_each_monitor_has_its_own_windows_and_a_mirror_counts_once(desktop):
    for name, place in [
        ("L", "640/170x720/190+0+0 screen"),
        ("R", "640/170x720/190+640+0 none"),
        ("M", "320/90x200/50+0+0 none"),
    ]:
        subprocess.run(["xrandr", "--setmonitor", name, *place.split()], check=True, capture_output=True)
    terminal = desktop.open_terminal((0, 0, 400, 300))
    # Moved once it has shrunk, since the manager keeps a wide window from leaving the screen.
    desktop.xdotool("windowmove", terminal, "700", "100")
    desktop.settled_screenshot()
    with closing(open_desktop(None)) as x11:
        left, right = sorted(take_shots(x11), key=lambda shot: shot.screen.box)
    assert (left.screen.box, left.windows) == ((0, 0, 640, 720), [])
    assert left.screen.monitor != right.screen.monitor
    assert [window.box[:2] for window in right.windows] == [(60, 100)]
    assert to_image(right.screen.pixels).getbbox()[:2] == (60, 100)
