"""A window's lines as the rows that a terminal or editor shows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from recall.scene import Box, Line

_MARGIN_IN_HEIGHTS = 2.5  # room for a scroll bar


@dataclass(frozen=True)
class Row:
    lines: list[Line]  # left to right
    box: Box
    is_full: bool  # to its window's edge, so it may go on in the next row

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    def is_just_above(self, other: Row) -> bool:
        return other.box.top - self.box.bottom < min(self.box.height, other.box.height)


def rows_by_window(lines: Sequence[Line], windows: Sequence[Box]) -> Iterator[list[Row]]:
    """Top to bottom. `windows` are front to back, and end with the whole picture."""
    placed: dict[Box, list[tuple[Box, Line]]] = defaultdict(list)
    for line in lines:
        if box := line.box:
            placed[next((one for one in windows if one.holds_centre_of(box)), windows[-1])].append(
                (box, line)
            )
    for window, its_lines in placed.items():
        levels: list[list[tuple[Box, Line]]] = []
        for box, line in sorted(its_lines, key=lambda one: one[0].top + one[0].bottom):
            if not levels or box.top + box.height / 2 > levels[-1][0][0].bottom - box.height / 8:
                levels.append([])
            levels[-1].append((box, line))
        yield [_row(sorted(level, key=lambda one: one[0]), window) for level in levels]


def _row(level: list[tuple[Box, Line]], window: Box) -> Row:
    box = reduce(Box.joined, (box for box, _ in level))
    return Row([line for _, line in level], box, window.right - box.right < _MARGIN_IN_HEIGHTS * box.height)
