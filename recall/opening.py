"""Opens the page in the user's browser."""

import webbrowser
from typing import Literal

from recall.daemon.client import RunningDaemon
from recall.errors import RecallError
from recall.home import Home

type View = Literal["search", "timeline", "settings"]


def page_address(home: Home, view: View) -> str:
    """It works once, within two minutes, and only for this user."""
    if not (daemon := RunningDaemon.find(home)):
        raise RecallError(
            "The page is served by the recorder, which is not running; `recall start` starts it."
        )
    return f"{daemon.ticket()}#/{view}"


def open_page(home: Home, view: View) -> None:
    if not webbrowser.open(page_address(home, view)):
        raise RecallError(
            "No browser could be started; `recall open --print` gives an address to open by hand."
        )
