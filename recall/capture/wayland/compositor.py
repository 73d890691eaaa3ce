"""What only the compositor knows. As it stands, this is one that tells nothing."""

from dataclasses import dataclass

from recall.capture.desktop import NoWindowList
from recall.scene import Box, LiveWindow


@dataclass(frozen=True)
class Monitor:
    name: str
    box: Box
    scale: float = 1


class Compositor:
    has_screencopy = False  # which grim needs

    def monitors(self) -> list[Monitor]:
        """Those that are switched on."""
        return []

    def windows(self) -> list[LiveWindow]:
        raise NoWindowList("This compositor does not list its windows; sway, Hyprland, GNOME and KDE do.")

    def shows_overview(self) -> bool:
        """Or anything else in which windows are not where the list says."""
        return False

    def close(self) -> None:
        pass
