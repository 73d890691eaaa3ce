"""Pixels from the ScreenCast portal, which asks the user once and then keeps to a restore token."""

import math
import secrets
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, Message, new_method_call
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg

from recall.capture.desktop import Screen, Unready
from recall.capture.wayland.compositor import Monitor
from recall.capture.wayland.pipewire import require_gstreamer, take_frame
from recall.errors import RecallError
from recall.home import write_private
from recall.scene import Box

_PORTAL = DBusAddress(
    "/org/freedesktop/portal/desktop", "org.freedesktop.portal.Desktop", "org.freedesktop.portal.ScreenCast"
)
_MONITORS, _UNTIL_REVOKED = 1, 2
_GRANTED, _CANCELLED = 0, 1
_RETRY_SECONDS = 600
_REFUSED = "Sharing the screen was refused; stop and start Recall to be asked again."
_PATIENCE_SECONDS, _PROMPT_POLL_SECONDS = 10, 2

type Options = dict[str, tuple[str, Any]]  # each with its D-Bus type


class ScreenCast:
    def __init__(self, token_file: Path) -> None:
        self._token_file = token_file
        self._cleanup = ExitStack()
        self._bus: DBusConnection | None = None
        self._responses: deque[Message] = deque()
        self._session = self._request = ""
        self._streams: list[tuple[int, Options]] = []
        self.notes: list[str] = []
        self._denial, self._denied_until = "", math.inf

    def screens(self, monitors: Sequence[Monitor]) -> list[Screen]:
        if self._denial and time.monotonic() < self._denied_until:
            raise Unready(self._denial)
        if self._denial:
            raise RecallError(self._denial)  # so that it is opened anew
        require_gstreamer()
        try:
            if not self._bus:
                self._start()
            self._streams = self._streams or self._await_streams()
            screens = [one for stream in self._streams for one in self._screens_of(*stream, monitors)]
            note = f"A monitor is not shared; to choose again, delete {self._token_file} and restart Recall."
            self.notes = [note] if len(screens) < len(monitors) else []
            return screens
        except DBusErrorResponse, KeyError, OSError:
            raise RecallError(
                "The ScreenCast portal does not answer; is xdg-desktop-portal installed?"
            ) from None

    def close(self) -> None:
        self._cleanup.close()  # the session ends with its connection

    def _start(self) -> None:
        self._bus = bus = self._cleanup.enter_context(open_dbus_connection("SESSION", enable_fds=True))
        rule = MatchRule(type="signal", interface="org.freedesktop.portal.Request", member="Response")
        bus.send_and_get_reply(message_bus.AddMatch(rule), timeout=_PATIENCE_SECONDS)
        self._cleanup.enter_context(bus.filter(rule, queue=self._responses))
        self._ask("CreateSession", "", (), {"session_handle_token": ("s", "recall")})
        self._session = self._response(_PATIENCE_SECONDS)["session_handle"][1]
        options: Options = {
            "types": ("u", _MONITORS),
            "multiple": ("b", True),
            "persist_mode": ("u", _UNTIL_REVOKED),
        }
        with suppress(FileNotFoundError):
            options["restore_token"] = "s", self._token_file.read_text()
        self._ask("SelectSources", "o", (self._session,), options)
        self._response(_PATIENCE_SECONDS)
        self._ask("Start", "os", (self._session, ""), {})

    def _await_streams(self) -> list[tuple[int, Options]]:
        try:
            results = self._response(_PROMPT_POLL_SECONDS)
        except TimeoutError:
            raise Unready("The desktop is asking whether Recall may record; choose every monitor.") from None
        if "restore_token" in results:  # each is good for one use
            write_private(self._token_file, results["restore_token"][1])
        return list(results["streams"][1])

    def _ask(self, method: str, signature: str, arguments: tuple[str, ...], options: Options) -> None:
        options = options | {"handle_token": ("s", f"recall{secrets.token_hex(8)}")}
        self._request = self._call(method, signature, arguments, options)

    def _call(self, method: str, signature: str, arguments: tuple[str, ...], options: Options) -> Any:
        assert self._bus
        call = new_method_call(_PORTAL, method, f"{signature}a{{sv}}", (*arguments, options))
        return unwrap_msg(self._bus.send_and_get_reply(call, timeout=_PATIENCE_SECONDS))[0]

    def _response(self, seconds: float) -> Options:
        assert self._bus
        while True:
            signal = self._bus.recv_until_filtered(self._responses, timeout=seconds)
            if signal.header.fields[HeaderFields.path] == self._request:
                code, results = signal.body
                if code != _GRANTED:  # asking again at each look would never let the user be
                    self._denial = (
                        _REFUSED if code == _CANCELLED else "The desktop failed to share the screen."
                    )
                    self._denied_until = math.inf if code == _CANCELLED else time.monotonic() + _RETRY_SECONDS
                    raise Unready(self._denial)
                return dict(results)

    def _screens_of(self, node: int, properties: Options, monitors: Sequence[Monitor]) -> list[Screen]:
        with self._call("OpenPipeWireRemote", "o", (self._session,), {}) as remote:
            pixels = take_frame(remote.fileno(), node)
        if not monitors:
            number = self._streams.index((node, properties)) + 1
            return [Screen(str(number), Box(0, 0, *pixels.shape[::-1]), pixels)]
        place, size = (
            tuple(properties[key][1]) if key in properties else None for key in ("position", "size")
        )
        whole = Screen("", reduce(Box.joined, (one.box for one in monitors)), pixels)
        if len(monitors) == 1 or size == whole.box[2:]:  # KDE's "Full workspace"
            return [
                Screen(one.name, one.box, np.ascontiguousarray(pixels[whole.place(one.box).slices]))
                for one in monitors
            ]
        fitting = [one for one in monitors if (place == one.box[:2] if place else size == one.box[2:])]
        if len(fitting) == 1:
            return [Screen(fitting[0].name, fitting[0].box, pixels)]
        # A mask would land in the wrong place.
        if place:
            raise RecallError(
                "A shared screen cannot be matched to a monitor, as when they were just rearranged."
            )
        self._token_file.unlink(missing_ok=True)
        self._denial = (
            "The shared screens cannot be told apart; restart Recall, and share the full workspace."
        )
        raise Unready(self._denial)
