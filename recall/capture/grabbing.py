"""Pixels through mss, which serves X11, macOS and Windows."""

import mss
import numpy as np

from recall.capture.desktop import Screen
from recall.errors import RecallError
from recall.scene import Box


def grab_monitors(**options: str) -> list[Screen]:
    try:
        # A new instance each time, since one never notices that monitors have come or gone.
        with mss.MSS(**options) as grabber:  # type: ignore[arg-type]
            monitors = list(enumerate(grabber.monitors[1:] or grabber.monitors, start=1))
            screens: list[Screen] = []
            for number, monitor in sorted(monitors, key=lambda one: -one[1]["width"] * one[1]["height"]):
                box = Box(*(monitor[field] for field in Box._fields))
                # A monitor that mirrors another, or a part of it, shows nothing new.
                if not any(larger.box.contains(box) for larger in screens):
                    shot = grabber.grab(monitor)
                    pixels = np.frombuffer(shot.raw, np.uint32).reshape(-1, shot.width)
                    screens.append(Screen(str(monitor.get("output", number)), box, pixels))
            return screens
    except mss.ScreenShotError as error:
        raise RecallError(f"The screen cannot be captured ({error}).") from None
