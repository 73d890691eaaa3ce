"""Tells which lines read on from which, by where they are on screen."""

from collections.abc import Iterator, Sequence
from itertools import product

from recall.scene import Box
from recall.store.words import StoredLine, Words

_LONGEST_STEP = 2.2  # in heights of a line: down to the next one's top, or along to its start


def reading_on(
    words: Words, firsts: Sequence[StoredLine], seconds: Sequence[StoredLine]
) -> Iterator[tuple[StoredLine, StoredLine]]:
    """The pairs in which the second is just under or after the first, where the two first meet."""
    pairs = [
        (first, second)
        for first, second in product(firsts, seconds)
        if first.first_frame <= second.last_frame
        and second.first_frame <= first.last_frame
        and first.caption == second.caption
    ]
    places = words.places({line.id for pair in pairs for line in pair}) if pairs else {}
    for first, second in pairs:
        met = max(first.first_frame, second.first_frame)
        if first.id in places and second.id in places:
            if _is_next(places[first.id].on(met), places[second.id].on(met)):
                yield first, second
        elif second.id == first.id + 1 and not places.keys() & {first.id, second.id}:  # text that others read
            yield first, second


def shown_together(lines: Sequence[StoredLine]) -> list[StoredLine]:
    """Each cut to the frames that show them all, or none if no frame does."""
    first, last = max(line.first_frame for line in lines), min(line.last_frame for line in lines)
    return [line._replace(first_frame=first, last_frame=last) for line in lines if first <= last]


def _is_next(first: Box, second: Box) -> bool:
    down, along = (second.top - first.top) / first.height, (second.left - first.right) / first.height
    if abs(down) < 0.5:
        return -1 < along < _LONGEST_STEP
    return 0 < down < _LONGEST_STEP and second.left < first.right and first.left < second.right
