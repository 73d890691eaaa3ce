"""Things that are either so or not of a whole store."""

from enum import StrEnum

import apsw


class Fact(StrEnum):
    LOG_HOLDS_ERASED = "log holds erased"  # until a checkpoint has emptied it
    KEY_SHOWN = "key shown"
    OTHER_SCRIPTS_EMBEDDED = "other scripts embedded"  # or queued for it, by the encoder that reads them


class Facts:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def __contains__(self, fact: Fact) -> bool:
        return bool(self._db.execute("SELECT 1 FROM facts WHERE name = ?", (fact,)).get)

    def add(self, fact: Fact) -> None:
        self._db.execute("INSERT OR IGNORE INTO facts VALUES (?)", (fact,))

    def discard(self, fact: Fact) -> None:
        self._db.execute("DELETE FROM facts WHERE name = ?", (fact,))
