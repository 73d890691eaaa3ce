"""When a file's picture was taken: by its name, then its metadata."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from PIL import ExifTags, Image

# The year comes first in the names that every system gives, so none is ambiguous.
_IN_NAME = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<dash>[-_.]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)(?P<before>\D{0,12}?)"
    r"(?:(?P<parted>\d\d?[-_.:h]\d\d(?:[-_.:m]\d\d)?)|(?P<joined>\d{6}))(?!\d)(?P<after>\D{0,7})"
)
_AFTERNOON = re.compile(r"^\s?(p\.?\s?m|μ\.?μ)(?![^\W_])|(午後|下午|晚上|오후)\s?$", re.IGNORECASE)
_MORNING = re.compile(r"^\s?(a\.?\s?m|π\.?μ)(?![^\W_])|(午前|上午|凌晨|오전)\s?$", re.IGNORECASE)
_IN_XMP = re.compile(rb"(?:DateCreated|DateTimeOriginal|CreateDate)(?:>|=\")([\d:T+.Z-]{16,})")


def time_in_name(name: str) -> datetime | None:
    """With no zone, unless the name has one."""
    if not (found := _IN_NAME.search(name := unicodedata.normalize("NFC", name))):
        return None
    hour, minute, second, *_ = *map(int, re.findall(r"\d\d?", found["parted"] or found["joined"])), 0
    half = f"{found['after']} {found['before']}"
    if 1 <= hour <= 12 and (_AFTERNOON.search(half) or _MORNING.search(half)):
        hour = hour % 12 + 12 * bool(_AFTERNOON.search(half))
    zone = UTC if name[: found.start()].endswith("GMT") else None  # as Zoom writes
    with suppress(ValueError):
        return datetime(
            int(found["year"]), int(found["month"]), int(found["day"]), hour, minute, second, tzinfo=zone
        )
    return None


def time_in_metadata(image: Image.Image) -> datetime | None:
    """From the header alone."""
    exif, tag = Image.Exif(), ExifTags.Base
    exif.load(image.info.get("exif") or b"")
    details = exif.get_ifd(ExifTags.IFD.Exif)
    written = (
        str(details.get(tag.DateTimeOriginal) or exif.get(tag.DateTime)).strip("\0 ").replace(":", "-", 2)
    )
    in_xmp = _IN_XMP.search(image.info.get("xmp") or b"")
    created = str(image.info.get("Creation Time"))
    for text in (
        f"{written}{details.get(tag.OffsetTimeOriginal, '')}",
        in_xmp[1].decode() if in_xmp else "",
        created,
    ):
        for parse in (datetime.fromisoformat, parsedate_to_datetime):
            with suppress(ValueError, OverflowError):
                if 1970 < (moment := parse(text)).year < 9999:
                    return moment
    return None
