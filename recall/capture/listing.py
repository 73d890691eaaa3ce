"""For desktops that give little more than a window's name and place."""

import re
from collections.abc import Hashable

from recall.processes import name_of
from recall.scene import Box, Caption, Kind, LiveWindow, Window

_OFTEN_SEE_THROUGH = re.compile(
    r"term|tty|konsole|console|foot|tilix|ptyxis|guake|yakuake|warp", re.IGNORECASE
)
_CORNER = 4  # points, by which a box must shrink to lie within rounded corners


def live_window(
    caption: Caption,
    box: Box,
    handle: Hashable,
    pid: int | None,
    *,
    focused: bool = False,
    kind: Kind = Kind.MAIN,
    extent: Box | None = None,
    is_solid: bool = True,
    has_square_corners: bool = False,
) -> LiveWindow:
    """`is_solid` is false if the desktop fades it. Its program may still draw it see-through."""
    covers = is_solid and kind in (Kind.MAIN, Kind.DIALOG) and not _OFTEN_SEE_THROUGH.search(caption.app)
    return LiveWindow(
        Window(caption, box, focused),
        handle,
        program=pid,
        extent=box.joined(extent or box),
        opaque=box.grown(0 if has_square_corners else -_CORNER) if covers else None,
        kind=kind,
        aliases=(name_of(pid),),
    )


def unlisted_menus(focused: LiveWindow, monitor: Box) -> LiveWindow:
    """Stands for menus that are not listed. They may be anywhere, and are hidden with their window."""
    return LiveWindow(Window(Caption("", ""), monitor), focused.handle, None, monitor, kind=Kind.POPUP)


def bars(monitor: Box, work_area: Box) -> list[LiveWindow]:
    """What is kept free above and below the windows."""
    above = monitor._replace(height=work_area.top - monitor.top)
    below = monitor._replace(top=work_area.bottom, height=monitor.bottom - work_area.bottom)
    return [
        live_window(Caption("", ""), box, box, None, kind=Kind.PANEL)
        for box in (above, below)
        if box.height > 0
    ]
