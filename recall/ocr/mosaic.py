"""Packs small pieces of a screen into a few pictures, so that a detector sees nothing but them."""

from collections.abc import Iterator, Sequence

import numpy as np

from recall.ocr.regions import Colours
from recall.scene import Box

STEP = 32  # the detector takes sides in multiples of this
_USUAL_WIDTH, _MAX_PIXELS = 1024, 2**19

type Places = dict[int, Box]  # by the piece's index


def mosaics(pieces: Sequence[Colours], side_by_side: bool = True) -> Iterator[tuple[Colours, Places]]:
    widths = [piece.shape[1] for piece in pieces]
    width = max([*widths, min(sum(widths), _USUAL_WIDTH)])
    places: Places = {}
    shelves: list[Box] = []  # the room that is left on each
    for index in sorted(range(len(pieces)), key=lambda index: -len(pieces[index])):
        height = len(pieces[index])
        roomy = (n for n, shelf in enumerate(shelves) if side_by_side and shelf.width >= widths[index])
        if (number := next(roomy, None)) is None:
            if shelves and (shelves[-1].bottom + height) * width > _MAX_PIXELS:
                yield _paste(pieces, places), places
                places, shelves = {}, []
            number = len(shelves)
            shelves.append(Box(0, shelves[-1].bottom if shelves else 0, width, height))
        shelf = shelves[number]
        places[index] = Box(shelf.left, shelf.top, widths[index], height)
        shelves[number] = shelf._replace(left=places[index].right, width=shelf.width - widths[index])
    if places:
        yield _paste(pieces, places), places


def _paste(pieces: Sequence[Colours], places: Places) -> Colours:
    bottom, right = max(box.bottom for box in places.values()), max(box.right for box in places.values())
    mosaic = np.full((bottom + -bottom % STEP, right + -right % STEP, 3), 255, np.uint8)
    for index, box in places.items():
        mosaic[box.slices] = pieces[index]
    return mosaic
