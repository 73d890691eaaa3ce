"""Takes pictures of the monitors in which no excluded or private window shows.

The windows are watched from a little before the grab until a little after it. One that had to be hidden at
any moment of that is hidden in every place that it had, since pixels lag behind lists and titles.
"""

import math
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial

from recall.capture.desktop import Desktop, NoWindowList, Screen
from recall.capture.masks import Listing, blacked_out, departed, toolbars
from recall.privacy import exclusions
from recall.privacy.badge import Verdict
from recall.privacy.browsers import SETTLING_SECONDS, Browsers
from recall.privacy.secrets import redact_title
from recall.scene import Caption, Kind, LiveWindow, Window, visible_on
from recall.settings import PrivacySettings

LEAD_SECONDS, LAG_SECONDS = 0.2, 0.1
LINGER_SECONDS = 3  # a closed window may be fading out, or not yet painted over
_MOST_SPOILT_LOOKS = 3
_HOW_TO_RECORD_ANYWAY = "Or, to record with nothing hidden: recall config set privacy.exclusions false"

_NAMELESS = Caption("", "")


@dataclass(frozen=True)
class Shot:
    screen: Screen
    windows: list[Window]


class Camera:
    def __init__(self, desktop: Desktop, settings: Callable[[], PrivacySettings]) -> None:
        self._desktop = desktop
        self._settings = settings
        self._browsers = Browsers()
        self._shown_since: dict[Hashable, float] | None = None
        self._earlier: tuple[float, Listing, set[Hashable]] = -math.inf, [], set()  # and which were hidden
        self.notes: list[str] = []  # on what the last look left out

    def shoot(self) -> list[Shot]:
        """None while the screen is locked."""
        for _ in range(_MOST_SPOILT_LOOKS):
            if self._finds_it_locked():
                return []
            before = self._watch(LEAD_SECONDS)
            screens = self._desktop.screens()
            after = self._watch(LAG_SECONDS)
            if self._finds_it_locked():
                return []
            # A window that was missed before the watch began has long gone.
            before[0] = [one for one in before[0] if one.kind != Kind.MISSED]
            if not any(one.kind == Kind.MISSED for listing in before + after for one in listing):
                return self._develop(screens, before[-1], before + after)
        self.notes = ["The last look was dropped, since windows came and went too fast to be checked."]
        return []

    def _finds_it_locked(self) -> bool:
        if is_locked := self._desktop.is_locked():
            self.notes = ["Nothing is recorded while the screen is locked or blanked, or shows an overview."]
        return is_locked

    def _watch(self, seconds: float) -> list[Listing]:
        deadline, listings = time.monotonic() + seconds, [self._list()]
        while (left := deadline - time.monotonic()) > 0:
            self._desktop.await_windows(left)
            if (listing := self._list()) != listings[-1]:
                listings.append(listing)
        return listings

    def _list(self) -> Listing:
        try:
            return self._desktop.windows()
        except NoWindowList as error:
            if self._settings().exclusions:
                raise NoWindowList(f"{error} {_HOW_TO_RECORD_ANYWAY}") from None
            return []

    def _develop(self, screens: list[Screen], at_grab: Listing, listings: list[Listing]) -> list[Shot]:
        settings, now = self._settings(), time.monotonic()
        self.notes, hidden = list(self._desktop.notes()), set[Hashable]()
        if settings.exclusions:
            hidden = self._choose_hidden(screens, listings, settings, now)
        else:
            self.notes.append("privacy.exclusions is off, so no window is hidden.")
        (then, last_listing, last_hidden), self._earlier = self._earlier, (now, listings[-1], hidden)
        lingering = last_hidden & departed(last_listing, at_grab) if now - then < LINGER_SECONDS else set()
        return [
            Shot(blacked_out(one, listings, hidden, (last_listing, lingering)), _scene(one, at_grab, hidden))
            for one in screens
        ]

    def _choose_hidden(
        self, screens: list[Screen], listings: list[Listing], settings: PrivacySettings, now: float
    ) -> set[Hashable]:
        windows = list(dict.fromkeys(one for listing in listings for one in listing))
        since = self._shown_since  # those of the first look are taken to be old
        self._shown_since = {
            one.handle: -math.inf if since is None else since.get(one.handle, now) for one in windows
        }
        hidden: set[Hashable] = set()
        for one in windows:
            if exclusions.is_excluded(
                one.names, one.window.caption.title, settings.exclude_apps, settings.exclude_titles
            ):
                hidden.add(one.handle)
                continue
            age = now - self._shown_since[one.handle]
            verdict = self._browsers.judge(one, partial(toolbars, screens, listings, one), age)
            in_doubt = verdict == Verdict.UNKNOWN and not exclusions.matches(
                one.names, settings.trusted_browsers
            )
            if in_doubt or verdict == Verdict.PRIVATE:
                hidden.add(one.handle)
            if in_doubt and age >= SETTLING_SECONDS and _is_in_view(screens, listings[-1], one):
                self.notes.append(
                    f"A window of {one.window.caption.app} is hidden until it is seen "
                    "not to be private; privacy.trusted_browsers records such windows."
                )
        programs = {one.program for one in windows if one.handle in hidden and one.extent.width}
        return hidden | {
            one.handle
            for one in windows
            if (one.kind != Kind.MAIN and one.program in programs) or (one.kind == Kind.PANEL and hidden)
        }


def _is_in_view(screens: list[Screen], listing: Listing, one: LiveWindow) -> bool:
    windows = [other.window for other in listing if other.kind != Kind.POPUP]
    return any(
        one.window.caption == shown.caption for screen in screens for shown in visible_on(screen.box, windows)
    )


def _scene(screen: Screen, listing: Listing, hidden: set[Hashable]) -> list[Window]:
    """The windows to name in the frame. A hidden one leaves no name, but still covers others."""
    placed = [
        Window(
            one.window.caption if one.handle not in hidden else _NAMELESS,
            screen.place(one.window.box),
            one.window.focused,
        )
        for one in listing
        if one.kind in (Kind.MAIN, Kind.DIALOG)
    ]
    return [
        replace(one, caption=one.caption._replace(title=redact_title(one.caption.title)))
        for one in visible_on(screen.whole, placed)
        if one.caption is not _NAMELESS
    ]
