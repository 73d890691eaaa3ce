"""Tells which lines read on from which, by where they are on screen."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, permutations

from recall.scene import Box
from recall.store.words import StoredLine, Words

# In heights of a line. Any further down, and another line could fit in between.
_FURTHEST_DOWN, _FURTHEST_ALONG = 1.5, 2


def reading_on(words: Words, lines: Collection[StoredLine]) -> Iterator[tuple[StoredLine, StoredLine]]:
    """The pairs, of one run, in which the second is just under or after the first, cut to when it is."""
    places = words.places([line.id for line in lines])
    changes = {frame for line in lines for frame in (line.first_frame, line.last_frame + 1)}
    changes.update(*places.values())
    stretches: dict[tuple[StoredLine, StoredLine], list[list[int]]] = defaultdict(list)
    for start, end in pairwise(sorted(changes)):
        shown = [line for line in lines if line.first_frame <= start <= line.last_frame]
        boxes = [places[line.id].on(start) if line.id in places else None for line in shown]
        for (first, its_box), (second, next_box) in permutations(zip(shown, boxes, strict=True), 2):
            if its_box and next_box:
                is_next = _is_next(its_box, next_box)
            else:  # text that another product read has only its order
                is_next = its_box is next_box and second.id == first.id + 1
            if is_next and first.caption == second.caption:
                if (its := stretches[first, second]) and its[-1][1] == start:
                    its[-1][1] = end
                else:
                    its.append([start, end])
    for (first, second), its in stretches.items():
        yield from ((_cut(first, start, end - 1), _cut(second, start, end - 1)) for start, end in its)


def shown_together(lines: Sequence[StoredLine]) -> list[StoredLine]:
    """Each cut to the frames that show them all, or none if no frame does."""
    first, last = max(line.first_frame for line in lines), min(line.last_frame for line in lines)
    return [_cut(line, first, last) for line in lines if first <= last]


def _cut(line: StoredLine, first_frame: int, last_frame: int) -> StoredLine:
    return line._replace(first_frame=first_frame, last_frame=last_frame)


def _is_next(first: Box, second: Box) -> bool:
    height, down = min(first.height, second.height), second.top - first.top
    if abs(down) < height / 2:
        return -height < second.left - first.right < _FURTHEST_ALONG * height
    return 0 < down <= _FURTHEST_DOWN * height and second.left < first.right and first.left < second.right
