"""Rules that hide a window by its app or title."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from recall.tokens import fold

PAGE_TITLE = "Recall screen history"

_PASSWORD_MANAGERS = ("1Password", "Bitwarden", "Dashlane", "KeePass", "LastPass", "NordPass", "Proton Pass")
APPS = (
    *_PASSWORD_MANAGERS,
    *("Enpass", "Keeper Password", "RoboForm", "Password Safe", "pwsafe", "QtPass", "Passwords", "Authy"),
    *("Authenticator", "org.gnome.World.Secrets", "Seahorse", "KWallet", "Keychain Access"),
    # The system's own prompts.
    *("pinentry", "askpass", "gcr-prompter", "ksecretd", "polkit", "PolicyKit", "kdesu", "gksu"),
    *("SecurityAgent", "coreautha", "CredentialUIBroker"),
    # Every window of these is private.
    *("Tor Browser", "Mullvad Browser"),
)
TITLES = (*_PASSWORD_MANAGERS, "Password Manager", PAGE_TITLE)


def is_excluded(names: Iterable[str], title: str, own_apps: Iterable[str], own_titles: Iterable[str]) -> bool:
    """By the built-in rules, or the user's own."""
    return matches(names, (*APPS, *own_apps)) or matches([title], (*TITLES, *own_titles))


def matches(names: Iterable[str], rules: Iterable[str]) -> bool:
    return any(_plain(rule) in _plain(name) for name in names for rule in rules)


@lru_cache(1024)
def _plain(text: str) -> str:
    """Without case, accents or invisible characters, and with one space where words are parted."""
    shown = "".join(char for char in fold(text) if unicodedata.category(char) != "Cf")
    return " ".join(shown.replace("-", " ").replace("_", " ").split()) or shown
