"""Hyprland's monitors and windows, from the socket that hyprctl uses."""

import json
import os
import socket
from pathlib import Path
from typing import Any

from recall.capture.listing import bars, live_window, unlisted_menus
from recall.capture.wayland.compositor import Compositor, Monitor
from recall.errors import RecallError
from recall.scene import Box, Caption, LiveWindow

_DECORATION = 30  # points around a window, for its border and a group's bar of titles
_PATIENCE_SECONDS = 5


class Hyprland(Compositor):
    has_screencopy = True

    def __init__(self, signature: str) -> None:
        self._path = Path(os.environ.get("XDG_RUNTIME_DIR", ""), "hypr", signature, ".socket.sock")
        self._shown: object = None

    def shows_overview(self) -> bool:
        """Just after a switch of workspace, windows are still sliding."""
        shown = [
            (one["activeWorkspace"]["id"], one["specialWorkspace"]["id"]) for one in self._ask("monitors")
        ]
        last, self._shown = self._shown, shown
        return last not in (None, shown)

    def monitors(self) -> list[Monitor]:
        lit = (one for one in self._ask("monitors") if one.get("dpmsStatus", True))
        return [Monitor(one["name"], _box(one), one["scale"]) for one in lit]

    def windows(self) -> list[LiveWindow]:
        clients = [one for one in self._ask("clients") if one["mapped"] and not one["hidden"]]
        clients.sort(key=lambda one: (not one["floating"], one["focusHistoryID"]))
        found: list[LiveWindow] = []
        for monitor in self._ask("monitors"):
            shown = {monitor[which]["id"] for which in ("activeWorkspace", "specialWorkspace")}
            windows = [_to_window(one) for one in clients if one["workspace"]["id"] in shown]
            box, (_, above, _, below) = _box(monitor), monitor["reserved"]
            work_area = box._replace(top=box.top + above, height=box.height - above - below)
            menus = [unlisted_menus(one, box) for one in windows if one.window.focused]
            found += [*menus, *windows, *bars(box, work_area)]
        return found

    def _ask(self, what: str) -> Any:
        try:
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as reply:
                connection.settimeout(_PATIENCE_SECONDS)
                connection.connect(str(self._path))
                connection.sendall(f"j/{what}".encode())
                return json.loads(reply.read().decode(errors="replace"))
        except OSError, ValueError:
            raise RecallError("Hyprland does not answer.") from None


def _to_window(client: dict[str, Any]) -> LiveWindow:
    box = Box(*client["at"], *client["size"])
    return live_window(
        Caption.of(client["class"], client["title"]),
        box,
        client["address"],
        client["pid"],
        focused=client["focusHistoryID"] == 0,
        extent=box.grown(_DECORATION),
        is_solid=False,  # its opacity rules are not listed
    )


def _box(monitor: dict[str, Any]) -> Box:
    """Its size is listed in pixels, and before any rotation."""
    size = [round(monitor[side] / monitor["scale"]) for side in ("width", "height")]
    return Box(monitor["x"], monitor["y"], *(size[::-1] if monitor["transform"] % 2 else size))
