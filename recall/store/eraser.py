"""Takes pictures or whole frames out of the store, leaving nothing that only they showed."""

import json
import time
from collections.abc import Callable, Collection, Sequence
from itertools import groupby

import apsw

from recall.errors import StoreError
from recall.store.facts import Fact, Facts
from recall.store.frames import Frames
from recall.store.jobs import Jobs, Stage
from recall.store.pictures import Pictures
from recall.store.scrubbing import scrubbing
from recall.store.transactions import transaction
from recall.store.words import Words

READER_PATIENCE_SECONDS = 60

_CHECKPOINT_PATIENCE_MS = 200
_BREATH_SECONDS = 0.02  # between runs, in which other writers get their turn
_GIVEN = "(SELECT value FROM json_each(:ids))"
_DROP_UNUSED = """
    DELETE FROM captions WHERE run_id = :run AND id NOT IN (
        SELECT windows.caption_id FROM windows JOIN frames ON id = frame_id WHERE run_id = :run
        UNION SELECT caption_id FROM lines WHERE run_id = :run AND caption_id IS NOT NULL
    );
    DELETE FROM runs WHERE id = :run AND NOT EXISTS (SELECT 1 FROM frames WHERE run_id = :run)"""

_DELETE_EVERYTHING = """
    DROP TRIGGER unindex_line;
    INSERT INTO line_words (line_words) VALUES ('delete-all');
    INSERT INTO word_parts (word_parts) VALUES ('delete-all');
    DELETE FROM vocabulary; DELETE FROM line_boxes; DELETE FROM lines;
    DELETE FROM frames; DELETE FROM runs; DELETE FROM breaks;"""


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
        self._facts = Facts(db)

    def delete_pictures(self, frame_ids: Collection[int]) -> None:
        """The frames keep whatever has been indexed of them."""
        for run_id, ids in self._by_run(frame_ids):
            with transaction(self._db):
                self._delete_pictures(run_id, ids)
                self._replace_stand_ins(run_id, ids)

    def delete_frames(self, frame_ids: Collection[int]) -> None:
        for run_id, ids in self._by_run(frame_ids):
            with transaction(self._db):
                self._delete_pictures(run_id, ids)
                parameters: dict[str, int | str] = {"run": run_id, "ids": json.dumps(ids)}
                self._db.execute(f"DELETE FROM frames WHERE id IN {_GIVEN}", parameters)
                self._replace_stand_ins(run_id, ids)
                # The passages went with their frames, so lines that lasted longer need new ones.
                for heir in self._words.drop_unseen(run_id):
                    self._jobs.add(Stage.MEANING, heir)
                self._db.execute(_DROP_UNUSED, parameters)

    def forget(self, frame_ids: Sequence[int], on_progress: Callable[[int, int], None]) -> None:
        """Deletes the frames, and returns once no copy of their pages is left in the file or its log."""
        done = 0
        with scrubbing(self._db):
            for _, ids in self._by_run(frame_ids):
                on_progress(done, len(frame_ids))
                self.delete_frames(ids)
                done += len(ids)
                time.sleep(_BREATH_SECONDS)
        deadline = time.monotonic() + READER_PATIENCE_SECONDS
        while not self.return_space():
            if time.monotonic() > deadline:
                raise StoreError(
                    "The frames are deleted, but another program is still reading the store as it was; "
                    "the last traces go once it has finished."
                )
            time.sleep(_BREATH_SECONDS)
        on_progress(len(frame_ids), len(frame_ids))

    def delete_everything(self) -> None:
        """In one go. Frame ids are still not used again."""
        db = self._db
        db.pragma("secure_delete", "fast")  # whole pages are cut from the file in any case
        with transaction(db):
            unindexing = db.execute("SELECT sql FROM sqlite_schema WHERE name = 'unindex_line'").get
            db.execute(_DELETE_EVERYTHING + unindexing)
            db.execute("PRAGMA incremental_vacuum").fetchall()
            self._facts.add(Fact.LOG_HOLDS_ERASED)
        db.pragma("secure_delete", True)

    def erase_stains(self, recorded_until_ms: int) -> None:
        """Erases what was painted out of runs that have moved on from it, or that had ended by then.

        That ends a run, so doing it while a secret is still on screen would make every frame a key frame.
        """
        ripe = """SELECT id FROM runs JOIN (
                SELECT run_id AS id, max(last_frame) AS last_painted FROM stained_sheets GROUP BY run_id
            ) USING (id)
            WHERE end_ms < ? OR sealed OR monitor IS NULL OR EXISTS (
                SELECT 1 FROM frames WHERE run_id = runs.id AND id > last_painted
                    AND NOT EXISTS (SELECT 1 FROM jobs WHERE frame_id = frames.id AND stage = 'text')
            )"""
        for (run_id,) in list(self._db.execute(ripe, (recorded_until_ms,))):
            with transaction(self._db):
                self._pictures.erase_unshown(run_id)
                self._facts.add(Fact.LOG_HOLDS_ERASED)

    def return_space(self) -> bool:
        """Shrinks the file by its free pages, and empties the log. False if a reader is using that."""
        db = self._db
        db.execute("PRAGMA incremental_vacuum").fetchall()
        self._facts.discard(Fact.LOG_HOLDS_ERASED)
        patience = db.pragma("busy_timeout")
        db.pragma("busy_timeout", _CHECKPOINT_PATIENCE_MS)  # writers wait for as long as this does
        is_busy, *_ = db.pragma("wal_checkpoint", "truncate")
        db.pragma("busy_timeout", patience)
        if is_busy:
            self._facts.add(Fact.LOG_HOLDS_ERASED)
        return not is_busy

    def tidy(self, recorded_until_ms: int) -> None:
        """Finishes any erasing that had to wait."""
        self.erase_stains(recorded_until_ms)
        if Fact.LOG_HOLDS_ERASED in self._facts:
            self.return_space()

    def _delete_pictures(self, run_id: int, ids: list[int]) -> None:
        self._pictures.delete(run_id, ids)
        self._facts.add(Fact.LOG_HOLDS_ERASED)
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
