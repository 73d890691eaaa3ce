"""The indexing queue. A job leaves it in the transaction that stores its result, and no sooner."""

import json
from dataclasses import dataclass
from enum import StrEnum

import apsw

from recall.processes import find_process, this_process
from recall.store.pictures import HAS_PICTURE
from recall.store.reading import HIGHEST_ID
from recall.store.transactions import transaction

MAX_FAILURES = 3

_ENQUEUE = """INSERT OR IGNORE INTO jobs (stage, run_start_ms, run_id, frame_id)
    SELECT :stage, runs.start_ms, run_id, frames.id FROM frames JOIN runs ON runs.id = run_id WHERE"""
_UNREAD = (
    "EXISTS (SELECT 1 FROM jobs AS text WHERE frame_id = jobs.frame_id AND stage = 'text' AND failures >= {})"
)


class Stage(StrEnum):
    TEXT = "text"
    MEANING = "meaning"
    VISUAL = "visual"


_WANTS_VECTORS = {
    Stage.VISUAL: f"stand_in IS NULL AND {HAS_PICTURE}",
    Stage.MEANING: """NOT EXISTS (
        SELECT 1 FROM jobs WHERE frame_id = frames.id AND stage = 'text' AND NOT deferred
    )""",
}
_HAS_VECTORS = {
    stage: f"EXISTS (SELECT 1 FROM {table} WHERE frame_id = {{frame}} AND model_id = :model)"
    for stage, table in [(Stage.VISUAL, "frame_vectors"), (Stage.MEANING, "passage_vectors")]
}


@dataclass(frozen=True)
class Backlog:
    """A part of the queue."""

    stage: Stage
    last_frame: int = HIGHEST_ID
    imported_only: bool = False
    run_id: int | None = None
    textless_only: bool = False  # leaves out the frames that came with their text
    first_frame: int = 0

    @property
    def waiting(self) -> str:
        """SQL, with the fields as parameters. Only the conditions that apply, so an index can serve."""
        conditions = {
            f"stage = :stage AND failures < {MAX_FAILURES}": True,
            "frame_id BETWEEN :first_frame AND :last_frame": True,
            "(SELECT import_key FROM frames WHERE id = frame_id) NOTNULL": self.imported_only,
            "NOT deferred": self.textless_only,
            "run_id = :run_id": self.run_id,
            f"NOT {_UNREAD.format(MAX_FAILURES)}": self.stage == Stage.VISUAL,
        }
        where = " AND ".join(one for one, applies in conditions.items() if applies)
        if self.run_id or self.textless_only:
            return f"FROM jobs INDEXED BY {'jobs_by_frame' if self.run_id else 'prompt_jobs'} WHERE {where}"
        return f"FROM jobs WHERE {where}"

    @property
    def ready(self) -> str:
        """No vector is made of a picture before its secrets have been painted out."""
        return f"{self.waiting} AND NOT {_UNREAD.format(0)}" if self.stage == Stage.VISUAL else self.waiting


class Jobs:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._me = this_process()

    def add(self, stage: Stage, frame_id: int) -> None:
        self._db.execute(f"{_ENQUEUE} frames.id = :frame", {"stage": stage, "frame": frame_id})

    def defer(self, frame_id: int) -> None:
        self._db.execute("UPDATE jobs SET deferred = 1 WHERE stage = 'text' AND frame_id = ?", (frame_id,))

    def redo(self, stage: Stage, frame_id: int) -> None:
        """Queues the frame afresh if it should have vectors. A worker that is on it now will save nothing."""
        self.finish(stage, frame_id)
        self._db.execute(
            f"{_ENQUEUE} frames.id = :frame AND {_WANTS_VECTORS[stage]}", {"stage": stage, "frame": frame_id}
        )

    def require_vectors_of(self, stage: Stage, model_id: int) -> None:
        """Makes the stage's jobs exactly the frames that lack vectors of this model."""
        parameters: dict[str, int | str] = {"stage": stage, "model": model_id}
        with transaction(self._db):
            if self._model_of(stage) != model_id:
                done = _HAS_VECTORS[stage].format(frame="jobs.frame_id")
                self._db.execute(f"DELETE FROM jobs WHERE stage = :stage AND {done}", parameters)
                self._db.execute(f"{_ENQUEUE} {_lacks_vectors(stage)}", parameters)
                self._db.execute("REPLACE INTO stages VALUES (:stage, :model)", parameters)

    def count_for_model(self, stage: Stage, model_id: int) -> int:
        """The frames that wait, or that will once a worker has loaded this model."""
        if self._model_of(stage) in (model_id, None):
            return self.count_waiting(Backlog(stage))
        return int(
            self._db.execute(
                f"SELECT count(*) FROM frames WHERE {_lacks_vectors(stage)}", {"model": model_id}
            ).get
        )

    def hurry(self, backlog: Backlog) -> None:
        """Puts these jobs ahead of the rest, whichever process will do them."""
        waiting = f"SELECT frame_id {backlog.waiting}"
        self._db.execute(
            f"UPDATE jobs SET urgent = 1 WHERE stage = :stage AND frame_id IN ({waiting})", vars(backlog)
        )

    def take(self, backlog: Backlog) -> int | None:
        """Claims a frame: the first one waiting in the newest run that no other process is working on."""
        with transaction(self._db):
            busy_runs = []
            claims = """SELECT run_id, frame_id, worker FROM jobs INDEXED BY jobs_in_hand
                WHERE worker != ? AND stage = ?"""
            for run_id, frame_id, worker in list(self._db.execute(claims, (self._me, backlog.stage))):
                if find_process(worker):
                    busy_runs.append(run_id)
                else:
                    self.fail(backlog.stage, frame_id, "The process that was working on it died.")
            taken: int | None = self._db.execute(
                f"""UPDATE jobs SET worker = :me WHERE stage = :stage AND frame_id = (
                    SELECT frame_id {backlog.ready} AND run_id NOT IN (SELECT value FROM json_each(:busy))
                    ORDER BY urgent DESC, run_start_ms DESC, run_id, frame_id LIMIT 1
                ) RETURNING frame_id""",
                vars(backlog) | {"me": self._me, "busy": json.dumps(busy_runs)},
            ).get
        return taken

    def is_mine(self, stage: Stage, frame_id: int) -> bool:
        """False once the frame has gone or changed since it was taken."""
        query = "SELECT 1 FROM jobs WHERE stage = ? AND frame_id = ? AND worker = ?"
        return bool(self._db.execute(query, (stage, frame_id, self._me)).get)

    def finish(self, stage: Stage, frame_id: int) -> None:
        self._db.execute("DELETE FROM jobs WHERE stage = ? AND frame_id = ?", (stage, frame_id))

    def fail(self, stage: Stage, frame_id: int, reason: str) -> None:
        """Gives the job back. After a few failures it is set aside, so that the queue moves on."""
        self._db.execute(
            """UPDATE jobs SET worker = NULL, failures = failures + 1, reason = ?
            WHERE stage = ? AND frame_id = ?""",
            (reason, stage, frame_id),
        )

    def release(self, stage: Stage, frame_id: int) -> None:
        """Gives the job back, with no blame on the frame."""
        self._db.execute("UPDATE jobs SET worker = NULL WHERE stage = ? AND frame_id = ?", (stage, frame_id))

    def retry_failed(self) -> None:
        self._db.execute("UPDATE jobs SET failures = 0, reason = NULL WHERE failures > 0")

    def any_ready(self, backlog: Backlog) -> bool:
        return bool(self._db.execute(f"SELECT EXISTS (SELECT 1 {backlog.ready})", vars(backlog)).get)

    def count_waiting(self, backlog: Backlog, at_most: int = -1) -> int:
        return int(
            self._db.execute(
                f"SELECT count(*) FROM (SELECT 1 {backlog.waiting} LIMIT {at_most})", vars(backlog)
            ).get
        )

    def set_aside(self, stage: Stage) -> tuple[int, str]:
        """How many frames have been given up on, and the reason for one of them."""
        count, reason = self._db.execute(
            "SELECT count(*), max(reason) FROM jobs WHERE stage = ? AND failures >= ?", (stage, MAX_FAILURES)
        ).get
        return count, reason or ""

    def lacks_text(self, frame_id: int) -> bool:
        """And may yet get it."""
        query = f"SELECT 1 FROM jobs WHERE stage = 'text' AND frame_id = ? AND failures < {MAX_FAILURES}"
        return bool(self._db.execute(f"{query} AND NOT deferred", (frame_id,)).get)

    def is_pending(self, stage: Stage, frame_id: int) -> bool:
        return bool(
            self._db.execute("SELECT 1 FROM jobs WHERE stage = ? AND frame_id = ?", (stage, frame_id)).get
        )

    def _model_of(self, stage: Stage) -> int | None:
        model_id: int | None = self._db.execute("SELECT model_id FROM stages WHERE stage = ?", (stage,)).get
        return model_id


def _lacks_vectors(stage: Stage) -> str:
    return f"{_WANTS_VECTORS[stage]} AND NOT {_HAS_VECTORS[stage].format(frame='frames.id')}"
