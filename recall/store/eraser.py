"""Takes pictures or whole frames out of the store, leaving nothing that only they showed."""

import json
from collections.abc import Collection
from itertools import groupby

import apsw

from recall.store.frames import Frames
from recall.store.jobs import Jobs, Stage
from recall.store.pictures import Pictures
from recall.store.words import Words

_CHECKPOINT_PATIENCE_MS = 200
_GIVEN = "(SELECT value FROM json_each(:ids))"
_DROP_UNUSED = """
    DELETE FROM captions WHERE run_id = :run AND id NOT IN (
        SELECT windows.caption_id FROM windows JOIN frames ON id = frame_id WHERE run_id = :run
        UNION SELECT caption_id FROM lines WHERE run_id = :run AND caption_id IS NOT NULL
    );
    DELETE FROM runs WHERE id = :run AND NOT EXISTS (SELECT 1 FROM frames WHERE run_id = :run)"""


class Eraser:
    """Each run is done in a transaction of its own, so recording goes on meanwhile."""

    def __init__(
        self, db: apsw.Connection, frames: Frames, pictures: Pictures, words: Words, jobs: Jobs
    ) -> None:
        self._jobs = jobs
        self._db = db
        self._frames = frames
        self._pictures = pictures
        self._words = words

    def delete_pictures(self, frame_ids: Collection[int]) -> None:
        """The frames keep whatever has been indexed of them."""
        for run_id, ids in self._by_run(frame_ids):
            with self._db:
                self._delete_pictures(run_id, ids)
                self._replace_stand_ins(run_id, ids)

    def delete_frames(self, frame_ids: Collection[int]) -> None:
        for run_id, ids in self._by_run(frame_ids):
            with self._db:
                self._delete_pictures(run_id, ids)
                parameters = {"run": run_id, "ids": json.dumps(ids)}
                self._db.execute(f"DELETE FROM frames WHERE id IN {_GIVEN}", parameters)
                self._replace_stand_ins(run_id, ids)
                # The passages went with their frames, so lines that lasted longer need new ones.
                for heir in self._words.drop_unseen(run_id):
                    self._jobs.add(Stage.MEANING, heir)
                self._db.execute(_DROP_UNUSED, parameters)

    def return_space(self) -> None:
        """Shrinks the file by the pages that were freed, and empties the log unless a reader is using it."""
        db = self._db
        db.execute("PRAGMA incremental_vacuum").fetchall()
        patience = db.pragma("busy_timeout")
        db.pragma("busy_timeout", _CHECKPOINT_PATIENCE_MS)  # writers wait for as long as this does
        db.pragma("wal_checkpoint", "truncate")
        db.pragma("busy_timeout", patience)

    def _delete_pictures(self, run_id: int, ids: list[int]) -> None:
        self._pictures.delete(run_id, ids)
        parameters = {"ids": json.dumps(ids), "needs_none": Stage.MEANING}
        self._db.execute(f"DELETE FROM jobs WHERE frame_id IN {_GIVEN} AND stage != :needs_none", parameters)

    def _replace_stand_ins(self, run_id: int, ids: list[int]) -> None:
        """Of the frames whose stand-in will never have a vector, the first with a picture takes its place."""
        heirs = self._db.execute(
            f"""SELECT stand_in, min(id) FROM frames JOIN pictures ON frame_id = id
            WHERE run_id = :run AND stand_in IN {_GIVEN}
                AND NOT EXISTS (SELECT 1 FROM frame_vectors WHERE frame_id = stand_in) GROUP BY stand_in""",
            {"run": run_id, "ids": json.dumps(ids)},
        )
        for lost, heir in list(heirs):
            self._db.execute(
                "UPDATE frames SET stand_in = ? WHERE run_id = ? AND stand_in = ?", (heir, run_id, lost)
            )
            self._frames.give_own_vector(heir)

    def _by_run(self, frame_ids: Collection[int]) -> list[tuple[int, list[int]]]:
        rows = self._db.execute(
            f"SELECT run_id, id FROM frames WHERE id IN {_GIVEN} ORDER BY run_id",
            {"ids": json.dumps(list(frame_ids))},
        )
        return [(run_id, [row[1] for row in group]) for run_id, group in groupby(rows, lambda row: row[0])]
