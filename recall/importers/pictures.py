"""Picture files."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

import xxhash
from PIL import ExifTags, Image, ImageOps

from recall.embed.image import to_rgb
from recall.errors import RecallError
from recall.importers.dating import time_in_metadata, time_in_name
from recall.importers.entries import Entry, Picture
from recall.pictures.sheets import MAX_SIDE
from recall.store.frames import Origin

SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".heic", ".heif"}
MAX_PIXELS = 80_000_000  # an 8K screen has 33 million
MAX_ASPECT = 200
MAX_FILE_BYTES = 256 * 2**20


def picture_entry(file: Path, moment: datetime) -> Entry:
    data = read_file(file)
    # A copy of a file has a new modification time, so only a time in the name tells sightings apart.
    key = xxhash.xxh3_128_digest(data) + str(time_in_name(file.name) or "").encode()
    return Entry(moment, Origin(printable_path(file), key), partial(decode_picture, data, file))


def moment_of_picture(file: Path) -> datetime:
    modified, moment = file.stat().st_mtime, time_in_name(file.name)
    if not moment and file.is_file():
        with suppress(RecallError), file.open("rb") as stream, open_picture(stream, file) as image:
            moment = time_in_metadata(image)
    return moment if moment and moment.tzinfo else (moment or datetime.fromtimestamp(modified)).astimezone()


def read_picture(file: Path) -> Image.Image:
    return load_picture(file).image


def load_picture(file: Path) -> Picture:
    return decode_picture(read_file(file), file)


def read_file(file: Path) -> bytes:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise RecallError(f"{file} is larger than {MAX_FILE_BYTES // 2**20} MB.")
    if not file.is_file():
        raise RecallError(f"{file} is not a file.")
    return file.read_bytes()


def decode_picture(data: bytes, name: Path | str) -> Picture:
    with open_picture(io.BytesIO(data), name) as image:
        require_usable_size(*image.size, name)
        image.load()
        upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        if upright and image.mode == "RGB" and not image.has_transparency_data:
            is_lossy = image.format in ("JPEG", "MPO") or data[12:16] == b"VP8 "
            return Picture(image, data if is_lossy else None)
        return Picture(to_rgb(ImageOps.exif_transpose(image)))


@contextmanager
def open_picture(stream: IO[bytes], name: Path | str) -> Iterator[Image.Image]:
    """By its content, whatever its name ends in. Nothing is decoded yet."""
    formats = ["PNG", "JPEG", "WEBP"]
    if stream.read(8)[4:] == b"ftyp":
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats = ["HEIF"]
    stream.seek(0)
    try:
        yield Image.open(stream, formats=formats)
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except OSError, SyntaxError, ValueError, EOFError, RuntimeError:  # each is raised for some broken file
        raise RecallError(f"{name} is not a whole PNG, JPEG, WebP or HEIC picture.") from None


def require_usable_size(width: int, height: int, name: Path | str) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise _too_large(name)
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise RecallError(f"{name} is over {MAX_ASPECT} times as long as it is wide.")


def printable_path(file: Path) -> str:
    return os.fsencode(file.absolute()).decode(errors="replace")


def _too_large(name: Path | str) -> RecallError:
    return RecallError(f"{name} has over {MAX_PIXELS:,} pixels, or a side over {MAX_SIDE:,}.")
