"""Tells an incognito Chrome window by its toolbar, in any language and at any scale.

The menu button is three dots. Between it and the address bar, a private window has a pill-shaped badge,
where an ordinary one has only icons.
"""

from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Strip = NDArray[np.int32]  # the top of a window: 0xRRGGBB, or COVERED

COVERED = -1
STRIP_HEIGHT = 400  # pixels

# The dots are 4.5 points apart, and these are in such pitches.
_PITCHES = (4.5, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 18)
_LOWEST_MENU, _MENU_FROM_EDGE = 22, (3, 9)
_ADDRESS_BAR_DEPTHS, _SHORTEST_ADDRESS_BAR = (2.8, 4.5), 35
_DOT_CONTRAST, _SAME = 50, 6  # levels
_DARK, _GREY = 90, 8  # the highest level, and the widest spread of levels


class Verdict(Enum):
    ORDINARY = auto()
    PRIVATE = auto()
    UNKNOWN = auto()


class _Run(NamedTuple):
    value: int
    start: int
    length: int


def read_badge(strip: Strip) -> Verdict:
    for from_menu_side in (strip[:, ::-1], strip):  # right-to-left languages have it on the left
        levels = np.where(from_menu_side == COVERED, -1000, from_menu_side >> 8 & 0xFF).astype(np.int16)
        if menu := min(filter(None, (_find_dots(levels, pitch) for pitch in _PITCHES)), default=None):
            y, x, pitch = menu
            return _read_toolbar(from_menu_side[y:, x:], _measure_pitch(levels[:, x], y, pitch))
    return Verdict.UNKNOWN


def _find_dots(levels: NDArray[np.int16], pitch: float) -> tuple[int, int, float] | None:
    """The row and column of the highest menu button with about that pitch."""
    top, bottom = round(4 * pitch), round(min(_LOWEST_MENU * pitch, len(levels) - 8 * pitch))
    left, right = (round(side * pitch) for side in _MENU_FROM_EDGE)
    if bottom <= top or right + 2 * pitch > levels.shape[1]:
        return None

    def at(down: float, across: float) -> NDArray[np.int16]:
        y, x = round(down * pitch), round(across * pitch)
        return levels[top + y : bottom + y, left + x : right + x]

    def contrast(down: float, across: float = 0) -> NDArray[np.int16]:
        return np.asarray(np.abs(at(down, across) - at(2, 0)))

    faintest = np.minimum.reduce([contrast(down) for down in (-1, 0, 1)])
    gaps = np.maximum(contrast(-0.5), contrast(0.5))
    around = np.maximum.reduce([contrast(-2), *(contrast(y, x) for y in (-1, 0, 1) for x in (-1, 1))])
    is_menu = (faintest >= _DOT_CONTRAST) & (faintest < 256) & (gaps < 0.7 * faintest) & (around <= _SAME)
    if not is_menu.any():
        return None
    rows, columns = np.nonzero(is_menu)
    highest = rows < rows[0] + pitch
    return top + round(rows[highest].mean()), left + round(columns[highest].mean()), pitch


def _measure_pitch(column: NDArray[np.int16], y: int, roughly: float) -> float:
    reach = round(2 * roughly)
    ink = np.abs(column[y - reach : y + reach + 1] - column[y + reach])
    # Three dots spread about their middle by this share of their pitch.
    spread = np.average(np.arange(-reach, reach + 1) ** 2, weights=ink) ** 0.5
    return min(float(spread) / 0.85, 1.5 * roughly)


def _read_toolbar(toolbar: Strip, pitch: float) -> Verdict:
    """From the middle dot, downwards and inwards. All pills end as deep as the address bar does."""
    for depth in range(*(round(pitches * pitch) for pitches in _ADDRESS_BAR_DEPTHS)):
        edges = [run for run in _runs(toolbar[depth] != toolbar[depth - 1]) if run.value]
        address_bar = max(edges, key=lambda run: run.length, default=_Run(0, 0, 0))
        if address_bar.length >= _SHORTEST_ADDRESS_BAR * pitch and address_bar.start > 2 * depth:
            return _read_buttons(toolbar[:, : address_bar.start - depth], depth)
    return Verdict.UNKNOWN


def _read_buttons(buttons: Strip, depth: int) -> Verdict:
    buttons = buttons[: round(1.2 * depth) + 1]
    if (buttons == COVERED).any():
        return Verdict.UNKNOWN
    below_icons, background = buttons[round(0.8 * depth)], int(buttons[-1, 0])
    # Incognito is dark grey whatever the theme. Coloured pills name a profile, or ask for an update.
    if _is_grey(background) and background & 0xFF < _DARK:
        pills = {run.value for run in _runs(below_icons) if run.length >= depth and _is_grey(run.value)}
        if any(colour < background for colour in pills):
            return Verdict.PRIVATE
        if pills - {background}:  # either window's button is lighter under the pointer
            return Verdict.UNKNOWN
    # A guest's badge is an outline.
    outlined = (buttons[depth - 2 : depth + 1] != background).any(axis=0) & (below_icons == background)
    is_guest = any(run.value and run.length >= 2 * depth for run in _runs(outlined))
    return Verdict.UNKNOWN if is_guest else Verdict.ORDINARY


def _runs(row: NDArray[np.generic]) -> list[_Run]:
    runs, start = [], 0
    for value, same in groupby(row.tolist()):
        runs.append(_Run(value, start, len(list(same))))
        start += runs[-1].length
    return runs


def _is_grey(colour: int) -> bool:
    levels = colour.to_bytes(3)
    return max(levels) - min(levels) <= _GREY
