"""A compositor that is listed by a script of ours running inside it. Both scripts give the same JSON."""

import json
from typing import Any

from recall.capture.desktop import NoWindowList
from recall.capture.listing import live_window
from recall.capture.wayland.compositor import Compositor, Monitor
from recall.scene import Box, Caption, Kind, LiveWindow


class Scripted(Compositor):
    def monitors(self) -> list[Monitor]:
        listed = self._scene_or_none().get("monitors", ())
        return [Monitor(str(number), _box(box)) for number, box in enumerate(listed, start=1)]

    def windows(self) -> list[LiveWindow]:
        return [
            live_window(
                Caption.of(one["app"], one["title"]),
                _box(one["box"]),
                one["id"],
                one["pid"] if one["pid"] > 0 else None,
                focused=one["focused"],
                kind=Kind[one["kind"]],
                extent=_box(one["extent"]),
                is_solid=one["solid"],
            )
            for one in reversed(json.loads(self._describe())["windows"])
        ]

    def shows_overview(self) -> bool:
        return bool(self._scene_or_none().get("overview"))

    def _describe(self) -> str:
        """Raises `NoWindowList` if the script is not running."""
        raise NotImplementedError

    def _scene_or_none(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._describe()))
        except NoWindowList:
            return {}


def _box(numbers: list[float]) -> Box:
    return Box(*map(round, numbers))
