"""Reading that spans several statements."""

from collections.abc import Iterator
from contextlib import contextmanager

import apsw


@contextmanager
def snapshot(db: apsw.Connection) -> Iterator[None]:
    """Reads within it see one state of the store, and hold up no writer. It may be nested."""
    db.execute("SAVEPOINT reading")
    try:
        yield
    finally:
        if db.in_transaction:  # an error may have ended it
            db.execute("RELEASE reading")
