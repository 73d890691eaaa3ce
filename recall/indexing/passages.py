"""The meaning stage: the lines that a frame was the first to show, gathered into passages and embedded."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from recall.embed.source import EncoderFiles
from recall.scene import Box, Caption
from recall.store import Store
from recall.store.frames import Frame
from recall.store.jobs import Stage
from recall.store.vectors import Maker, StoredVector, Vector
from recall.store.words import StoredLine, ids_of_runs

PASSAGE_CHARACTERS = 200
_FEWEST_LETTERS = 3  # in a line; fewer are icons and numbers


class MeaningIndexer:
    def __init__(self, store: Store, files: EncoderFiles) -> None:
        from recall.embed.text_encoder import SentenceEncoder

        self._store = store
        self._encoder = SentenceEncoder(files)

    def compute(self, frame: Frame) -> dict[str, Vector]:
        """By the serial numbers of each passage's lines, as JSON."""
        words, first_id, vectors = self._store.words, _first_line_id(frame.run_id), {}
        lines = [line for line in words.new_on(frame) if sum(map(str.isalpha, line.text)) >= _FEWEST_LETTERS]
        for passage in passages(lines, words.boxes([line.id for line in lines], frame.id)):
            serials = json.dumps([line.id - first_id for line in passage], separators=(",", ":"))
            # Without the commas, a column of labels would be read as one sentence.
            vectors[serials] = self._encoder.embed(", ".join(line.text for line in passage))
        return vectors

    def save(self, frame: Frame, vectors: dict[str, Vector]) -> None:
        maker = passage_maker(self._encoder.files)
        self._store.passages.put(frame.id, maker, list(vectors.values()), list(vectors))


def passage_maker(files: EncoderFiles) -> Maker:
    return Maker(files.fingerprint)


def adopt_encoder(store: Store, files: EncoderFiles) -> None:
    """Queues every frame whose passages this model has not embedded."""
    store.jobs.require_vectors_of(Stage.MEANING, store.passages.register(passage_maker(files)))


def line_ids_of(passage: StoredVector) -> list[int]:
    return [_first_line_id(passage.run_id) + serial for serial in json.loads(passage.lines or "[]")]


def passages(lines: Sequence[StoredLine], boxes: dict[int, Box]) -> Iterator[list[StoredLine]]:
    """Each is of one window, and follows its columns and paragraphs. A title comes first."""
    by_window: dict[Caption | None, list[StoredLine]] = defaultdict(list)
    for line in lines:
        by_window[line.caption].append(line)
    for its_lines in by_window.values():
        passage, length = [], 0
        for line in _in_reading_order(its_lines, boxes):
            passage.append(line)
            if (length := length + len(line.text)) >= PASSAGE_CHARACTERS:
                yield passage
                passage, length = [], 0
        if passage:
            yield passage


def _in_reading_order(lines: Sequence[StoredLine], boxes: dict[int, Box]) -> list[StoredLine]:
    blocks: list[list[StoredLine]] = []
    for line in sorted((line for line in lines if line.id in boxes), key=lambda line: boxes[line.id][1::-1]):
        reach = boxes[line.id].grown(boxes[line.id].height)
        if block := next((block for block in blocks if reach.overlaps(boxes[block[-1].id])), None):
            block.append(line)
        else:
            blocks.append([line])
    return [line for line in lines if line.id not in boxes] + [line for block in blocks for line in block]


def _first_line_id(run_id: int) -> int:
    return ids_of_runs(run_id, run_id, fresh=True)[0]
