"""Real windows, each filled with a colour of its own."""

import random
import subprocess
import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from desktop import Desktop
from Xlib import X, Xatom
from Xlib.display import Display

from recall.capture import desktop as desktop_module
from recall.capture.camera import Camera
from recall.capture.desktop import NoWindowList, Screen, open_desktop
from recall.capture.x11 import X11Desktop
from recall.daemon.recorder import Recorder
from recall.privacy.exclusions import PAGE_TITLE
from recall.scene import Box, Caption, LiveWindow, Window
from recall.settings import PrivacySettings
from tests.daemon.test_recorder import INTERVAL
from tests.support import wait_for

SECRET, PLAIN = 0xFF00FF, 0x00FF00
RULES = PrivacySettings(exclude_apps=["VAULT"], exclude_titles=["my bank"])


class Program:
    def __init__(self, desktop):
        self.server = Display(desktop.display)

    def open(self, colour, place, app="App", title="Title", **options):
        root = self.server.screen().root
        window = root.create_window(*place, 0, X.CopyFromParent, background_pixel=colour, **options)
        window.set_wm_class(app.lower(), app)
        window.set_wm_normal_hints(flags=1)  # the position is the user's
        self.retitle(window, title)
        window.map()
        wait_for(lambda: window.get_attributes().map_state == X.IsViewable)
        return window

    def retitle(self, window, title):
        name, text = map(self.server.get_atom, ("_NET_WM_NAME", "UTF8_STRING"))
        window.change_property(name, text, 8, title.encode())
        self.server.sync()


@pytest.fixture
def program(desktop):
    program = Program(desktop)
    yield program
    program.server.close()


@pytest.fixture
def shoot(desktop):
    with closing(open_desktop(None)) as x11:
        yield Camera(x11, lambda: RULES).shoot


def count(shots, colour):
    return sum(np.count_nonzero(shot.screen.pixels & 0xFFFFFF == colour) for shot in shots)


def titles(shots):
    return [window.caption.title for shot in shots for window in shot.windows]


@contextmanager
def repeating(*steps):
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            for step in steps:
                step()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize(
    ("app", "title"),
    [
        ("My-Vault", ""),
        ("Web", "My\u200b  Bänk"),
        ("KeePassXC", ""),
        ("Gcr-prompter", ""),
        ("Web", PAGE_TITLE),
    ],
)
def test_an_unfocused_excluded_window_is_black_with_its_title_bar(program, shoot, app, title):
    program.open(SECRET, (100, 100, 300, 200), app, title)
    program.open(PLAIN, (700, 100, 300, 200))
    [shot] = shots = shoot()
    assert not shot.screen.pixels[:, :690].any()
    assert (count(shots, PLAIN), titles(shots)) == (300 * 200, ["Title"])


def test_what_lies_over_a_hidden_window_is_kept_unless_it_is_see_through(desktop, program, shoot):
    program.open(SECRET, (0, 0, 1200, 600), "Vault")
    front = program.open(PLAIN, (300, 200, 300, 200))
    assert (count(shots := shoot(), PLAIN), count(shots, SECRET)) == (300 * 200, 0)
    desktop.run("xcompmgr")
    wait_for(lambda: program.server.get_selection_owner(program.server.get_atom("_NET_WM_CM_S0")))
    front.change_property(program.server.get_atom("_NET_WM_WINDOW_OPACITY"), Xatom.CARDINAL, 32, [2**31])
    program.server.sync()
    assert not shoot()[0].screen.pixels[:600, :1200].any()


def test_menus_dialogs_and_task_bars_go_with_it_on_every_monitor(desktop, program, shoot):
    desktop.divide_into_monitors(2)
    main = program.open(SECRET, (500, 100, 300, 200), "Web", "My Bank")
    program.open(SECRET, (900, 400, 100, 100), "", "", override_redirect=True)
    program.open(SECRET, (100, 400, 100, 100), "Web", "Confirm").set_wm_transient_for(main)
    terminal = desktop.open_terminal((0, 600, 1280, 60), "Panel")
    kind, dock = map(program.server.get_atom, ("_NET_WM_WINDOW_TYPE", "_NET_WM_WINDOW_TYPE_DOCK"))
    program.server.create_resource_object("window", int(terminal)).change_property(
        kind, Xatom.ATOM, 32, [dock]
    )
    program.server.sync()
    assert [shot.screen.pixels.any() for shot in shoot()] == [False, False]
    desktop.xdotool("windowminimize", "--sync", str(main.id))
    assert not any(shot.screen.pixels[600:].any() for _ in range(2) for shot in shoot())


@pytest.mark.parametrize("restless", ["opens", "flashes", "moves", "is renamed"])
def test_a_restless_window_never_leaks(program, shoot, restless):
    window = program.open(SECRET, (0, 0, 200, 200), "App", "My Bank", override_redirect=restless == "flashes")

    def pausing(seconds, step):
        return lambda: (step(), program.server.sync(), time.sleep(seconds))

    def paint(colour):
        window.change_attributes(background_pixel=colour)
        window.clear_area()

    steps = {
        "opens": [pausing(0.37, window.unmap), pausing(0.03, window.map)],
        "flashes": [pausing(0.45, window.unmap), pausing(0.001, window.map)],
        "moves": [pausing(0.01, lambda x=x: window.configure(x=x, y=x % 500)) for x in (0, 900, 300)],
        "is renamed": [  # with its pixels ahead of its title one way, and behind it the other
            pausing(0.02, lambda: program.retitle(window, "News")),
            pausing(0.4, lambda: paint(PLAIN)),
            pausing(0.005, lambda: paint(SECRET)),
            pausing(0.3, lambda: program.retitle(window, "My Bank")),
        ],
    }[restless]
    with repeating(*steps):
        shots = [shot for _ in range(8) for shot in shoot()]
    assert shots
    assert (count(shots, SECRET), "My Bank" in titles(shots)) == (0, False)


def test_windows_that_vanish_while_they_are_listed_are_no_error(desktop, program):
    def come_and_go():
        window = program.server.screen().root.create_window(0, 0, 90, 90, 0, 0)
        window.map()
        program.server.sync()
        time.sleep(rng.uniform(0, 0.01))
        window.destroy()
        program.server.sync()

    program.open(PLAIN, (700, 100, 300, 200), "App", "News")
    rng, listed = random.Random(0), set()
    with closing(X11Desktop(desktop.display)) as server, repeating(come_and_go):
        for _ in range(300):
            server.await_windows(0.01)
            shown = [one.window.caption.title for one in server.windows()]
            assert "News" in shown
            listed.add(len(shown))
    assert len(listed) > 1


def test_with_no_window_manager_windows_are_still_hidden(desktop, program, shoot):
    desktop.end_window_manager()
    program.open(SECRET, (100, 100, 300, 200), "Vault")
    program.open(PLAIN, (700, 100, 300, 200))
    assert (count(shots := shoot(), PLAIN), count(shots, SECRET)) == (300 * 200, 0)


def test_nothing_is_taken_under_a_screensaver_or_a_locker(desktop, shoot):
    subprocess.run(["xset", "s", "activate"], check=True)
    assert shoot() == []
    subprocess.run(["xset", "s", "reset"], check=True)
    assert shoot()
    locker = desktop.run("i3lock", "--nofork")
    wait_for(lambda: shoot() == [], 20)
    locker.terminate()
    wait_for(shoot, 20)


class Retina(desktop_module.Desktop):
    """A stand-in for a desktop whose pixels are half a point, and that can lose its list of windows."""

    listing = (LiveWindow(Window(Caption("Vault", ""), Box(-90, 5, 10, 10)), 1, 1, Box(-90, 5, 10, 10)),)

    def screens(self):
        return [Screen("left", Box(-100, 0, 100, 50), np.full((100, 200), PLAIN, np.uint32))]

    def windows(self):
        if not self.listing:
            raise NoWindowList("Windows cannot be listed.")
        return list(self.listing)

    def await_windows(self, seconds):
        time.sleep(seconds)

    def is_locked(self):
        return False

    def idle_seconds(self):
        return 0


def test_a_mask_follows_the_scale():
    [shot] = Camera(Retina(), lambda: RULES).shoot()
    assert np.argwhere(shot.screen.pixels == 0)[[0, -1]].tolist() == [[10, 20], [29, 39]]


def test_with_no_list_of_windows_nothing_is_recorded_until_exclusions_are_off(store, monkeypatch):
    (blind := Retina()).listing, settings = (), [RULES]
    monkeypatch.setattr("recall.daemon.recorder.open_desktop", lambda _: blind)
    recorder = Recorder(store, lambda: False, lambda: settings[-1])
    recorder.tick(INTERVAL)
    assert ("privacy.exclusions false" in recorder.problem, store.frames.count()) == (True, 0)
    settings.append(PrivacySettings(exclusions=False))
    recorder.tick(INTERVAL)
    assert (recorder.problem, store.frames.count(), len(recorder.notes)) == (None, 1, 1)


def page(tmp_path, colour):
    (path := tmp_path / f"{colour}.html").write_text(
        f"<title>Page {colour}</title><body bgcolor=#{colour:06x}>"
    )
    return path


@pytest.mark.parametrize(
    ("scale", "language", "flags"),
    [(1, "en", []), (2, "en", ["--force-dark-mode"]), (1, "he", ["--force-dark-mode"])],
)
def test_of_two_chromium_windows_only_the_incognito_one_is_hidden(
    tmp_path, monkeypatch, scale, language, flags
):
    with Desktop(1280, 400, scale=scale, environment={"LANGUAGE": language}) as desktop:
        monkeypatch.setenv("DISPLAY", desktop.display)
        with closing(open_desktop(None)) as x11:
            camera, shots = Camera(x11, PrivacySettings), []
            with repeating(lambda: shots.extend(camera.shoot())):
                ordinary = desktop.open_browser((0, 0, 630, 390), page(tmp_path, PLAIN), *flags)
                desktop.open_browser((640, 0, 630, 390), page(tmp_path, SECRET), "--incognito")
                wait_for(
                    lambda: desktop.settled_screenshot().getpixel((900 * scale, 300 * scale)) == (255, 0, 255)
                )
                desktop.focus(ordinary)
                wait_for(lambda: count(shots[-1:], PLAIN) > 100_000 and not camera.notes, 30)
    assert (count(shots, SECRET), any(str(SECRET) in title for title in titles(shots))) == (0, False)


def test_a_chromium_window_with_no_toolbar_is_hidden_and_named_unless_trusted(desktop, tmp_path):
    desktop.open_browser((0, 0, 630, 390), "", f"--app={page(tmp_path, PLAIN).as_uri()}")
    with closing(open_desktop(None)) as x11:
        trusting = Camera(x11, lambda: PrivacySettings(trusted_browsers=["chromium"]))
        wait_for(lambda: count(trusting.shoot(), PLAIN), 30)
        camera = Camera(x11, PrivacySettings)
        assert count(camera.shoot(), PLAIN) == 0
        assert "A window of Chromium is hidden until" in camera.notes[0]


def test_of_two_firefox_windows_only_the_private_one_is_hidden(desktop, tmp_path, shoot):
    shots = []
    with repeating(lambda: shots.extend(shoot())):
        desktop.open_firefox((0, 0, 630, 500), page(tmp_path, PLAIN))
        desktop.open_with_key((640, 0, 630, 500), "ctrl+shift+p")

        def shows_the_page():
            desktop.press("ctrl+l")
            desktop.type(f"{page(tmp_path, SECRET).as_uri()}\n")
            return desktop.settled_screenshot().getpixel((900, 400)) == (255, 0, 255)

        wait_for(shows_the_page, 30)
        taken = len(shots)
        wait_for(lambda: count(shots[taken + 1 :][-1:], PLAIN) > 100_000, 30)
    assert (count(shots, SECRET), any(str(SECRET) in title for title in titles(shots))) == (0, False)
