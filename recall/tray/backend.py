"""Chooses pystray's backend, and gets changes to the thread on which that one needs them."""

import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from importlib import import_module
from typing import Any

from recall.errors import RecallError

MENU_PACKAGES = "python3-gi and gir1.2-ayatanaappindicator3-0.1 on Debian, or PyGObject from pip"
# PyGObject has no wheels. The system's serves if it was built for this version of Python.
_SYSTEM_PACKAGES = ["/usr/lib/python3/dist-packages"] + [
    f"/usr/{lib}/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    for lib in ("lib64", "lib")
]


def load_pystray() -> Any:
    """It picks its backend as it is imported, and a missing GTK library is no ImportError."""
    if sys.platform != "linux" or "PYSTRAY_BACKEND" in os.environ:
        return import_module("pystray")
    sys.path += _SYSTEM_PACKAGES
    for backend in _backends_with_a_chance():
        os.environ["PYSTRAY_BACKEND"] = backend
        with suppress(Exception):
            return import_module("pystray")
    raise RecallError(f"There is no tray to put an icon in; on Wayland it takes {MENU_PACKAGES}.")


def _backends_with_a_chance() -> list[str]:
    from recall.capture.session import Session

    with closing(Session()) as session:
        if not session.connection():  # GTK's need one
            return ["xorg"]
        is_for_xembed = has_xembed_tray() and not session.has("org.kde.StatusNotifierWatcher")
    return ["gtk", "xorg"] if is_for_xembed else ["appindicator", "gtk", "xorg"]


def has_xembed_tray() -> bool:
    from Xlib.display import Display
    from Xlib.error import DisplayError

    with suppress(DisplayError), closing(Display()) as display:
        return bool(
            display.get_selection_owner(display.get_atom(f"_NET_SYSTEM_TRAY_S{display.get_default_screen()}"))
        )
    return False


def apply_change(icon: Any, change: Callable[[], None]) -> None:
    """From any thread. GTK's and X11's backends pass changes on to their own."""
    if sys.platform == "darwin":
        from PyObjCTools import AppHelper

        AppHelper.callAfter(change)
        AppHelper.callAfter(icon.update_menu)
        return
    change()
    if sys.platform != "win32":  # there it would destroy a menu that is open, so see `prepare`
        icon.update_menu()


def prepare(icon: Any) -> None:
    """On the main thread, before the icon runs."""
    if sys.platform == "darwin":
        import AppKit

        AppKit.NSApplication.sharedApplication().setActivationPolicy_(
            AppKit.NSApplicationActivationPolicyAccessory
        )
    elif sys.platform == "win32":
        from pystray._util.win32 import WM_NOTIFY, WM_RBUTTONUP

        on_notify = icon._message_handlers[WM_NOTIFY]

        def with_fresh_menu(wparam: int, lparam: int) -> object:
            if lparam == WM_RBUTTONUP:
                icon.update_menu()
            return on_notify(wparam, lparam)

        icon._message_handlers[WM_NOTIFY] = with_fresh_menu
    elif not icon.HAS_MENU:
        from Xlib import X

        # It handles clicks, but never asks the server for them.
        icon._window.change_attributes(event_mask=X.ExposureMask | X.StructureNotifyMask | X.ButtonPressMask)
