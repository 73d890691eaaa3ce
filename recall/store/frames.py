"""Runs, frames, and the windows on each frame."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

import apsw

from recall.errors import RecallError
from recall.scene import Box, Caption, Window, main_window
from recall.store.jobs import Jobs
from recall.store.pictures import Pictures
from recall.times import to_ms

# Short runs let workers, who go forwards through the newest run, reach the present soon.
MAX_RUN_FRAMES = 120

# Conditions on `frames` and `captions`, with the fields of `Filter` as parameters.
IN_PERIOD = "frames.end_ms >= :since_ms AND frames.start_ms <= :until_ms"
IN_APP = "(:app = '' OR instr(casefold(coalesce(captions.app, '')), casefold(:app)))"


@dataclass(frozen=True)
class Filter:
    since_ms: int = -(2**63)
    until_ms: int = 2**63 - 1
    app: str = ""


@dataclass(frozen=True)
class Frame:
    id: int
    run_id: int
    previous_id: int | None  # within the run
    monitor: str | None
    start_ms: int
    end_ms: int
    utc_offset: int
    source: str | None
    caption: Caption | None

    @property
    def start(self) -> datetime:
        return self._local(self.start_ms)

    @property
    def end(self) -> datetime:
        return self._local(self.end_ms)

    def follows(self, other: "Frame") -> bool:
        """Whether nothing came between the two, even if a new run began."""
        on_same_monitor = self.monitor is not None and self.monitor == other.monitor
        return self.previous_id == other.id or (on_same_monitor and self.start_ms == other.end_ms)

    def _local(self, ms: int) -> datetime:
        return datetime.fromtimestamp(ms / 1000, timezone(timedelta(seconds=self.utc_offset)))


def caption_id(db: apsw.Connection, caption: Caption | None) -> int | None:
    if caption is None:
        return None
    db.execute("INSERT OR IGNORE INTO captions (app, title) VALUES (?, ?)", caption)
    return int(db.execute("SELECT id FROM captions WHERE app = ? AND title = ?", caption).get)


def with_caption(row: Sequence[Any]) -> list[Any]:
    """Joins a row's last two columns, the app and title from an outer join with `captions`."""
    *columns, app, title = row
    return [*columns, None if app is None else Caption(app, title)]


class Frames:
    def __init__(self, db: apsw.Connection, pictures: Pictures, jobs: Jobs) -> None:
        self._db = db
        self._pictures = pictures
        self._jobs = jobs

    def add(
        self,
        moment: datetime,
        picture: bytes,
        size: tuple[int, int],
        *,
        after: int | None = None,
        monitor: str | None = None,
        windows: Sequence[Window] = (),
        source: str | None = None,
        import_key: bytes | None = None,
    ) -> int:
        """Commits a frame along with the jobs that will index it.

        It joins the run of the frame that it comes straight `after`, if that run has its size and has room.
        """
        db, ms = self._db, to_ms(moment)
        offset = int((moment.utcoffset() or timedelta()).total_seconds())
        main = main_window(windows)
        with db:
            run_id = self._run_to_continue(after, size) or self._start_run(monitor, ms, size)
            frame_id: int = db.execute(
                "INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                (run_id, ms, ms, offset, caption_id(db, main.caption if main else None), source, import_key),
            ).get
            for depth, window in enumerate(windows):
                db.execute(
                    "INSERT INTO windows VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (frame_id, depth, caption_id(db, window.caption), window.focused, *window.box),
                )
            self._pictures.put(frame_id, picture)
            self._jobs.add_frame(frame_id)
        return frame_id

    def extend(self, frame_id: int, moment: datetime) -> None:
        self._db.execute("UPDATE frames SET end_ms = ? WHERE id = ?", (to_ms(moment), frame_id))

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM frames").get)

    def last_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM frames").get)

    def has_imported(self, import_key: bytes) -> bool:
        return bool(self._db.execute("SELECT 1 FROM frames WHERE import_key = ?", (import_key,)).get)

    def get(self, frame_id: int) -> Frame:
        if found := self.get_many([frame_id]):
            return found[0]
        raise RecallError(f"There is no frame {frame_id}.")

    def get_many(self, ids: Collection[int]) -> list[Frame]:
        return self._select("frames.id IN (SELECT value FROM json_each(?))", (json.dumps(list(ids)),))

    def of_run(self, run_id: int, within: Filter) -> list[Frame]:
        """The run's frames, in order, that touch the filter's period."""
        return self._select(f"frames.run_id = :run AND {IN_PERIOD}", vars(within) | {"run": run_id})

    def windows(self, frame_id: int) -> list[Window]:
        """Front to back."""
        rows = self._db.execute(
            """SELECT app, title, focused, x, y, width, height
            FROM windows JOIN captions ON captions.id = caption_id WHERE frame_id = ? ORDER BY depth""",
            (frame_id,),
        )
        return [Window(Caption(app, title), Box(*box), bool(focused)) for app, title, focused, *box in rows]

    def _select(self, condition: str, parameters: Any) -> list[Frame]:
        rows = self._db.execute(
            f"""SELECT frames.id, run_id,
                (SELECT max(id) FROM frames AS earlier WHERE run_id = frames.run_id AND id < frames.id),
                monitor, frames.start_ms, end_ms, utc_offset, source, app, title
            FROM frames JOIN runs ON runs.id = run_id LEFT JOIN captions ON captions.id = caption_id
            WHERE {condition} ORDER BY frames.id""",
            parameters,
        )
        return [Frame(*with_caption(row)) for row in rows]

    def _run_to_continue(self, after: int | None, size: tuple[int, int]) -> int | None:
        run_id: int | None = self._db.execute(
            """SELECT runs.id FROM frames JOIN runs ON runs.id = run_id
            WHERE frames.id = ? AND width = ? AND height = ?
                AND (SELECT count(*) FROM frames WHERE run_id = runs.id) < ?""",
            (after, *size, MAX_RUN_FRAMES),
        ).get
        return run_id

    def _start_run(self, monitor: str | None, ms: int, size: tuple[int, int]) -> int:
        insert = "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?) RETURNING id"
        return int(self._db.execute(insert, (monitor, ms, *size)).get)
