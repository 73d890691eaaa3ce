"""What the page shows besides hits: days, a day's frames, and one frame's picture and text."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

from PIL import Image, ImageDraw

from recall.filters import Filter
from recall.indexing.text import reading_before_showing, require_read
from recall.privacy.browsers import is_browser
from recall.scene import Box, Caption, Line, Window
from recall.search.hits import matches_in
from recall.store import Store
from recall.store.breaks import Reason
from recall.store.frames import Frame
from recall.times import to_ms
from recall.tokens import tokens

THUMBNAIL = 560, 315
_JPEG_QUALITY = 82
_MARK_COLOUR = "#ffb300"
_TOOLBAR_SHARE = 0.14  # of the screen's height
_ADDRESS = re.compile(
    r"(?:https?://|(?<![\w/.:@-]))((?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d+)?(?:[/?#]\S*)?)(?= |$)"
)


@dataclass
class Track:
    """One monitor's frames, in columns. Times are seconds since the day began on the wall."""

    monitor: str | None
    ids: list[int] = field(default_factory=list)
    starts: list[float] = field(default_factory=list)
    ends: list[float] = field(default_factory=list)
    captions: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Day:
    tracks: list[Track]
    captions: list[Caption]
    breaks: list[tuple[float, float, Reason]]


@dataclass(frozen=True)
class MarkedLine:
    text: str
    box: Box | None  # None for text that came without a picture, or ahead of its reading
    marks: list[tuple[int, int]]
    app: str


@dataclass(frozen=True)
class Moment:
    id: int
    start: datetime
    end: datetime
    monitor: str | None
    caption: Caption | None
    size: tuple[int, int]
    lines: list[MarkedLine]
    address: str | None
    source: str | None


def day(store: Store, when: date) -> Day:
    midnight = datetime.combine(when, time())
    within = Filter().during(midnight, midnight + timedelta(days=1, milliseconds=-1))
    first_ms = to_ms(midnight.replace(tzinfo=UTC))
    tracks: dict[str | None, Track] = {}
    captions: dict[Caption, int] = {}

    def on_the_wall(ms: int, utc_offset: int) -> float:
        return min(max((ms - first_ms) / 1000 + utc_offset, 0), 86_400)

    with store.snapshot():
        runs = store.frames.runs(within).tolist()
        frames = [frame for run_id in runs for frame in store.frames.of_run(run_id, within)]
        breaks = store.breaks.during(within)
    for frame in sorted(frames, key=lambda one: (on_the_wall(one.start_ms, one.utc_offset), one.id)):
        track = tracks.setdefault(frame.monitor, Track(frame.monitor))
        track.ids.append(frame.id)
        track.starts.append(on_the_wall(frame.start_ms, frame.utc_offset))
        track.ends.append(on_the_wall(frame.end_ms, frame.utc_offset))
        track.captions.append(captions.setdefault(frame.caption or Caption("", ""), len(captions)))
    pauses = [
        (on_the_wall(start, offset), on_the_wall(end, offset), why) for start, end, offset, why in breaks
    ]
    return Day(list(tracks.values()), list(captions), pauses)


def overview(store: Store) -> dict[str, object]:
    return {"days": store.frames.seconds_by_day(), "apps": store.frames.recent_apps()}


def moment(store: Store, frame_id: int, words: Sequence[str]) -> Moment:
    """The words are marked in its lines. While it is unread it has none."""
    with store.snapshot():
        frame, wanted = store.frames.get(frame_id), {token for word in words for token in tokens(word)}
        lines, size = store.words.on_frame(frame), store.frames.size_of(frame)
        marked = [
            MarkedLine(
                line.text, line.box, matches_in(line.text, wanted), line.caption.app if line.caption else ""
            )
            for line in lines
            if line.box or not (line.is_title or any(other.box for other in lines))
        ]
        address = find_address(lines, store.frames.windows(frame_id), size[1])
    return Moment(
        frame.id, frame.start, frame.end, frame.monitor, frame.caption, size, marked, address, frame.source
    )


def find_address(lines: Sequence[Line], windows: Sequence[Window], screen_height: int) -> str | None:
    """From the address bar of the front browser. A tab's title may look like one too."""
    for window in (one for one in windows if is_browser(one.caption.app)):
        toolbar = window.box._replace(height=round(_TOOLBAR_SHARE * max(screen_height, 900)))
        shown = (
            line
            for line in lines
            if line.caption == window.caption and line.box and toolbar.contains(line.box)
        )
        found = [
            one
            for line in shown
            if line.text not in window.caption.title
            if (one := _ADDRESS.search(line.text))
        ]
        if best := max(found, key=lambda one: len(one[0]), default=None):
            return best[0] if best[0].startswith(("http://", "https://")) else f"https://{best[1]}"
    return None


def picture(store: Store, frame_id: int, exact: bool) -> bytes | None:
    """A PNG, or a JPEG, which is quick enough for scrubbing. None until it has been checked for secrets."""
    image = _once_read(store, store.frames.get(frame_id))
    return _encoded(image, exact) if image else None


def thumbnail(store: Store, frame_id: int, match: Box | None) -> bytes | None:
    """With a match, a close-up of it."""
    if not (image := _once_read(store, store.frames.get(frame_id))):
        return None
    width = min(image.width, image.height * THUMBNAIL[0] // THUMBNAIL[1])
    left = top = 0
    if match:
        ImageDraw.Draw(image).rectangle(_corners(match.grown(4)), outline=_MARK_COLOUR, width=3)
        width = min(width, max(match.width + 80, 40 * match.height))
        left = min(max(match.left + min(match.width - width, -80) // 2, 0), image.width - width)
    height = max(1, width * THUMBNAIL[1] // THUMBNAIL[0])
    if match:
        top = min(max(match.top + (match.height - height) // 2, 0), image.height - height)
    part = _corners(Box(left, top, width, height))
    return _encoded(image.resize(THUMBNAIL, Image.Resampling.BILINEAR, part, reducing_gap=2), exact=False)


def _once_read(store: Store, frame: Frame) -> Image.Image | None:
    if store.jobs.any_ready(backlog := reading_before_showing(store, frame)):
        store.jobs.hurry(backlog)
        return None
    require_read(store, frame)
    return store.pictures.get(frame.id)


def _corners(box: Box) -> tuple[int, int, int, int]:
    return box.left, box.top, box.right, box.bottom


def _encoded(image: Image.Image, exact: bool) -> bytes:
    encoded = io.BytesIO()
    if exact:
        image.save(encoded, "PNG", compress_level=1)
    else:
        image.save(encoded, "JPEG", quality=_JPEG_QUALITY)
    return encoded.getvalue()
