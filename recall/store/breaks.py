"""The times in which the recorder ran but took nothing, and why."""

from datetime import datetime
from typing import Literal

import apsw

from recall.filters import Filter
from recall.store.frames import IN_PERIOD
from recall.times import to_ms, utc_offset

type Reason = Literal["paused", "locked"]


class Breaks:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def put(self, start: datetime, end: datetime, reason: Reason) -> None:
        """Again with the same start, it lasts longer."""
        row = to_ms(start), to_ms(end), utc_offset(start), reason
        self._db.execute("REPLACE INTO breaks VALUES (?, ?, ?, ?)", row)

    def during(self, within: Filter) -> list[tuple[int, int, int, Reason]]:
        return list(
            self._db.execute(f"SELECT * FROM breaks WHERE {IN_PERIOD.format('breaks')}", vars(within))
        )
