"""Gathers lines into passages, and names a passage's lines for the store."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from recall.scene import Box, Caption
from recall.store.vectors import StoredVector
from recall.store.words import StoredLine, ids_of_runs

PASSAGE_BYTES = 200
PASSAGE_BYTES_IN_OTHER_SCRIPTS = 30  # their encoder was trained on single sentences, and blurs a list
PART_BYTES = 60

_LINES_OF_A_LIST = 9  # in one passage, so that prose has too few
_to_json = json.JSONEncoder(separators=(",", ":")).encode


def passages(
    lines: Sequence[StoredLine], boxes: dict[int, Box], is_apart: Callable[[str], bool]
) -> Iterator[list[StoredLine]]:
    """Each is of one window, and follows its columns and paragraphs. A title comes first.

    The lines that `is_apart` picks, for being in other scripts, make passages of their own.
    """
    by_window: dict[Caption | None, list[StoredLine]] = defaultdict(list)
    for line in lines:
        by_window[line.caption].append(line)
    for its_lines in by_window.values():
        ordered = _in_reading_order(its_lines, boxes)
        yield from _cut([line for line in ordered if not is_apart(line.text)], PASSAGE_BYTES)
        yield from _cut([line for line in ordered if is_apart(line.text)], PASSAGE_BYTES_IN_OTHER_SCRIPTS)


def with_parts(passage: Sequence[StoredLine]) -> Iterator[tuple[str, Sequence[StoredLine]]]:
    """Each with the JSON that names its lines. A list also comes in parts, or its items would blur."""

    def serials(lines: Sequence[StoredLine]) -> list[int]:
        return [line.id - _first_line_id(line.run_id) for line in lines]

    yield _to_json(serials(passage)), passage
    if len(passage) >= _LINES_OF_A_LIST and len(parts := list(_cut(passage, PART_BYTES))) > 1:
        yield from ((_to_json({"part": serials(part)}), part) for part in parts)


def named_lines(passage: StoredVector) -> tuple[list[int], bool]:
    """Their ids, and whether they are a part of another passage."""
    named = json.loads(passage.lines or "[]")
    is_part = isinstance(named, dict)
    serials = named["part"] if is_part else named
    return [_first_line_id(passage.run_id) + serial for serial in serials], is_part


def _cut(lines: Sequence[StoredLine], enough_bytes: int) -> Iterator[list[StoredLine]]:
    passage, length = [], 0
    for line in lines:
        passage.append(line)
        if (length := length + len(line.text.encode())) >= enough_bytes:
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
