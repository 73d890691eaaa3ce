"""Tells which lines read on from which, by where they are on screen."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, product

from recall.scene import Box
from recall.store.words import Places, StoredLine, Words

# In heights of a line. Any further down, and another line could fit in between.
_FURTHEST_DOWN, _FURTHEST_ALONG = 1.5, 2

type Pair = tuple[StoredLine, StoredLine]


def reading_on(words: Words, firsts: Iterable[StoredLine], seconds: Collection[StoredLine]) -> Iterator[Pair]:
    """The pairs, of one run, in which the second is just under or after the first, cut to when it is."""
    pairs = [
        (first, second)
        for first, second in product(firsts, seconds)
        if first.first_frame <= second.last_frame
        and second.first_frame <= first.last_frame
        and first.caption == second.caption
        and first.id != second.id
    ]
    places = words.places({line.id for pair in pairs for line in pair}) if pairs else {}
    for first, second in pairs:
        if first.id in places and second.id in places:
            stretches = _stretches_side_by_side(
                places[first.id], places[second.id], _shared_frames([first, second])
            )
            yield from ((_cut(first, frames), _cut(second, frames)) for frames in stretches)
        # Text that another product read has only its order.
        elif second.id == first.id + 1 and places.keys().isdisjoint((first.id, second.id)):
            frames = _shared_frames([first, second])
            yield _cut(first, frames), _cut(second, frames)


def shown_together(lines: Sequence[StoredLine]) -> list[StoredLine]:
    """Each cut to the frames that show them all, or none if no frame does."""
    frames = _shared_frames(lines)
    return [_cut(line, frames) for line in lines if frames]


def _stretches_side_by_side(first: Places, second: Places, frames: range) -> Iterator[range]:
    moves = sorted({frames.start, *filter(frames.__contains__, first | second)})
    by_verdict = groupby(
        pairwise([*moves, frames.stop]), lambda one: _is_next(first.on(one[0]), second.on(one[0]))
    )
    for is_next, (*stretches,) in by_verdict:
        if is_next:
            yield range(stretches[0][0], stretches[-1][1])


def _shared_frames(lines: Sequence[StoredLine]) -> range:
    return range(max(line.first_frame for line in lines), min(line.last_frame for line in lines) + 1)


def _cut(line: StoredLine, frames: range) -> StoredLine:
    return line._replace(first_frame=frames[0], last_frame=frames[-1])


def _is_next(first: Box, second: Box) -> bool:
    height, down = min(first.height, second.height), second.top - first.top
    if abs(down) < height / 2:
        return -height < second.left - first.right < _FURTHEST_ALONG * height
    return 0 < down <= _FURTHEST_DOWN * height and second.left < first.right and first.left < second.right
