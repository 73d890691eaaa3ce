"""sway's monitors and windows, from its IPC socket; see sway-ipc(7)."""

import json
import socket
import struct
from collections.abc import Iterator
from typing import Any

from recall.capture.listing import bars, live_window, unlisted_menus
from recall.capture.wayland.compositor import Compositor, Monitor
from recall.errors import RecallError
from recall.scene import Box, Caption, LiveWindow

_HEADER = struct.Struct("=6sII")  # magic, length, type
_GET_OUTPUTS, _GET_TREE = 3, 4
_PATIENCE_SECONDS = 5

type Node = dict[str, Any]


class Sway(Compositor):
    has_screencopy = True

    def __init__(self, path: str) -> None:
        self._path = path

    def monitors(self) -> list[Monitor]:
        outputs = (
            one for one in self._ask(_GET_OUTPUTS) if one["active"] and one.get("power", one.get("dpms"))
        )
        return [Monitor(one["name"], _box(one["rect"]), one["scale"]) for one in outputs]

    def windows(self) -> list[LiveWindow]:
        found: list[LiveWindow] = []
        for output in self._ask(_GET_TREE)["nodes"]:
            monitor = _box(output["rect"])
            for workspace in (
                one for one in output["nodes"] if one["name"] == output.get("current_workspace")
            ):
                windows = list(_windows_in(workspace))
                menus = [unlisted_menus(one, monitor) for one in windows if one.window.focused]
                found += [*menus, *windows, *bars(monitor, _box(workspace["rect"]))]
        return found

    def _ask(self, kind: int) -> Any:
        try:
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
                connection.settimeout(_PATIENCE_SECONDS)
                connection.connect(self._path)
                connection.sendall(_HEADER.pack(b"i3-ipc", 0, kind))
                _, length, _ = _HEADER.unpack(replies.read(_HEADER.size))
                return json.loads(replies.read(length).decode(errors="replace"))
        except OSError, struct.error:
            raise RecallError("sway does not answer.") from None


def _windows_in(parent: Node) -> Iterator[LiveWindow]:
    """Floating ones first, the top one being listed last."""
    for node in [*reversed(parent["floating_nodes"]), *parent["nodes"]]:
        box, bar = _box(node["rect"]), _box(node["deco_rect"]).moved(*_box(parent["rect"])[:2])
        if "pid" not in node:
            yield from _windows_in(node)
            continue
        app = node.get("app_id") or node.get("window_properties", {}).get("class") or ""
        caption = Caption.of(app, node["name"] or "")
        if node["visible"]:
            extent = box.joined(bar) if bar.height else box
            yield live_window(
                caption, extent, node["id"], node["pid"], focused=node["focused"], has_square_corners=True
            )
        elif bar.height:  # a tab, which shows its title
            yield live_window(caption, bar, node["id"], node["pid"], is_solid=False)


def _box(rectangle: Node) -> Box:
    return Box(rectangle["x"], rectangle["y"], rectangle["width"], rectangle["height"])
