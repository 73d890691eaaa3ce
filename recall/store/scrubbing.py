"""Removes the copies of deleted rows that SQLite left in the unused parts of pages.

`secure_delete` blanks a row, but not where it lay before its page was last rebalanced. That is in a page
close by, so the rows around it are deleted and inserted again, which frees and blanks those pages.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import apsw

from recall.store.reading import HIGHEST_ID
from recall.store.transactions import transaction

# How many rows fill five pages, at their smallest.
_NEIGHBOURS = {
    "lines": 800,
    "vocabulary": 2000,
    "captions": 1000,
    "frames": 600,
    "sheets": 200,
    "passage_vectors": 50,
    "frame_vectors": 20,
}


@contextmanager
def scrubbing(db: apsw.Connection) -> Iterator[None]:
    """Of the rows that are deleted or changed within it. Not for use inside a transaction."""
    touched: dict[str, list[int]] = {table: [] for table in _NEIGHBOURS}

    def note(kind: int, _database: str, table: str, rowid: int) -> None:
        if kind != apsw.SQLITE_INSERT and table in touched:
            touched[table].append(rowid)

    db.set_update_hook(note)
    try:
        yield
    finally:
        db.set_update_hook(None)
        _scrub(db, touched)


def _scrub(db: apsw.Connection, touched: dict[str, list[int]]) -> None:
    db.pragma("foreign_keys", False)
    db.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
    try:
        for table, rowids in touched.items():
            _rewrite_around(db, table, sorted(rowids))
        if touched["vocabulary"]:
            db.execute("REINDEX vocabulary")  # its words are spread over the whole index
    finally:
        db.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 1)
        db.pragma("foreign_keys", True)


def _rewrite_around(db: apsw.Connection, table: str, rowids: list[int]) -> None:
    def beyond(rowid: int, rows: int) -> int:
        sign, order, end = (">", "ASC", HIGHEST_ID) if rows > 0 else ("<", "DESC", 0)
        query = f"SELECT rowid FROM {table} WHERE rowid {sign} ? ORDER BY rowid {order} LIMIT 1 OFFSET ?"
        return int(db.execute(query, (rowid, abs(rows))).get or end)

    columns = ", ".join(["rowid", *(name for _, name, *_ in db.pragma("table_info", table))])
    done, reach = -1, _NEIGHBOURS[table]
    for rowid in rowids:
        if rowid > done:
            with transaction(db):
                done = beyond(rowid, reach)
                around = f"FROM {table} WHERE rowid BETWEEN {beyond(rowid, -reach)} AND {beyond(done, reach)}"
                rows = db.execute(f"DELETE {around} RETURNING {columns}").fetchall()
                slots = ", ".join("?" * (columns.count(",") + 1))
                db.executemany(f"INSERT INTO {table} ({columns}) VALUES ({slots})", rows)
