"""Real sway, grim and PipeWire. Hyprland and the portal have stand-ins, since theirs need a GPU."""

import json
import os
import socket
import threading
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from jeepney import DBusAddress, new_signal
from wayland_desktop import SwayDesktop

from recall import RecallError
from recall.capture.camera import Camera
from recall.capture.desktop import NoWindowList, Unready, open_desktop
from recall.capture.wayland.compositor import Compositor, Monitor
from recall.capture.wayland.hyprland import Hyprland
from recall.capture.wayland.portal import ScreenCast
from recall.capture.wayland.sway import Sway
from recall.scene import Box, Kind
from recall.settings import PrivacySettings
from tests.capture.test_camera import PLAIN, RULES, SECRET, count, titles
from tests.services import service
from tests.support import recall, recall_json, wait_for
from tests.traces import EVERYWHERE, Traces


@pytest.fixture
def start_sway(home, monkeypatch):
    with ExitStack() as cleanup:

        def start(*config):
            sway = cleanup.enter_context(SwayDesktop(*config))
            for name, value in sway.environment.items():
                monkeypatch.setenv(name, value)
            return sway

        yield start


def test_record_then_search_with_an_excluded_window_beside(start_sway, home):
    sway = start_sway()
    recall("config", "set", "visual.model", "off")
    sway.open_terminal("quince vault", "marmalade", app="org.keepassxc.KeePassXC")
    sway.open_terminal("Pantry", "lantern")
    assert "recording" in recall("start").stdout
    [hit] = wait_for(lambda: recall_json("search", "lantern"))
    assert (hit["app"], hit["title"], hit["monitor"]) == ("foot", "Pantry", "HEADLESS-1")
    recall("stop")
    traces = Traces(home)
    assert (traces.of("marmalade"), traces.of("quince"), traces.of("lantern")) == (set(), set(), EVERYWHERE)


def test_masks_hold_on_a_scaled_second_monitor_in_tabs_and_under_menus(start_sway, tmp_path):
    sway = start_sway("output HEADLESS-1 resolution 640x480\nclient.unfocused #ff00ff #ff00ff #ff00ff")
    sway.command("create_output")
    sway.command("output HEADLESS-2 resolution 1200x900 scale 1.5 position 640 0; focus output HEADLESS-2")
    sway.open_terminal("My Bank", "", f"{SECRET:06x}")
    with closing(open_desktop(tmp_path)) as desktop:
        shoot = Camera(desktop, lambda: RULES).shoot
        assert [(shot.screen.pixels.shape, shot.screen.pixels.any()) for shot in shoot()][1] == (
            (900, 1200),
            False,
        )
        sway.open_terminal("Notes", "", f"{PLAIN:06x}")
        for layout in ("splith", "splitv", "tabbed", "stacking"):
            sway.command("layout", layout)
            wait_for(lambda: count(shoot(), PLAIN) > 400_000, 20)
            assert (count(shots := shoot(), SECRET), titles(shots)) == (0, ["Notes"])


def test_a_locker_and_idleness_are_noticed(start_sway, tmp_path):
    sway = start_sway()
    with closing(open_desktop(tmp_path)) as desktop:
        wait_for(lambda: desktop.idle_seconds() > 1, 20)
        assert not desktop.is_locked()
        locker = sway.run("sh", "-c", "cp /bin/sleep swaylock && exec ./swaylock 99")
        wait_for(desktop.is_locked, 20)
        locker.kill()
        wait_for(lambda: not desktop.is_locked(), 20)


def test_a_compositor_that_lists_no_windows_is_not_recorded(monkeypatch, tmp_path):
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-9")
    for name, advice in [
        ("COSMIC", "does not list"),
        ("ubuntu:GNOME", "recall service install"),
        ("KDE", "KWin"),
    ]:
        monkeypatch.setenv("XDG_CURRENT_DESKTOP", name)
        with closing(open_desktop(tmp_path)) as desktop, pytest.raises(NoWindowList, match=advice):
            Camera(desktop, PrivacySettings).shoot()


class Portal:
    """As the ScreenCast specification has it: each restore token is good once, and without one it asks."""

    def __init__(self, answer=0, node=0):
        self._node = node  # of a running PipeWire, if there is one
        self.answer, self.prompts, self._token, self._given = answer, 0, None, None

    def serving(self):
        methods = {
            name: getattr(self, name.lower())
            for name in ("CreateSession", "SelectSources", "Start", "OpenPipeWireRemote")
        }
        return service("org.freedesktop.portal.Desktop", **methods)

    def createsession(self, call, bus):
        return self._respond(call, bus, 0, {"session_handle": ("s", "/session")})

    def selectsources(self, call, bus):
        assert call.body[1]["persist_mode"] == ("u", 2)
        self._given = call.body[1].get("restore_token", ("s", "none"))[1]
        return self._respond(call, bus, 0, {})

    def start(self, call, bus):
        self.prompts += self._given != self._token
        self._token = f"token {time.monotonic()}"
        streams = [(self._node, {"position": ("(ii)", (800, 0)), "size": ("(ii)", (800, 600))})]
        return self._respond(
            call, bus, self.answer, {"streams": ("a(ua{sv})", streams), "restore_token": ("s", self._token)}
        )

    def openpipewireremote(self, call, bus):
        self.remote = socket.socket(socket.AF_UNIX)
        if self._node:
            self.remote.connect(f"{os.environ['XDG_RUNTIME_DIR']}/pipewire-0")
        return "h", self.remote

    def _respond(self, call, bus, code, results):
        request = DBusAddress(
            f"/request/{call.body[-1]['handle_token'][1]}", interface="org.freedesktop.portal.Request"
        )
        bus.send(new_signal(request, "Response", "ua{sv}", (code, results)))
        return "o", request.object_path


MONITORS = [Monitor("left", Box(0, 0, 800, 600)), Monitor("right", Box(800, 0, 800, 600))]


def test_the_portal_asks_once_and_a_stream_is_matched_to_its_monitor(session_bus, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "recall.capture.wayland.portal.take_frame", lambda *_: np.zeros((1200, 1600), np.uint32)
    )
    with (portal := Portal()).serving():
        for _ in range(3):
            with closing(ScreenCast(tmp_path / "token")) as cast:
                assert [screen.monitor for screen in cast.screens(MONITORS)] == ["right"]
                with pytest.raises(RecallError, match="cannot be matched"):
                    cast.screens([MONITORS[0], Monitor("below", Box(0, 600, 800, 600))])
    assert portal.prompts == 1


def test_frames_come_through_pipewire_and_are_masked(start_sway, session_bus, tmp_path, monkeypatch):
    monkeypatch.setattr(Sway, "has_screencopy", False)
    sway = start_sway()
    sway.open_terminal("My Bank", "")
    sway.open_terminal("Notes", "")
    with (
        Portal(node=sway.stream_colour(0x102030, session_bus)).serving(),
        closing(open_desktop(tmp_path)) as desktop,
    ):
        for _ in range(2):
            [shot] = Camera(desktop, lambda: RULES).shoot()
            assert (shot.screen.pixels.shape, *shot.screen.pixels[200, [100, 500]] & 0xFFFFFF) == (
                (360, 642),
                0,
                0x102030,
            )


def test_after_a_refusal_it_does_not_ask_again(session_bus, tmp_path):
    with (portal := Portal(answer=1)).serving(), closing(ScreenCast(tmp_path / "token")) as cast:
        for _ in range(3):
            with pytest.raises(Unready, match="refused"):
                cast.screens(Compositor().monitors())
    assert portal.prompts == 1


def test_hyprland_lists_only_the_workspaces_on_show(tmp_path_factory, monkeypatch):
    def client(title, workspace, focus):
        place = {"at": [10, 40], "size": [500, 400], "workspace": {"id": workspace}, "focusHistoryID": focus}
        return place | {
            "mapped": True,
            "hidden": False,
            "floating": False,
            "class": "foot",
            "title": title,
            "address": title,
            "pid": 1,
        }

    monitor = {"name": "DP-1", "x": 0, "y": 0, "width": 3840, "height": 2160, "scale": 2, "transform": 1}
    monitor |= {"activeWorkspace": {"id": 1}, "specialWorkspace": {"id": -98}, "reserved": [0, 30, 0, 0]}
    answers = {
        b"j/monitors": [monitor],
        b"j/clients": [client("a", 1, 1), client("b", 2, 2), client("c", -98, 0)],
    }
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder := tmp_path_factory.mktemp("run")))
    (folder / "hypr/one").mkdir(parents=True)

    def answer():
        for _ in range(3):
            with listener.accept()[0] as connection:
                connection.sendall(json.dumps(answers[connection.recv(99)]).encode())

    with socket.create_server(str(folder / "hypr/one/.socket.sock"), family=socket.AF_UNIX) as listener:
        threading.Thread(target=answer, daemon=True).start()
        assert Hyprland("one").monitors() == [Monitor("DP-1", Box(0, 0, 1080, 1920), 2)]
        listed = [(one.kind, one.window.caption.title) for one in Hyprland("one").windows()]
    assert listed == [(Kind.POPUP, ""), (Kind.MAIN, "c"), (Kind.MAIN, "a"), (Kind.PANEL, "")]
