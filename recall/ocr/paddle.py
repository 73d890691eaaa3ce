"""PaddleOCR's detector and recogniser on onnxruntime, for upright text."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

import bidi
import cv2
import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from recall.ocr.mosaic import STEP, Places, mosaics
from recall.ocr.neighbours import without_neighbours
from recall.ocr.regions import Colours, digest_of_ink
from recall.onnx import open_session
from recall.scene import Box, Line

_MAX_DETECTED_PIXELS = 4_000_000  # a larger piece is shrunk for the detector, which bounds its memory
# The detector marks the core of each line. The thresholds and the growth are RapidOCR's.
_CORE_LIKELIHOOD, _MIN_MEAN_LIKELIHOOD, _GROWTH = 0.3, 0.5, 1.6
_MIN_CORE_SIDE = 3
_LINE_HEIGHT = 48
_MIN_LINE_WIDTH, _MAX_LINE_WIDTH = 32, 16_000
_MIN_CONFIDENCE = 0.5
_LINES_REMEMBERED = 20_000


class PaddleModel:
    def __init__(self, detector: Path, recogniser: Path) -> None:
        self._detector, self._recogniser = _Network(detector), _Network(recogniser)
        self._characters = ["", *self._recogniser.metadata["character"].splitlines(), " "]
        # A piece may be a table or a paragraph, in which most lines are as they were.
        self._text_of = cached(LRUCache(_LINES_REMEMBERED), digest_of_ink, Lock())(self._recognise)

    def read(self, pieces: Sequence[Colours]) -> list[list[Line]]:
        # A thread to a line wastes less than several to one operation, and batches gain nothing on a CPU.
        with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as threads:
            detected = [found for some in threads.map(self._detect, mosaics(pieces)) for found in some]
            boxes = [(index, box) for index, its_boxes in detected for box in its_boxes]
            texts = threads.map(
                self._text_of,
                (without_neighbours(pieces[index], box, its) for index, its in detected for box in its),
            )
            lines: list[list[Line]] = [[] for _ in pieces]
            for (index, box), text in zip(boxes, texts, strict=True):
                if text:
                    lines[index].append(Line(text, box))
        return lines

    def _detect(self, packed: tuple[Colours, Places]) -> list[tuple[int, list[Box]]]:
        mosaic, places = packed
        height, width, _ = mosaic.shape
        scale = min(1.0, math.sqrt(_MAX_DETECTED_PIXELS / (height * width)))
        size = [max(1, round(side * scale / STEP)) * STEP for side in (width, height)]
        likelihood = cv2.resize(self._detector(mosaic, size)[0], (width, height))
        return [(index, list(_lines_in(likelihood[place.slices]))) for index, place in places.items()]

    def _recognise(self, line: Colours) -> str:
        width = round(_LINE_HEIGHT * line.shape[1] / len(line))
        likelihoods = self._recogniser(
            line, [min(max(width, _MIN_LINE_WIDTH), _MAX_LINE_WIDTH), _LINE_HEIGHT]
        )
        # A character is the first step of each stretch that is not blank.
        best = likelihoods.argmax(axis=1)
        steps = np.flatnonzero((np.diff(best, prepend=0) != 0) & (best != 0))
        if not len(steps) or likelihoods[steps, best[steps]].mean() < _MIN_CONFIDENCE:
            return ""
        # It reads from left to right, and reordering that for display gives right-to-left text its own order.
        return str(bidi.get_display("".join(self._characters[number] for number in best[steps]).strip()))


class _Network:
    def __init__(self, file: Path) -> None:
        self._session = open_session(file)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, picture: Colours, size: Sequence[int]) -> NDArray[np.float32]:
        scaled = cv2.dnn.blobFromImage(picture, 1 / 127.5, size, (127.5, 127.5, 127.5))
        [[output]] = self._session.run(None, {self._session.get_inputs()[0].name: scaled})
        return np.asarray(output, np.float32)


def _lines_in(likelihood: cv2.typing.MatLike) -> Iterator[Box]:
    whole = Box(0, 0, *likelihood.shape[::-1])
    cores = cv2.dilate(np.greater(likelihood, _CORE_LIKELIHOOD).astype(np.uint8), np.ones((2, 2), np.uint8))
    for outline in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        core = Box(*cv2.boundingRect(outline))
        width, height = core.width - 1, core.height - 1
        if (
            min(width, height) >= _MIN_CORE_SIDE
            and cv2.mean(likelihood[core.slices])[0] >= _MIN_MEAN_LIKELIHOOD
        ):
            reach = round(_GROWTH * width * height / (2 * (width + height)))
            yield Box(core.left, core.top, width, height).grown(reach).within(whole)
