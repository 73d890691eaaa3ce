"""Lines of text, each stored once for as long as it stays on screen, and their full-text index."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import apsw

from recall.scene import Box, Caption, Line
from recall.store.frames import IN_APP, Filter, Frame, caption_id, with_caption

# Kana and Han, which are written without spaces.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")

_FRAMES_BETWEEN = "FROM frames WHERE run_id = :run AND id BETWEEN"
_DROP_UNSEEN = f"""
    DELETE FROM lines
    WHERE run_id = :run AND NOT EXISTS (SELECT 1 {_FRAMES_BETWEEN} first_frame AND last_frame);
    UPDATE lines
    SET (first_frame, last_frame) = (SELECT min(id), max(id) {_FRAMES_BETWEEN} first_frame AND last_frame)
    WHERE run_id = :run;
    DELETE FROM line_boxes WHERE (line_id, from_frame) IN (
        SELECT line_id, from_frame FROM (
            SELECT line_id, from_frame, last_frame,
                lead(from_frame, 1, last_frame + 1) OVER (PARTITION BY line_id ORDER BY from_frame) AS moved
            FROM lines JOIN line_boxes ON line_id = id WHERE run_id = :run
        ) WHERE NOT EXISTS (SELECT 1 {_FRAMES_BETWEEN} from_frame AND min(moved - 1, last_frame))
    )"""


def spaced(text: str) -> str:
    """Makes each such character a word, so that any part of a sentence can be found as a phrase."""
    return _UNSPACED.sub(r" \g<0> ", text)


@dataclass(frozen=True)
class StoredLine:
    id: int
    run_id: int
    first_frame: int
    last_frame: int
    text: str
    caption: Caption | None


class Words:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def put(self, frame: Frame, lines: Sequence[Line], script: str = "default") -> None:
        """Stores all of a frame's lines. One that the previous frame also had lasts a frame longer."""
        self._db.execute("UPDATE runs SET script = ? WHERE id = ?", (script, frame.run_id))
        continuable: dict[tuple[object, ...], list[tuple[int, Box | None]]] = defaultdict(list)
        if frame.previous_id is not None:
            for line_id, line in self._on_frame(frame.run_id, frame.previous_id):
                continuable[line.text, line.caption, line.box is None].append((line_id, line.box))
        for line in lines:
            if earlier := continuable[line.text, line.caption, line.box is None]:
                line_id, box = earlier.pop(0)
                self._db.execute("UPDATE lines SET last_frame = ? WHERE id = ?", (frame.id, line_id))
            else:
                line_id, box = self._insert(frame, line), None
            if line.box and line.box != box:
                self._db.execute(
                    "INSERT INTO line_boxes VALUES (?, ?, ?, ?, ?, ?)", (line_id, frame.id, *line.box)
                )

    def script_of(self, frame: Frame) -> str | None:
        """As which its run was last read."""
        script: str | None = self._db.execute("SELECT script FROM runs WHERE id = ?", (frame.run_id,)).get
        return script

    def on_frame(self, frame: Frame) -> list[Line]:
        """Titles first, then top to bottom."""
        return [line for _, line in self._on_frame(frame.run_id, frame.id)]

    def matching(
        self, phrase: str, *, prefix: bool, within: Filter, runs: Collection[int] | None = None
    ) -> list[StoredLine]:
        """The lines, in the filter's app, that hold these words in a row. Punctuation only parts words."""
        quoted = spaced(phrase).replace('"', '""')
        rows = self._db.execute(
            f"""SELECT lines.id, lines.run_id, first_frame, last_frame, lines.text, app, title
            FROM line_words CROSS JOIN lines ON lines.id = line_words.rowid
            LEFT JOIN captions ON captions.id = caption_id
            WHERE line_words MATCH :match AND {IN_APP}
                AND (:runs IS NULL OR lines.run_id IN (SELECT value FROM json_each(:runs)))""",
            {
                "match": f'"{quoted}"' + ("*" if prefix else ""),
                "app": within.app,
                "runs": None if runs is None else json.dumps(list(runs)),
            },
        )
        return [StoredLine(*with_caption(row)) for row in rows]

    def drop_unseen(self, run_id: int) -> None:
        """After frames were deleted: drops the lines and places that none of the remaining ones showed."""
        self._db.execute(_DROP_UNSEEN, {"run": run_id})

    def _insert(self, frame: Frame, line: Line) -> int:
        values = (
            frame.run_id,
            frame.id,
            frame.id,
            caption_id(self._db, frame.run_id, line.caption),
            line.text,
        )
        return int(
            self._db.execute("INSERT INTO lines VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id", values).get
        )

    def _on_frame(self, run_id: int, frame_id: int) -> list[tuple[int, Line]]:
        rows = self._db.execute(
            """SELECT lines.id, text, x, y, width, height, app, title
            FROM lines LEFT JOIN captions ON captions.id = caption_id
            LEFT JOIN line_boxes ON line_id = lines.id AND from_frame = (
                SELECT max(from_frame) FROM line_boxes WHERE line_id = lines.id AND from_frame <= :frame
            )
            WHERE lines.run_id = :run AND last_frame >= :frame AND first_frame <= :frame ORDER BY y, x""",
            {"run": run_id, "frame": frame_id},
        )
        return [
            (line_id, Line(text, None if box[0] is None else Box(*box), caption))
            for line_id, text, *box, caption in map(with_caption, rows)
        ]
