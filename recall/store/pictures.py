"""Frames' pictures: a layout for each, and the sheets that the frames of a run share."""

import json
from collections.abc import Collection, Sequence
from functools import partial

import apsw
import numpy as np
import xxhash
from cachetools import LRUCache
from PIL import Image

from recall.errors import RecallError, StoreError
from recall.pictures import layout
from recall.pictures.cells import Cells, to_image
from recall.pictures.patcher import Patch
from recall.pictures.sheets import Sheet
from recall.scene import Box
from recall.store.transactions import snapshot

# A condition on `frames`.
HAS_PICTURE = "EXISTS (SELECT 1 FROM pictures INDEXED BY frames_with_pictures WHERE frame_id = frames.id)"

_OF_RUN = "FROM pictures JOIN frames ON frames.id = frame_id WHERE run_id = ?"
_DECODED_BYTES, _MOST_DECODED = 128 * 2**20, 1024  # enough for all that a 4K frame may draw on


class Pictures:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        # By content, so that it is right whatever other processes do to the store.
        self._decoded: LRUCache[bytes, Cells] = LRUCache(
            _DECODED_BYTES, lambda cells: max(cells.nbytes, _DECODED_BYTES // _MOST_DECODED)
        )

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

    def has(self, frame_id: int) -> bool:
        return bool(self._db.execute(f"SELECT {HAS_PICTURE} FROM frames WHERE id = ?", (frame_id,)).get)

    def get(self, frame_id: int) -> Image.Image:
        """A frame that follows the last one asked for costs only the decoding of what is new in it."""
        with snapshot(self._db):
            found = self._db.execute(
                """SELECT run_id, width, height, layout FROM pictures
                JOIN frames ON frames.id = frame_id JOIN runs ON runs.id = run_id WHERE frame_id = ?""",
                (frame_id,),
            ).get
            if not found:
                raise RecallError(
                    f"Frame {frame_id} has only text: its picture was let go to save space, or was missing."
                )
            run_id, width, height, packed = found
            try:
                pixels = layout.render(layout.unpack(packed), partial(self._open_sheet, run_id))[:, :width]
            except OSError, ValueError, IndexError, TypeError, Image.DecompressionBombError:
                pixels = None  # each is raised for some garbled layout
            if pixels is None or pixels.shape != (height, width):
                raise StoreError("A stored picture is damaged.")
            return to_image(pixels)

    def paint_out(self, run_id: int, frame_id: int, boxes: Sequence[Box]) -> None:
        """The frame no longer shows these parts. Their cells stay on the sheets until `erase_unshown`."""
        if not (
            packed := self._db.execute("SELECT layout FROM pictures WHERE frame_id = ?", (frame_id,)).get
        ):
            return
        painted = layout.unpack(packed)
        for box in boxes:
            cells = layout.under(painted, box)
            self._db.executemany(
                """INSERT INTO stained_sheets VALUES (?, ?, ?3)
                ON CONFLICT DO UPDATE SET last_frame = max(last_frame, ?3)""",
                [(run_id, number, frame_id) for number in layout.sheets_in(cells)],
            )
            cells[:] = layout.BLACK
        repacked = layout.pack(painted)
        self._db.execute("UPDATE pictures SET layout = ? WHERE frame_id = ?", (repacked, frame_id))
        growth = len(repacked) - len(packed)
        self._db.execute("UPDATE runs SET picture_bytes = picture_bytes + ? WHERE id = ?", (growth, run_id))

    def delete(self, run_id: int, frame_ids: Collection[int]) -> None:
        """Erases each cell that no other picture of the run shows. The others come back just as before."""
        delete = "DELETE FROM pictures WHERE frame_id IN (SELECT value FROM json_each(?)) RETURNING layout"
        self.erase_unshown(
            run_id, [one for (one,) in self._db.execute(delete, (json.dumps(list(frame_ids)),))]
        )

    def erase_unshown(self, run_id: int, deleted: Sequence[bytes] = ()) -> None:
        """Ends the run, and erases the cells that were painted out or that only those layouts showed."""
        db, where = self._db, "WHERE run_id = ? AND number = ?"
        unstain = "DELETE FROM stained_sheets WHERE run_id = ? RETURNING number"
        stained = {number for (number,) in db.execute(unstain, (run_id,))}
        if kept := [layout.unpack(one) for (one,) in db.execute(f"SELECT layout {_OF_RUN}", (run_id,))]:
            users, losers = layout.by_sheet(kept), layout.by_sheet(map(layout.unpack, deleted))
            for number in stained | losers.keys():
                if number not in users:
                    db.execute(f"DELETE FROM sheets {where}", (run_id, number))
                    continue
                shown = layout.cells_on(number, users[number])
                if number in stained or not np.isin(layout.cells_on(number, losers[number]), shown).all():
                    trimmed = self._sheet(run_id, number).keeping(*layout.rows_and_columns(shown))
                    db.execute(f"UPDATE sheets SET data = ? {where}", (trimmed.data, run_id, number))
        else:
            db.execute("DELETE FROM sheets WHERE run_id = ?", (run_id,))
        db.execute(
            f"""UPDATE runs SET sealed = 1, picture_bytes = (SELECT total(length(layout)) {_OF_RUN})
                + (SELECT total(length(data)) FROM sheets WHERE run_id = ?) WHERE id = ?""",
            (run_id,) * 3,
        )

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
