"""Takes single lines out of frames that are kept, along with whatever was made from them."""

from collections.abc import Mapping, Sequence

import apsw

from recall.scene import Box, Caption
from recall.store.facts import Fact, Facts
from recall.store.jobs import Jobs, Stage
from recall.store.pictures import Pictures
from recall.store.words import StoredLine, Words


class Painter:
    def __init__(self, db: apsw.Connection, pictures: Pictures, words: Words, jobs: Jobs) -> None:
        self._db = db
        self._pictures = pictures
        self._words = words
        self._jobs = jobs

    def paint(self, run_id: int, boxes: Mapping[int, Sequence[Box]]) -> None:
        """Blacks out these parts of these frames. A frame's vector is made again."""
        for frame_id, its_boxes in boxes.items():
            if its_boxes:
                self._pictures.paint_out(run_id, frame_id, its_boxes)
                self._db.execute("DELETE FROM frame_vectors WHERE frame_id = ?", (frame_id,))
                self._jobs.redo(Stage.VISUAL, frame_id)

    def retitle(self, run_id: int, caption: Caption, title: str) -> None:
        update = "UPDATE captions SET title = ? WHERE run_id = ? AND app = ? AND title = ?"
        self._db.execute(update, (title, run_id, *caption))
        Facts(self._db).add(Fact.LOG_HOLDS_ERASED)

    def rewrite(self, run_id: int, line: StoredLine, text: str, margin: int) -> None:
        """Gives the line another text, and paints it out of every frame that showed it."""
        query = "SELECT id FROM frames WHERE run_id = ? AND id BETWEEN ? AND ?"
        shown = [one for (one,) in self._db.execute(query, (run_id, line.first_frame, line.last_frame))]
        boxes = {
            one: [box.grown(margin) for box in self._words.boxes([line.id], one).values()] for one in shown
        }
        self.paint(run_id, boxes)
        if line.caption and line.caption.title == line.text:
            self.retitle(run_id, line.caption, text)
        self._db.execute("UPDATE lines SET text = ? WHERE id = ?", (text, line.id))
        self._db.execute("DELETE FROM passage_vectors WHERE frame_id = ?", (line.first_frame,))
        self._jobs.redo(Stage.MEANING, line.first_frame)
        Facts(self._db).add(Fact.LOG_HOLDS_ERASED)
