"""Ways to read that the whole store shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import apsw
import numpy as np
from numpy.typing import NDArray

HIGHEST_ID = 2**63 - 1


@contextmanager
def snapshot(db: apsw.Connection) -> Iterator[None]:
    """Reads within it see one state of the store, and hold up no writer. It may be nested."""
    db.execute("SAVEPOINT reading")
    try:
        yield
    finally:
        if db.in_transaction:  # an error may have ended it
            db.execute("RELEASE reading")


def integers(db: apsw.Connection, query: str, parameters: Any = ()) -> NDArray[np.int64]:
    """The query's column `id`, passed as one string: several times as fast as row by row."""
    joined = db.execute(f"SELECT group_concat(id) FROM ({query})", parameters).get
    return np.fromstring(joined or "", np.int64, sep=",")
