"""Reads a frame region by region. A region's text depends on its pixels alone, so it cannot go stale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from cachetools import LRUCache
from PIL import Image

from recall.ocr.regions import Colours, digest, find_regions
from recall.scene import Box, Caption, Line, Window

_REGIONS_REMEMBERED = 20_000
_PADDING = 6  # of plain background around a region
_WINDOWS_REMEMBERED = 64


class Model(Protocol):
    def read(self, pieces: Sequence[Colours]) -> list[list[Line]]:
        """Each piece's lines, with boxes in that piece."""


@dataclass(frozen=True)
class _Region:
    box: Box  # in the frame
    pixels: Colours
    digest: bytes
    caption: Caption | None


class Reader:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._lines: LRUCache[bytes, list[tuple[str, Box]]] = LRUCache(_REGIONS_REMEMBERED)
        self._regions: LRUCache[bytes, list[tuple[Box, bytes]]] = LRUCache(_WINDOWS_REMEMBERED)

    def read(self, image: Image.Image, windows: Sequence[Window] = ()) -> list[Line]:
        """Top to bottom, each line within one of the windows, which are listed front to back, or in none."""
        regions = list(self._regions_of(image, windows))
        lines = {
            region.digest: self._lines[region.digest] for region in regions if region.digest in self._lines
        }
        unread = {region.digest: region.pixels for region in regions if region.digest not in lines}
        pieces = list(map(_on_its_background, unread.values()))
        for (key, pixels), found in zip(
            unread.items(), self._model.read(pieces) if pieces else [], strict=True
        ):
            inside = Box(_PADDING, _PADDING, pixels.shape[1], len(pixels))
            lines[key] = self._lines[key] = [
                (line.text, line.box.within(inside)) for line in found if line.box
            ]
        placed = [
            Line(text, box.moved(region.box.left, region.box.top), region.caption)
            for region in regions
            for text, box in lines[region.digest]
        ]
        return sorted(placed, key=lambda line: (line.box.top, line.box.left) if line.box else ())

    def learn(self, image: Image.Image, windows: Sequence[Window], lines: Sequence[Line]) -> None:
        """Takes in what `read` once gave for this picture, so that none of it needs reading again."""
        unplaced = {line.box: line for line in lines if line.box}
        for region in self._regions_of(image, windows):
            own = [
                box
                for box, line in unplaced.items()
                if line.caption == region.caption and region.box.contains(box)
            ]
            self._lines[region.digest] = [(unplaced.pop(box).text, box.within(region.box)) for box in own]

    def _regions_of(self, image: Image.Image, windows: Sequence[Window]) -> Iterator[_Region]:
        whole = Box(0, 0, *image.size)
        picture = np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, image.width, 3)
        areas = [*((window.box.within(whole), window.caption) for window in windows), (whole, None)]
        for depth, (area, caption) in enumerate(areas):
            if area.width and area.height:
                view = _uncovered(picture[area.slices], [cover.within(area) for cover, _ in areas[:depth]])
                for box, key in self._regions_in(view):
                    yield _Region(box.moved(area.left, area.top), view[box.slices], key, caption)

    def _regions_in(self, view: Colours) -> list[tuple[Box, bytes]]:
        if (key := digest(view)) not in self._regions:
            self._regions[key] = [(box, digest(view[box.slices])) for box in find_regions(view)]
        return self._regions[key]


def _uncovered(view: Colours, covers: Sequence[Box]) -> Colours:
    """What windows in front hide becomes the window's usual colour."""
    view, shown = view.copy(), np.ones(view.shape[:2], bool)
    for cover in covers:
        shown[cover.slices] = False
    sample = view[::8, ::8][shown[::8, ::8]]
    colour = np.median(sample, axis=0).tolist() if len(sample) else [0, 0, 0]
    for cover in covers:
        cv2.rectangle(view, cover, colour, cv2.FILLED)
    return view


def _on_its_background(region: Colours) -> Colours:
    rim = np.concatenate([region[0], region[-1], region[:, 0], region[:, -1]])
    height, width, _ = region.shape
    padded = np.full((height + 2 * _PADDING, width + 2 * _PADDING, 3), np.median(rim, axis=0), np.uint8)
    padded[_PADDING:-_PADDING, _PADDING:-_PADDING] = region
    return padded
