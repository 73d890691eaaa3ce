"""Brings a store up to this version's format. The format's number is the count of migrations applied."""

from pathlib import Path

import apsw
from filelock import FileLock

from recall.errors import StoreError
from recall.store.transactions import transaction

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def migrate(db: apsw.Connection, path: Path) -> None:
    """Each migration commits together with its number, so a crash leaves a whole format."""
    if db.pragma("user_version") == len(MIGRATIONS):
        return
    with FileLock(path.with_name("schema.lock"), mode=0o600):
        version = db.pragma("user_version")
        if version > len(MIGRATIONS):
            raise StoreError(f"The store {path} was written by a newer Recall (format {version}); upgrade.")
        if version == 0:
            db.pragma("auto_vacuum", "incremental")  # only possible before the first table
            db.pragma("journal_mode", "wal")
        for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
            with transaction(db):
                db.execute(script.read_text(encoding="utf-8"))
                db.pragma("user_version", number)
