"""Finds out, window by window, whether a browser is private. It takes evidence to count as ordinary."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Hashable

import xxhash
from cachetools import LRUCache

from recall.privacy.badge import Strip, Verdict, read_badge
from recall.scene import Caption, Kind, LiveWindow

# A new window shows what lay beneath it until it has painted, and that may be another's toolbar.
SETTLING_SECONDS = 1.0
_CONFIRMATIONS = 20  # looks, through which a window that seemed ordinary is still watched for a badge

_CHROME = re.compile(r"\bchrom(e|ium)\b", re.IGNORECASE)
_INSTALLED_WEB_APP = re.compile(r"(crx_+|chrome-)[a-p]{32}")  # which cannot be incognito
_FIREFOX = re.compile(r"firefox|librewolf|waterfox|floorp|\bzen\b", re.IGNORECASE)
_FIREFOX_BRAND = re.compile(
    r"Mozilla Firefox|Firefox (Developer Edition|Nightly)|LibreWolf|Waterfox|(Ablaze )?Floorp|Zen Browser"
)
_MARKED_TITLE = re.compile(r"\((Incognito|Private)\)|Private Browsing$")
_EDGE = re.compile(r"msedge|microsoft.edge", re.IGNORECASE)
_UNREADABLE = re.compile(r"\b(brave|vivaldi|opera|safari|epiphany|falkon|qutebrowser)\b", re.IGNORECASE)


def is_browser(app: str) -> bool:
    return any(family.search(app) for family in (_CHROME, _FIREFOX, _EDGE, _UNREADABLE))


class Browsers:
    def __init__(self) -> None:
        # A window never changes its nature.
        self._known: LRUCache[Hashable, Counter[Verdict]] = LRUCache(1024)
        self._badges: LRUCache[bytes, Verdict] = LRUCache(64)

    def judge(self, one: LiveWindow, toolbars: Callable[[], list[Strip]], age: float) -> Verdict:
        """Whatever is not a browser's main window is ordinary. `age` is for how long it has been on show."""
        app, title = one.window.caption
        if one.kind != Kind.MAIN or any(map(_INSTALLED_WEB_APP.match, one.names)):
            return Verdict.ORDINARY
        if _CHROME.search(app):
            return self._judge_by_badge(one, toolbars, age)
        return _judge_by_title(app, title)

    def _judge_by_badge(self, one: LiveWindow, toolbars: Callable[[], list[Strip]], age: float) -> Verdict:
        known = self._known.setdefault((one.program, one.handle), Counter())
        if not known[Verdict.PRIVATE] and known[Verdict.ORDINARY] < _CONFIRMATIONS:
            seen = set(map(self._read_badge, toolbars()))
            if age >= SETTLING_SECONDS:
                known.update(seen)
            elif Verdict.PRIVATE in seen:
                return Verdict.PRIVATE
        return next((one for one in (Verdict.PRIVATE, Verdict.ORDINARY) if known[one]), Verdict.UNKNOWN)

    def _read_badge(self, strip: Strip) -> Verdict:
        if (key := xxhash.xxh3_128_digest(strip.data, seed=len(strip))) not in self._badges:
            self._badges[key] = read_badge(strip)
        return self._badges[key]


def is_private_by_title(caption: Caption) -> bool:
    """For another product's frames. Some have the title that Chrome gives to screen readers."""
    is_marked = is_browser(caption.app) and _MARKED_TITLE.search(caption.title)
    return bool(is_marked) or _judge_by_title(*caption) == Verdict.PRIVATE


def _judge_by_title(app: str, title: str) -> Verdict:
    if _FIREFOX.search(app):
        # In every language, only an ordinary window's title has the brand as its whole last part.
        if _FIREFOX_BRAND.fullmatch(title.rpartition(" — ")[2]):
            return Verdict.ORDINARY
        if _FIREFOX_BRAND.fullmatch(re.split(" [\u2013-] ", title)[-1]):  # older versions vary the dash
            return Verdict.UNKNOWN
        is_marked = _FIREFOX_BRAND.search(title) or title.endswith("Private Browsing")
        return Verdict.PRIVATE if is_marked else Verdict.UNKNOWN
    if _EDGE.search(app):
        # Only on Windows is it known to mark its titles.
        unmarked = Verdict.ORDINARY if sys.platform == "win32" else Verdict.UNKNOWN
        return Verdict.PRIVATE if "InPrivate" in title else unmarked
    return Verdict.UNKNOWN if _UNREADABLE.search(app) else Verdict.ORDINARY
