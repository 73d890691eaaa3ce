"""Runs, frames, and the windows on each frame."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import Any, NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from recall.errors import RecallError
from recall.filters import Filter
from recall.scene import Box, Caption, Window, main_window
from recall.store.jobs import Jobs, Stage
from recall.store.reading import HIGHEST_ID, integers
from recall.times import to_ms, utc_offset
from recall.tokens import fold

# With the fields of `Filter` as parameters.
IN_PERIOD = """{0}.end_ms >= max(:since_ms, :wall_since_ms - 1000 * utc_offset)
    AND {0}.start_ms <= min(:until_ms, :wall_until_ms - 1000 * utc_offset)"""


class Origin(NamedTuple):
    """Of an imported frame."""

    source: str | None
    import_key: bytes
    offset_ms: int | None = None  # within a video


class Frame(NamedTuple):
    id: int
    run_id: int
    previous_id: int | None  # within the run
    monitor: str | None
    start_ms: int
    end_ms: int
    utc_offset: int
    stand_in: int | None
    source: str | None
    offset: float | None  # seconds into that, if it is a video
    caption: Caption | None

    @property
    def start(self) -> datetime:
        return self._local(self.start_ms)

    @property
    def end(self) -> datetime:
        return self._local(self.end_ms)

    def follows(self, other: Frame) -> bool:
        """Whether nothing came between the two, even if a new run began."""
        if self.monitor is None:
            return self.previous_id == other.id
        return self.monitor == other.monitor and self.start_ms == other.end_ms

    def _local(self, ms: int) -> datetime:
        return datetime.fromtimestamp(ms / 1000, timezone(timedelta(seconds=self.utc_offset)))


def caption_id(db: apsw.Connection, run_id: int, caption: Caption | None) -> int | None:
    if caption is None:
        return None
    row = (run_id, *caption)
    known = db.execute("SELECT id FROM captions WHERE run_id = ? AND app = ? AND title = ? LIMIT 1", row).get
    return int(known or db.execute("INSERT INTO captions VALUES (NULL, ?, ?, ?) RETURNING id", row).get)


def with_captions(rows: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Joins each row's last two columns, the app and title from an outer join with `captions`."""
    caption = cache(lambda app, title: (None if app is None else Caption(app, title),))
    return [row[:-2] + caption(row[-2], row[-1]) for row in rows]


class Frames:
    def __init__(self, db: apsw.Connection, jobs: Jobs) -> None:
        self._db = db
        self._jobs = jobs

    def start_run(self, monitor: str | None, moment: datetime, size: tuple[int, int]) -> int:
        insert = """INSERT INTO runs (monitor, start_ms, end_ms, utc_offset, width, height)
            VALUES (?1, ?2, ?2, ?3, ?4, ?5) RETURNING id"""
        return int(self._db.execute(insert, (monitor, to_ms(moment), utc_offset(moment), *size)).get)

    def runs(self, within: Filter) -> NDArray[np.int64]:
        """The ids of those that touch the filter's period and showed its windows, newest first."""
        conditions = [IN_PERIOD.format("runs") if within.names_times else "true"]
        parameters = dict(vars(within))
        for column, parts in (("app", within.apps), ("title", within.titles)):
            for part in parts:
                parameters[name := f"part{len(parameters)}"] = fold(part)
                # SQLite folds only ASCII, but without the cost of a call into Python.
                folded = f"iif(length({column}) = octet_length({column}), lower({column}), fold({column}))"
                conditions.append(f"id IN (SELECT run_id FROM captions WHERE instr({folded}, :{name}))")
        query = f"SELECT id FROM runs WHERE {' AND '.join(conditions)} ORDER BY start_ms DESC"
        return integers(self._db, query, parameters)

    def showing(self, fits: Callable[[Caption], bool]) -> dict[int, set[int]]:
        """By run, the frames that have such a window, in front or not."""
        captions, fits = defaultdict(list), cache(fits)
        for number, run_id, app, title in self._db.execute("SELECT id, run_id, app, title FROM captions"):
            if fits(Caption(app, title)):
                captions[run_id].append(number)
        query = """SELECT id FROM frames JOIN windows ON frame_id = id
            WHERE run_id = ? AND windows.caption_id IN (SELECT value FROM json_each(?))"""
        return {
            run_id: set(integers(self._db, query, (run_id, json.dumps(numbers))).tolist())
            for run_id, numbers in captions.items()
        }

    def seconds_by_day(self) -> dict[str, int]:
        """By the wall's date, on whichever monitor was recorded longest."""
        query = """WITH RECURSIVE parts (monitor, start, finish) AS (
                SELECT monitor, start_ms / 1000 + utc_offset, end_ms / 1000 + utc_offset FROM runs
                UNION ALL SELECT monitor, start - start % 86400 + 86400, finish FROM parts
                WHERE finish / 86400 > start / 86400
            ) SELECT day, max(seconds) FROM (
                SELECT date(start, 'unixepoch') AS day,
                    sum(min(finish - start, 86400 - start % 86400)) AS seconds
                FROM parts GROUP BY day, monitor
            ) GROUP BY day"""
        return dict(self._db.execute(query))

    def recent_apps(self) -> list[str]:
        """The most used first."""
        query = """SELECT app FROM (SELECT app FROM captions ORDER BY id DESC LIMIT 20000)
            WHERE app != '' GROUP BY app ORDER BY count(*) DESC LIMIT 100"""
        return [app for (app,) in self._db.execute(query)]

    def size_of(self, frame: Frame) -> tuple[int, int]:
        width, height = self._db.execute("SELECT width, height FROM runs WHERE id = ?", (frame.run_id,)).get
        return width, height

    def is_open(self, run_id: int) -> bool:
        return bool(self._db.execute("SELECT NOT sealed FROM runs WHERE id = ?", (run_id,)).get)

    def add(
        self,
        run_id: int,
        moment: datetime,
        windows: Sequence[Window] = (),
        *,
        stand_in: int | None = None,
        origin: Origin | None = None,
    ) -> int:
        """Adds a frame along with the jobs that will index it."""
        db, ms, main = self._db, to_ms(moment), main_window(windows)
        caption = caption_id(db, run_id, main.caption if main else None)
        frame_id: int = db.execute(
            "INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            (run_id, ms, ms, caption, stand_in, *(origin or (None, None, None))),
        ).get
        for depth, window in enumerate(windows):
            db.execute(
                "INSERT INTO windows VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (frame_id, depth, caption_id(db, run_id, window.caption), window.focused, *window.box),
            )
        db.execute("UPDATE runs SET end_ms = ? WHERE id = ?", (ms, run_id))
        self._jobs.add(Stage.TEXT, frame_id)
        if stand_in is None:
            self._jobs.add(Stage.VISUAL, frame_id)
        return frame_id

    def give_own_vector(self, frame_id: int) -> None:
        if self._db.execute("SELECT 1 FROM pictures WHERE frame_id = ?", (frame_id,)).get:
            self._db.execute("UPDATE frames SET stand_in = NULL WHERE id = ?", (frame_id,))
            self._jobs.add(Stage.VISUAL, frame_id)

    def extend(self, frame_id: int, moment: datetime) -> None:
        self._db.execute(
            """UPDATE frames SET end_ms = :ms WHERE id = :frame;
            UPDATE runs SET end_ms = :ms WHERE id = (SELECT run_id FROM frames WHERE id = :frame)""",
            {"ms": to_ms(moment), "frame": frame_id},
        )

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM frames").get)

    def last_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM frames").get)

    def last_id_ever(self) -> int:
        return int(self._db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'frames'").get or 0)

    def has_imported(self, import_key: bytes) -> bool:
        return bool(self._db.execute("SELECT 1 FROM frames WHERE import_key = ?", (import_key,)).get)

    def has(self, monitor: str | None, moment: datetime) -> bool:
        """Whether that was recorded here, as it was if an export is brought back."""
        query = "SELECT 1 FROM frames JOIN runs ON runs.id = run_id WHERE frames.start_ms = ? AND monitor = ?"
        return bool(self._db.execute(f"{query} AND import_key IS NULL", (to_ms(moment), monitor)).get)

    def import_key_of(self, frame_id: int) -> bytes | None:
        key: bytes | None = self._db.execute("SELECT import_key FROM frames WHERE id = ?", (frame_id,)).get
        return key

    def get(self, frame_id: int) -> Frame:
        if found := self.get_many([frame_id]):
            return found[0]
        raise RecallError(f"There is no frame {frame_id}.")

    def get_many(self, ids: Collection[int]) -> list[Frame]:
        return self._select("frames.id IN (SELECT value FROM json_each(?))", (json.dumps(list(ids)),))

    def last_of_each_run(self, ids: Collection[int]) -> list[Frame]:
        last = "SELECT max(id) FROM frames WHERE id IN (SELECT value FROM json_each(?)) GROUP BY run_id"
        return self._select(f"frames.id IN ({last})", (json.dumps(list(ids)),))

    def of_run(self, run_id: int, within: Filter, first: int = 0, last: int = HIGHEST_ID) -> list[Frame]:
        """Those with ids in this range that touch the filter's period, in order."""
        return self._select(
            f"frames.run_id = :run AND frames.id BETWEEN :first AND :last AND {IN_PERIOD.format('frames')}",
            vars(within) | {"run": run_id, "first": first, "last": last},
        )

    def last_seen_through(self, run_id: int, frame_id: int) -> int:
        """The last frame that this one stands in for, or else itself."""
        query = "SELECT coalesce(max(id), ?2) FROM frames WHERE run_id = ?1 AND id > ?2 AND stand_in = ?2"
        return int(self._db.execute(query, (run_id, frame_id)).get)

    def run_beside(self, frame: Frame, later: bool) -> int | None:
        """The run of the same monitor that starts just as this frame ends, or ends just as it starts."""
        if later:
            query = "SELECT id FROM runs WHERE start_ms = :end AND monitor = :monitor AND id != :run"
        else:
            last = "SELECT id FROM runs WHERE start_ms < :start AND monitor = :monitor ORDER BY start_ms DESC"
            query = f"SELECT id FROM runs WHERE id = ({last} LIMIT 1) AND end_ms = :start"
        parameters = {
            "start": frame.start_ms,
            "end": frame.end_ms,
            "monitor": frame.monitor,
            "run": frame.run_id,
        }
        run_id: int | None = self._db.execute(f"{query} LIMIT 1", parameters).get
        return run_id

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
            f"""SELECT frames.id, frames.run_id,
                (SELECT max(id) FROM frames AS earlier WHERE run_id = frames.run_id AND id < frames.id),
                monitor, frames.start_ms, frames.end_ms, utc_offset, stand_in, source, offset_ms / 1000.0,
                app, title
            FROM frames JOIN runs ON runs.id = frames.run_id
            LEFT JOIN captions ON captions.id = caption_id
            WHERE {condition} ORDER BY frames.id""",
            parameters,
        )
        return list(map(Frame._make, with_captions(rows)))
