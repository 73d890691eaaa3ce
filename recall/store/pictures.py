"""Frames' pictures: a layout for each, and the sheets that the frames of a run share."""

import json
from collections import defaultdict
from collections.abc import Collection
from functools import partial

import apsw
import numpy as np
import xxhash
from cachetools import LRUCache
from PIL import Image

from recall.errors import RecallError
from recall.pictures import layout
from recall.pictures.cells import Cells, to_image
from recall.pictures.layout import Layout
from recall.pictures.patcher import Patch
from recall.pictures.sheets import Sheet
from recall.store.reading import snapshot

# A condition on `frames`.
HAS_PICTURE = "EXISTS (SELECT 1 FROM pictures INDEXED BY frames_with_pictures WHERE frame_id = frames.id)"

_DECODED_BYTES = 128 * 2**20  # enough for all that a 4K frame may draw on


class Pictures:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        # By content, so that it is right whatever other processes do to the store.
        self._decoded: LRUCache[bytes, Cells] = LRUCache(_DECODED_BYTES, lambda cells: cells.nbytes)

    def put(self, run_id: int, frame_id: int, patch: Patch) -> None:
        db = self._db
        db.execute("INSERT INTO pictures VALUES (?, ?)", (frame_id, patch.layout))
        for sheet in patch.sheets:
            db.execute(
                "INSERT INTO sheets VALUES (?, ?, ?, ?)",
                (run_id, sheet.number, sheet.first_column, sheet.data),
            )
        db.execute(
            "UPDATE runs SET picture_bytes = picture_bytes + ? WHERE id = ?", (patch.size_in_bytes, run_id)
        )

    def get(self, frame_id: int) -> Image.Image:
        """A frame that follows the last one asked for costs only the decoding of what is new in it."""
        with snapshot(self._db):
            found = self._db.execute(
                """SELECT run_id, width, layout FROM pictures
                JOIN frames ON frames.id = frame_id JOIN runs ON runs.id = run_id WHERE frame_id = ?""",
                (frame_id,),
            ).get
            if not found:
                raise RecallError(
                    f"The picture of frame {frame_id} was let go to save space; its text is kept."
                )
            run_id, width, packed = found
            return to_image(
                layout.render(layout.unpack(packed), partial(self._open_sheet, run_id))[:, :width]
            )

    def delete(self, run_id: int, frame_ids: Collection[int]) -> None:
        """Erases each cell that no other picture of the run shows. The others come back just as before."""
        db, doomed = self._db, set(frame_ids)
        db.execute("UPDATE runs SET sealed = 1 WHERE id = ?", (run_id,))
        of_run = "FROM pictures JOIN frames ON frames.id = frame_id WHERE run_id = ?"
        packed = dict(db.execute(f"SELECT frame_id, layout {of_run}", (run_id,)))
        if packed.keys() - doomed:
            layouts = {frame_id: layout.unpack(one) for frame_id, one in packed.items()}
            users = defaultdict(list)
            for frame_id, one in layouts.items():
                for number in layout.sheets_in(one):
                    users[number].append(frame_id)
            for number, ids in users.items():
                if gone := [layouts[one] for one in ids if one in doomed]:
                    self._trim(run_id, number, gone, [layouts[one] for one in ids if one not in doomed])
        else:
            db.execute("DELETE FROM sheets WHERE run_id = ?", (run_id,))
        listed = json.dumps(list(doomed))
        db.execute("DELETE FROM pictures WHERE frame_id IN (SELECT value FROM json_each(?))", (listed,))
        db.execute(
            f"""UPDATE runs SET picture_bytes = (SELECT total(length(layout)) {of_run})
                + (SELECT total(length(data)) FROM sheets WHERE run_id = ?) WHERE id = ?""",
            (run_id,) * 3,
        )

    def _trim(self, run_id: int, number: int, gone: list[Layout], kept: list[Layout]) -> None:
        where = "WHERE run_id = ? AND number = ?"
        if not kept:
            self._db.execute(f"DELETE FROM sheets {where}", (run_id, number))
        elif not np.isin(layout.cells_on(number, gone), still_shown := layout.cells_on(number, kept)).all():
            trimmed = self._sheet(run_id, number).keeping(*layout.rows_and_columns(still_shown))
            self._db.execute(f"UPDATE sheets SET data = ? {where}", (trimmed.data, run_id, number))

    def _open_sheet(self, run_id: int, number: int) -> tuple[int, Cells]:
        sheet = self._sheet(run_id, number)
        key = xxhash.xxh3_128_digest(sheet.data)
        cells = self._decoded[key] if key in self._decoded else sheet.cells()
        if cells.nbytes <= _DECODED_BYTES:
            self._decoded[key] = cells
        return sheet.first_column, cells

    def _sheet(self, run_id: int, number: int) -> Sheet:
        query = "SELECT number, first_column, data FROM sheets WHERE run_id = ? AND number = ?"
        return Sheet(*self._db.execute(query, (run_id, number)).get)
