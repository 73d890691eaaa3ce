"""Keeps the store within its size and age: oldest first, and pictures before their text."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import apsw

from recall.store.eraser import Eraser
from recall.store.jobs import Backlog, Jobs, Stage
from recall.store.pictures import HAS_PICTURE

# Without this floor, text would in time fill the store, and not even today's frames would have pictures.
MIN_SHARE_FOR_PICTURES = 0.1
OVERDRAFT_BYTES = 200 * 10**6  # by which the store may pass its limit while its oldest pictures are read

_BYTES_OF_LIMIT_PER_FRAME_AT_ONCE = 2_000_000  # so that a first step takes little of even a small store
_MOST_FRAMES_AT_ONCE = 120
_WORKING_DAY_MS = 8 * 3_600_000
_ENOUGH_FOR_A_RATE_MS = 600_000  # before that, the empty store and the first whole picture outweigh the rest
_HAS_PICTURE = f"picture_bytes > 0 AND {HAS_PICTURE}"  # the first passes over whole runs


@dataclass(frozen=True)
class Outlook:
    days_that_fit: int | None  # of eight hours, with pictures, at the rate of what has been recorded
    pictures_since: datetime | None  # if older frames have lost theirs


class Retention:
    def __init__(self, db: apsw.Connection, eraser: Eraser, jobs: Jobs) -> None:
        self._jobs = jobs
        self._db = db
        self._eraser = eraser
        self._haste = 1

    def step(self, max_bytes: int, keep_since_ms: int | None) -> bool:
        """Lets a little go. False when there is no need, or nothing may go yet."""
        expired = "runs.start_ms < :since AND frames.end_ms < :since"
        if keep_since_ms is not None and (ids := self._oldest(expired, _MOST_FRAMES_AT_ONCE, keep_since_ms)):
            self._eraser.delete_frames(ids)
            self._db.execute("DELETE FROM breaks WHERE end_ms < ?", (keep_since_ms,))
        elif self._used_bytes() > max_bytes and self._make_room(max_bytes):
            self._haste = min(2 * self._haste, _MOST_FRAMES_AT_ONCE)  # so that no recorder can outrun it
        else:
            self._haste = 1
            return False
        self._eraser.return_space()
        return True

    def outlook(self, max_bytes: int) -> Outlook:
        pictured = "FILTER (WHERE picture_bytes)"
        first_ms, first_picture_ms, picture_bytes, pictured_ms, recorded_bytes, recorded_ms = (
            self._db.execute(
                f"""SELECT min(start_ms), min(start_ms) {pictured}, total(picture_bytes),
                total(end_ms - start_ms) FILTER (WHERE picture_bytes AND monitor NOTNULL),
                total(picture_bytes) FILTER (WHERE monitor NOTNULL),
                total(end_ms - start_ms) FILTER (WHERE monitor NOTNULL)
            FROM runs"""
            ).get
        )
        days_that_fit = pictures_since = None
        if pictured_ms >= _ENOUGH_FOR_A_RATE_MS:
            per_ms = recorded_bytes / pictured_ms + (self._used_bytes() - picture_bytes) / recorded_ms
            days_that_fit = int(max_bytes / (per_ms * self._monitors_at_once() * _WORKING_DAY_MS))
        if first_picture_ms and first_picture_ms > first_ms:
            pictures_since = datetime.fromtimestamp(first_picture_ms / 1000, UTC).astimezone()
        return Outlook(days_that_fit, pictures_since)

    def _monitors_at_once(self) -> int:
        last = "SELECT max(end_ms) FROM runs WHERE monitor NOTNULL"
        return int(self._db.execute(f"SELECT count(DISTINCT monitor) FROM runs WHERE end_ms = ({last})").get)

    def _make_room(self, max_bytes: int) -> bool:
        count = min(
            self._haste * max(1, max_bytes // _BYTES_OF_LIMIT_PER_FRAME_AT_ONCE), _MOST_FRAMES_AT_ONCE
        )
        not_newest = "frames.id != (SELECT id FROM frames ORDER BY start_ms DESC LIMIT 1)"
        picture_bytes = self._db.execute("SELECT total(picture_bytes) FROM runs").get
        has_share = picture_bytes > MIN_SHARE_FOR_PICTURES * max_bytes
        if not has_share or not (ids := self._oldest(f"{_HAS_PICTURE} AND {not_newest}", count)):
            self._eraser.delete_frames(ids := self._oldest(not_newest, count))
            return bool(ids)
        if read := [frame_id for frame_id in ids if not self._jobs.lacks_text(frame_id)]:
            self._eraser.delete_pictures(read)
        elif self._used_bytes() <= max_bytes + OVERDRAFT_BYTES:
            self._jobs.hurry(Backlog(Stage.TEXT, max(ids)))
            return False
        else:  # an unread frame is nothing without its picture
            self._eraser.delete_frames(ids)
        return True

    def _oldest(self, condition: str, count: int, since_ms: int | None = None) -> list[int]:
        """The first frames that meet the condition, in the oldest run that has any."""
        rows: list[Any] = self._db.execute(
            f"""SELECT runs.id, frames.id FROM runs CROSS JOIN frames ON run_id = runs.id
            WHERE {condition} ORDER BY runs.start_ms, runs.id, frames.id LIMIT :count""",
            {"since": since_ms, "count": count},
        ).fetchall()
        return [frame_id for run_id, frame_id in rows if run_id == rows[0][0]]

    def _used_bytes(self) -> int:
        pages = self._db.pragma("page_count") - self._db.pragma("freelist_count")
        return int(pages * self._db.pragma("page_size"))
