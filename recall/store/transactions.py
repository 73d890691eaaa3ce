"""Transactions for reading and for writing. Either may be nested."""

from collections.abc import Iterator
from contextlib import contextmanager

import apsw


@contextmanager
def snapshot(db: apsw.Connection) -> Iterator[None]:
    """Reads within it see one state of the store, and hold up no writer."""
    db.execute("SAVEPOINT reading")
    try:
        yield
    finally:
        if db.in_transaction:  # an error may have ended it
            db.execute("RELEASE reading")


@contextmanager
def transaction(db: apsw.Connection) -> Iterator[None]:
    """All or nothing.

    Never `with db`, which keeps the GIL as it waits for the lock, and so stops a thread that has the lock.
    """
    if db.in_transaction:
        begin, commit, undo = "SAVEPOINT writing", "RELEASE writing", "ROLLBACK TO writing; RELEASE writing"
    else:
        begin, commit, undo = "BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"
    db.execute(begin)
    try:
        yield
        db.execute(commit)
    except BaseException:
        if db.in_transaction:
            db.execute(undo)
        raise
