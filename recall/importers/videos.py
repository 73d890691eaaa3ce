"""Screen recordings, sampled as the recorder would have sampled the screen."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xxhash
from numpy.typing import NDArray
from PIL import Image

from recall.errors import RecallError
from recall.importers.dating import time_in_name
from recall.importers.entries import Entry, Picture
from recall.importers.pictures import printable_path, require_usable_size
from recall.store.frames import Origin

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

CONTAINERS = {".mp4": "mov", ".m4v": "mov", ".mov": "mov", ".mkv": "matroska", ".webm": "matroska"}

_NOISE = 24  # levels, in the mean of 3 by 3 pixels; a thin grey letter makes more
_TILE = 32
_CARET_WIDTH = 5  # pixels, with the blur
_MOSTLY_NEW = 0.3
_BYTES_IN_KEY = 2**20

type Colours = NDArray[np.uint8]


@contextmanager
def open_video(file: Path) -> Iterator[InputContainer]:
    import av

    if not file.is_file():
        file.stat()
        raise RecallError(f"{file} is not a file.")
    try:
        # No playlist, which could name other files or addresses.
        options = {"format_whitelist": ",".join(set(CONTAINERS.values()))}
        with av.open(str(file.absolute()), options=options) as container:
            if not container.streams.video or not (decoder := container.streams.video[0].cctx):
                raise RecallError(f"{file} has no video in it that can be decoded.")
            require_usable_size(decoder.width, decoder.height, file)
            decoder.thread_type = "AUTO"
            yield container
    except av.FFmpegError:
        raise RecallError(f"{file} is not a whole MP4, MOV, MKV or WebM video.") from None


def start_of_video(file: Path) -> datetime:
    if named := time_in_name(file.name):
        return named.astimezone()
    with open_video(file) as container:
        with suppress(KeyError, ValueError):
            if (created := datetime.fromisoformat(container.metadata["creation_time"])).year > 1970:
                return created.astimezone()
        return datetime.fromtimestamp(file.stat().st_mtime - _seconds_of(container)).astimezone()


def video_entries(file: Path, start: datetime, interval: float) -> Iterator[tuple[Entry, float]]:
    """One for each change, lasting until the next, with the share of the video that is done."""
    with open_video(file) as container, file.open("rb") as stream:
        identity = xxhash.xxh3_128_digest(stream.read(_BYTES_IN_KEY), seed=file.stat().st_size)
        length, shown, held, seconds = _seconds_of(container), None, None, 0.0
        try:
            for seconds, frame in _samples(container, interval):
                if (changed := without_noise(shown, to_colours(frame))) is not None:
                    moment, offset_ms = start + timedelta(seconds=seconds), round(1000 * seconds)
                    if held:
                        yield replace(held, end=moment), seconds / (length or math.inf)
                    origin = Origin(printable_path(file), identity + offset_ms.to_bytes(8), offset_ms)
                    shown, held = changed, Entry(moment, origin, partial(Picture, Image.fromarray(changed)))
        except Exception:  # what came before the damage is kept
            if held:
                yield replace(held, end=start + timedelta(seconds=seconds)), 1
            raise
        if held:
            yield replace(held, end=start + timedelta(seconds=max(length, seconds))), 1


def to_colours(frame: VideoFrame) -> Colours:
    return np.ascontiguousarray(
        np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)), np.uint8
    )


def without_noise(shown: Colours | None, new: Colours) -> Colours | None:
    """None if nothing changed. Unchanged parts keep their old pixels, and so are not stored or read again."""
    import cv2

    if shown is None or shown.shape != new.shape:
        return new
    differs = cv2.absdiff(cv2.blur(shown, (3, 3)), cv2.blur(new, (3, 3))).max(axis=2) > _NOISE
    if np.count_nonzero(differs.any(axis=0)) <= _CARET_WIDTH:
        return None
    tiles = cv2.dilate(differs.astype(np.uint8), np.ones((_TILE // 2, _TILE // 2), np.uint8)).astype(bool)
    for axis in (0, 1):
        tiles = np.logical_or.reduceat(tiles, np.arange(0, tiles.shape[axis], _TILE), axis)
    if tiles.mean() > _MOSTLY_NEW:
        return new
    return np.where(tiles.repeat(_TILE, 0).repeat(_TILE, 1)[: len(new), : new.shape[1], None], new, shown)


def _samples(container: InputContainer, interval: float) -> Iterator[tuple[float, VideoFrame]]:
    """The frame on show at each tick, and the last. A recording may have none while nothing moves."""
    stream, tick, last = container.streams.video[0], 0.0, None
    first = float((stream.start_time or 0) * (stream.time_base or 0))
    for frame in container.decode(stream):
        seconds = max(0, (frame.time or 0) - first)
        if last and seconds > tick:
            yield last
            tick = interval * math.ceil(seconds / interval)
        last = seconds, frame
    if last:
        yield last


def _seconds_of(container: InputContainer) -> float:
    return (container.duration or 0) / 1e6
