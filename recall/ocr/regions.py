"""Cuts a picture, by its edges alone, into boxes that hold all of its ink and split no line of text."""

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

from recall.scene import Box

type Colours = NDArray[np.uint8]  # [height, width, 3], as blue, green, red
type Ink = NDArray[np.uint8]  # [height, width], 0 or 1

MIN_CONTRAST = 20  # levels, in any channel
RULE_LENGTH = 161  # or a sixth of the height: such an upright edge is a border, and would join many lines
_LETTER_GAP = 5
_SPECK_HEIGHT = 5  # dots and accents
_HEIGHTS, _REACHES = (0, 33, 160), (0, 30, 60)  # how far a word reaches to each side, by its height
_SMALLEST_TEXT = 5
_MARGIN = 2  # for the faint fringe of a letter


def digest(picture: Colours) -> bytes:
    return xxhash.xxh3_128_digest(np.ascontiguousarray(picture).data, seed=picture.shape[1])


def digest_of_ink(picture: Colours) -> bytes:
    """The same however much plain background is around it."""
    inked = Box(*cv2.boundingRect(_find_ink(picture)))
    return digest(picture[inked.slices] if inked.width else picture)


def _find_ink(picture: Colours) -> Ink:
    """Steps from left to right only, so that horizontal rules are no ink, and lines do not grow together."""
    ink = np.zeros(picture.shape[:2], np.uint8)
    if picture.shape[1] > 2:
        steps = cv2.absdiff(picture[:, 2:], picture[:, :-2])
        ink[:, 1:-1] = cv2.inRange(steps, np.zeros(3), np.full(3, MIN_CONTRAST - 1.0)) == 0
    return ink


def find_regions(picture: Colours) -> list[Box]:
    """Mostly one line each. They may be larger, and hold icons or photos, but their ink is their own."""
    ink = _find_ink(picture)
    height, width = ink.shape
    upright = np.ones((max(RULE_LENGTH, height // 6) | 1, 1), np.uint8)
    unbroken = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((3, 1), np.uint8))  # where rules cross
    rules = cv2.morphologyEx(unbroken, cv2.MORPH_OPEN, upright, borderValue=0)
    ink[rules > 0] = 0
    words = _boxes(cv2.dilate(ink, np.ones((1, _LETTER_GAP), np.uint8)))
    reaches = np.zeros_like(ink)
    for word in words:
        sideways = round(np.interp(word.height, _HEIGHTS, _REACHES))
        down = _SPECK_HEIGHT - 1 if word.height <= _SPECK_HEIGHT else 0
        reaches[word.top : word.bottom + down, max(0, word.left - sideways) : word.right + sideways] = 1
    # Filling one group's box can reach another group.
    groups, count = _boxes(reaches), None
    while len(groups) != count:
        for group in groups:
            reaches[group.slices] = 1
        groups, count = _boxes(reaches), len(groups)

    regions = []
    for group in groups:
        left, top, *size = cv2.boundingRect(ink[group.slices])
        if min(size) >= _SMALLEST_TEXT:
            tight = Box(group.left + left, group.top + top, *size)
            regions.append(tight.grown(_MARGIN).within(Box(0, 0, width, height)))
    return regions


def _boxes(mask: NDArray[np.generic]) -> list[Box]:
    outlines, _ = cv2.findContours(np.asarray(mask, np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [Box(*cv2.boundingRect(outline)) for outline in outlines]
