"""Lines of text, each stored once for as long as it stays on screen."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from recall.scene import Box, Caption, Line
from recall.store.frames import Frame, caption_id, with_captions
from recall.store.reading import integers

SERIAL_BITS, RUN_BITS = 22, 24
FRESH = 1 << (SERIAL_BITS + RUN_BITS)
# A line is familiar, as menus and sidebars are, if this many of the nearest runs showed it in that app.
_FAMILIAR_RUNS, _RUNS_COMPARED = 3, 8
_MONITORS_AT_ONCE = 8  # whose runs take turns
_LABEL_WORDS, _LABEL_BYTES = 3, 30  # in UTF-8, a sentence in a script without spaces is long too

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


def ids_of_runs(first: int, last: int, fresh: bool) -> tuple[int, int]:
    """The lowest and highest id that such lines of these runs can have."""
    return fresh * FRESH + (first << SERIAL_BITS), fresh * FRESH + (last + 1 << SERIAL_BITS) - 1


def is_label(text: str) -> bool:
    return text.count(" ") < _LABEL_WORDS and len(text.encode()) <= _LABEL_BYTES


class StoredLine(NamedTuple):
    id: int
    first_frame: int
    last_frame: int
    text: str
    caption: Caption | None

    @property
    def run_id(self) -> int:
        return self.id % FRESH >> SERIAL_BITS

    @property
    def is_fresh(self) -> bool:
        return self.id >= FRESH


class Places(dict[int, Box]):
    """Of one line, by the frame from which it was in each, in order."""

    def on(self, frame_id: int) -> Box:
        return (
            self.get(frame_id) or self[max((start for start in self if start <= frame_id), default=min(self))]
        )


class Words:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._familiar_to = lru_cache(_MONITORS_AT_ONCE)(partial(_familiar_lines, db))

    def put(self, frame: Frame, lines: Sequence[Line], script: str = "default") -> None:
        """Stores all of a frame's lines. One that the previous frame also had lasts a frame longer."""
        self._db.execute("UPDATE runs SET script = ? WHERE id = ?", (script, frame.run_id))
        continuable: dict[tuple[object, ...], list[tuple[int, Box | None]]] = defaultdict(list)
        if frame.previous_id is not None:
            for line_id, line in self._on_frame(frame.run_id, frame.previous_id):
                continuable[line.text, line.caption, line.box is None].append((line_id, line.box))
        # A frame that came with its text has its titles already.
        stored = {line for _, line in self._on_frame(frame.run_id, frame.id)}
        for line in (line for line in lines if line not in stored):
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

    def holding(self, run_id: int, frame_id: int, part: str) -> list[Line]:
        """That frame's lines which have this in them."""
        return [line for _, line in self._on_frame(run_id, frame_id, part)]

    def get_many(self, ids: Collection[int]) -> list[StoredLine]:
        return self._select("lines.id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))

    def lifetimes(self, ids: Collection[int]) -> NDArray[np.int64]:
        """A row for each line: its id, first frame and last frame."""
        query = """SELECT concat_ws(',', lines.id, first_frame, last_frame) AS id
            FROM json_each(?) CROSS JOIN lines ON lines.id = value"""
        return integers(self._db, query, (json.dumps(list(ids)),)).reshape(-1, 3)

    def of_run(self, run_id: int) -> list[StoredLine]:
        return self._select("lines.run_id = ?", run_id)

    def new_on(self, frame: Frame) -> list[StoredLine]:
        """The fresh lines that this frame was the first to show."""
        condition = "lines.run_id = ?1 AND last_frame >= ?2 AND first_frame = ?2 AND +lines.id >= ?3"
        return self._select(condition, frame.run_id, frame.id, FRESH)

    def first_frames_beyond_ascii(self, fits: Callable[[str], bool]) -> set[int]:
        """Of the fresh lines that have other characters, and that fit. It reads every line."""
        query = "SELECT first_frame, text FROM lines WHERE id >= ? AND octet_length(text) > length(text)"
        return {frame_id for frame_id, text in self._db.execute(query, (FRESH,)) if fits(text)}

    def boxes(self, line_ids: Collection[int], frame_id: int) -> dict[int, Box]:
        """Where the lines are on that frame. Titles have no box."""
        rows = self._db.execute(
            """SELECT line_id, max(from_frame), x, y, width, height FROM line_boxes
            WHERE line_id IN (SELECT value FROM json_each(?)) AND from_frame <= ? GROUP BY line_id""",
            (json.dumps(list(line_ids)), frame_id),
        )
        return {line_id: Box(*box) for line_id, _, *box in rows}

    def places(self, line_ids: Collection[int]) -> dict[int, Places]:
        """Of those that have a box."""
        places: dict[int, Places] = defaultdict(Places)
        for line_id, from_frame, *box in self._db.execute(
            """SELECT line_id, from_frame, x, y, width, height FROM line_boxes
            WHERE line_id IN (SELECT value FROM json_each(?)) ORDER BY line_id, from_frame""",
            (json.dumps(list(line_ids)),),
        ):
            places[line_id][from_frame] = Box(*box)
        return dict(places)

    def drop_unseen(self, run_id: int) -> list[int]:
        """After frames were deleted: drops the lines and places that none of the remaining ones showed.

        Gives the frames that have become the first to show some line.
        """
        heirs = f"""SELECT DISTINCT (SELECT min(id) {_FRAMES_BETWEEN} first_frame AND last_frame) FROM lines
            WHERE run_id = :run AND NOT EXISTS (SELECT 1 FROM frames WHERE id = first_frame)"""
        found = [heir for (heir,) in self._db.execute(heirs, {"run": run_id}) if heir]
        self._db.execute(_DROP_UNSEEN, {"run": run_id})
        return found

    def _insert(self, frame: Frame, line: Line) -> int:
        is_familiar = (line.text, line.caption and line.caption.app) in self._familiar_to(frame.run_id)
        lowest, highest = ids_of_runs(frame.run_id, frame.run_id, fresh=not is_familiar)
        last = self._db.execute("SELECT max(id) FROM lines WHERE id BETWEEN ? AND ?", (lowest, highest)).get
        line_id, caption = last + 1 if last else lowest, caption_id(self._db, frame.run_id, line.caption)
        row = (line_id, frame.run_id, frame.id, frame.id, caption, line.text)
        self._db.execute("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?)", row)
        return int(line_id)

    def _select(self, condition: str, *parameters: int | str) -> list[StoredLine]:
        rows = self._db.execute(
            f"""SELECT lines.id, first_frame, last_frame, text, app, title
            FROM lines LEFT JOIN captions ON captions.id = caption_id WHERE {condition}""",
            parameters,
        )
        return list(map(StoredLine._make, with_captions(rows)))

    def _on_frame(self, run_id: int, frame_id: int, part: str = "") -> list[tuple[int, Line]]:
        rows = self._db.execute(
            """SELECT lines.id, text, x, y, width, height, app, title
            FROM lines LEFT JOIN captions ON captions.id = caption_id
            LEFT JOIN line_boxes ON line_id = lines.id AND from_frame = (
                SELECT max(from_frame) FROM line_boxes WHERE line_id = lines.id AND from_frame <= :frame
            )
            WHERE lines.run_id = :run AND last_frame >= :frame AND first_frame <= :frame
                AND instr(text, :part) ORDER BY y, x""",
            {"run": run_id, "frame": frame_id, "part": part},
        )
        return [
            (line_id, Line(text, None if box[0] is None else Box(*box), caption))
            for line_id, text, *box, caption in with_captions(rows)
        ]


def _familiar_lines(db: apsw.Connection, run_id: int) -> set[tuple[str, str | None]]:
    """Each with its app."""
    rows = db.execute(
        """SELECT lines.run_id, text, app, title FROM lines LEFT JOIN captions ON captions.id = caption_id
        WHERE lines.run_id IN (
            SELECT id FROM runs WHERE script NOTNULL AND id != ?1 ORDER BY abs(id - ?1) LIMIT ?2
        )""",
        (run_id, _RUNS_COMPARED),
    )
    runs, titles = defaultdict(set), defaultdict(set)
    for run, text, app, title in rows:
        runs[text, app].add(run)
        titles[text, app].add(title)
    repeated = (line for line in runs if len(runs[line]) >= _FAMILIAR_RUNS)
    # A sentence that comes back under the same title is only a page being read again.
    return {one for one in repeated if is_label(one[0]) or len(titles[one]) >= _FAMILIAR_RUNS}
