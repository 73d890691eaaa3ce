"""Opens an encrypted SQLite file."""

from contextlib import closing
from pathlib import Path

import apsw

from recall.store.keys import Key


def connect(path: Path | str, key: Key, flags: int = apsw.SQLITE_OPEN_READWRITE) -> apsw.Connection:
    """A wrong key shows only at the first read."""
    db = apsw.Connection(str(path), flags=flags)
    db.pragma("cipher", "chacha20")
    db.pragma("key", f"raw:{key.secret}")
    return db


def opens(path: Path, key: Key) -> bool:
    """Whether the file is a store with this key. It may be on a read-only disk, and is left untouched."""
    uri, flags = f"{path.absolute().as_uri()}?immutable=1", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    try:
        with closing(connect(uri, key, flags)) as db:
            return bool(db.pragma("page_count"))
    except apsw.Error:
        return False
