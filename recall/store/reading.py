"""Ways to read that the whole store shares."""

from typing import Any

import apsw
import numpy as np
from numpy.typing import NDArray

HIGHEST_ID = 2**63 - 1


def integers(db: apsw.Connection, query: str, parameters: Any = ()) -> NDArray[np.int64]:
    """The query's column `id`, passed as one string: several times as fast as row by row."""
    joined = db.execute(f"SELECT group_concat(id) FROM ({query})", parameters).get
    return np.fromstring(joined or "", np.int64, sep=",")
