"""Reads another product's SQLite file without changing it or its folder."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import xxhash

from recall.errors import RecallError


def is_plain_database(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(15) == b"SQLite format 3"


@contextmanager
def reading(file: Path, product: str) -> Iterator[sqlite3.Connection]:
    # Merely read-only, SQLite would still make or write to the files of the log.
    has_log, has_index = (Path(f"{file}{suffix}").exists() for suffix in ("-wal", "-shm"))
    unlocked = f"vfs={'win32' if sys.platform == 'win32' else 'unix'}-none"
    options = "immutable=1" if not has_log else "readonly_shm=1" if has_index else unlocked
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro&{options}", uri=True)) as db:
            db.row_factory, db.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
            if options == unlocked:
                db.execute("PRAGMA locking_mode = exclusive")  # which keeps the log's index in memory
            yield db
    except sqlite3.Error as error:
        raise RecallError(f"{file} is not a {product} database that Recall can read: {error}.") from None


def columns_of(db: sqlite3.Connection, table: str) -> set[str]:
    """None if there is no such table."""
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def key_of(*parts: object) -> bytes:
    """The same wherever the folder has been moved to."""
    return xxhash.xxh3_128_digest(repr(parts).encode())
