"""Picture files, alone or in a folder."""

import io
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import xxhash
from PIL import ExifTags, Image, ImageOps

from recall.embed.image import to_rgb
from recall.errors import RecallError, describe
from recall.indexing.reel import Reel
from recall.pictures.cells import to_pixels
from recall.pictures.sheets import MAX_SIDE
from recall.store import Store
from recall.store.frames import Origin
from recall.times import to_ms

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
MAX_PIXELS = 80_000_000  # an 8K screen has 33 million
MAX_ASPECT = 200
MAX_FILE_BYTES = 256 * 2**20
RUN_GAP = timedelta(minutes=1)  # pictures closer than this count as one stretch of time

_TIME_IN_NAME = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")


@dataclass
class ImportReport:
    added: int = 0
    already_there: int = 0
    other_files: int = 0
    skipped: list[str] = field(default_factory=list)  # a sentence for each file or folder that failed


@dataclass(frozen=True)
class Picture:
    image: Image.Image  # upright RGB
    lossy_file: bytes | None  # the file itself, if it is lossy and decodes straight to that


def import_pictures(
    store: Store, path: Path, on_progress: Callable[[int, int], None], keep_since_ms: int | None = None
) -> ImportReport:
    """Commits the pictures one by one, oldest first. One that the store already has is passed over."""
    report = ImportReport()
    files = _dated_files(path, report)
    reel, last_moment = Reel(store), None
    for done, (moment, file) in enumerate(files):
        on_progress(done, len(files))
        try:
            if keep_since_ms is not None and to_ms(moment) < keep_since_ms:
                raise RecallError(f"{file} is older than storage.keep_days allows.")
            data = _read_file(file)
            # A copy of a file has a new modification time, so only a time in the name tells sightings apart.
            key = xxhash.xxh3_128_digest(data) + "".join(_TIME_IN_NAME.findall(file.name)[:1]).encode()
            if store.frames.has_imported(key):
                report.already_there += 1
                continue
            picture = decode_picture(data, file)
        except (RecallError, OSError) as error:
            report.skipped.append(describe(error))
            continue
        if last_moment and moment - last_moment > RUN_GAP:
            reel.show_until(moment)
            reel = Reel(store)
        origin = Origin(os.fsencode(file.absolute()).decode(errors="replace"), key)
        if reel.add(moment, to_pixels(picture.image), origin=origin, lossy_file=picture.lossy_file):
            report.added += 1
        else:  # another import got there first
            report.already_there += 1
        last_moment = moment
    if last_moment:
        reel.show_until(last_moment + RUN_GAP)
    on_progress(len(files), len(files))
    return report


def read_picture(file: Path) -> Image.Image:
    return decode_picture(_read_file(file), file).image


def _dated_files(path: Path, report: ImportReport) -> list[tuple[datetime, Path]]:
    if not path.is_dir():
        return [(_moment_of(path), path)]
    dated = []
    for folder, subfolders, names in os.walk(
        path, onerror=lambda error: report.skipped.append(describe(error))
    ):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            if file.suffix.lower() not in FORMATS:
                report.other_files += 1
                continue
            try:
                dated.append((_moment_of(file), file))
            except OSError as error:
                report.skipped.append(describe(error))
    if not dated and not report.skipped:
        raise RecallError(f"{path} holds no PNG, JPEG or WebP pictures.")
    return sorted(dated)


def _moment_of(file: Path) -> datetime:
    modified = file.stat().st_mtime
    if named := _TIME_IN_NAME.search(file.name):
        with suppress(ValueError, OverflowError):
            return datetime.strptime(named[0], "%Y-%m-%d_%H-%M-%S").astimezone()
    return datetime.fromtimestamp(modified).astimezone()


def _read_file(file: Path) -> bytes:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise RecallError(f"{file} is larger than {MAX_FILE_BYTES // 2**20} MB.")
    if not file.is_file():
        raise RecallError(f"{file} is not a file.")
    return file.read_bytes()


def decode_picture(data: bytes, file: Path | str) -> Picture:
    too_large = RecallError(f"{file} has over {MAX_PIXELS:,} pixels, or a side over {MAX_SIDE:,}.")
    try:
        image = Image.open(io.BytesIO(data), formats=list(FORMATS.values()))
        if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
            raise too_large
        if max(image.size) > MAX_ASPECT * min(image.size):
            raise RecallError(f"{file} is over {MAX_ASPECT} times as long as it is wide.")
        image.load()
        upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        if upright and image.mode == "RGB" and not image.has_transparency_data:
            is_lossy = image.format in ("JPEG", "MPO") or data[12:16] == b"VP8 "
            return Picture(image, data if is_lossy else None)
        return Picture(to_rgb(ImageOps.exif_transpose(image)), None)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):  # Pillow raises each of these for a broken file
        raise RecallError(f"{file} is not a whole PNG, JPEG or WebP picture.") from None
