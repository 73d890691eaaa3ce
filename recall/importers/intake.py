"""Commits entries from any source, under the rules that hold for the recorder."""

import textwrap
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from recall.importers.entries import Entry, ImportReport, Picture
from recall.indexing.redaction import Redactor
from recall.indexing.reel import Reel
from recall.pictures.cells import to_pixels
from recall.privacy import exclusions
from recall.privacy.browsers import is_private_by_title
from recall.privacy.secrets import find_secrets, redact_title, without
from recall.scene import Box, Caption, Line, Window
from recall.settings import Settings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.times import to_ms

RUN_GAP = timedelta(minutes=1)  # pictures closer than this count as one stretch of time
MAX_TEXT_CHARACTERS = 100_000  # of a frame
_LINE_CHARACTERS = 200
_ROOM_FOR_INDEXING = 12_000  # bytes that a frame's text and vectors will take


@dataclass
class _Stretch:
    reel: Reel
    last: Entry

    def leads_to(self, entry: Entry) -> bool:
        if self.last.end:
            return self.last.end == entry.start
        return timedelta() <= entry.start - self.last.start <= RUN_GAP


class Intake:
    def __init__(self, store: Store, settings: Settings, report: ImportReport) -> None:
        self._store, self._settings, self._report = store, settings, report
        self._keep_since_ms = settings.storage.keep_since_ms(time.time())
        self._stretches: dict[str | None, _Stretch] = {}  # by monitor
        self._redactor = Redactor(store)
        self._unread = store.jobs.count_waiting(Backlog(Stage.TEXT))

    def take_all(self, entries: Iterable[Entry]) -> None:
        """One that the store already has is passed over. It stops short of the storage limit."""
        report = self._report
        for entry in entries:
            if self._is_there(entry):
                report.already_there += 1
            elif self._is_excluded(entry):
                report.excluded += 1
                self._end_stretch(entry.monitor)
            elif self._is_full():
                report.is_cut_short = True
                break
            else:
                self._take(entry)
        for monitor in list(self._stretches):
            self._end_stretch(monitor)

    def _is_there(self, entry: Entry) -> bool:
        frames = self._store.frames
        return frames.has_imported(entry.origin.import_key) or frames.has(entry.monitor, entry.start)

    def _is_full(self) -> bool:
        once_indexed = self._store.size_in_bytes() + _ROOM_FOR_INDEXING * self._unread
        return once_indexed >= self._settings.storage.usable_bytes

    def _is_excluded(self, entry: Entry) -> bool:
        """The whole picture is left out, since where its menus were is not known."""
        privacy = self._settings.privacy
        return privacy.exclusions and (
            any(map(is_private_by_title, entry.captions))
            or any(
                exclusions.is_excluded([app], title, privacy.exclude_apps, privacy.exclude_titles)
                for app, title in [*entry.captions, *(window.caption for window in entry.windows)]
            )
        )

    def _take(self, entry: Entry) -> None:
        picture: Picture | None = None
        if self._keep_since_ms is not None and to_ms(entry.end or entry.start) < self._keep_since_ms:
            self._report.skip(f"{entry.origin.source} is older than storage.keep_days allows.")
            return
        if entry.load:
            with self._report.skipping_failure():
                picture = entry.load()
            if not picture:  # its text waits too, so that a later import can bring both
                return
        if entry.monitor in self._stretches and not self._stretches[entry.monitor].leads_to(entry):
            self._end_stretch(entry.monitor)
        stretch = self._stretches.setdefault(entry.monitor, _Stretch(Reel(self._store, entry.monitor), entry))
        stretch.last = entry
        if _comes_with_text(entry):
            with self._store.transaction():  # so that no worker takes the frame before it has its text
                self._add(stretch.reel, entry, picture)
        else:
            self._add(stretch.reel, entry, picture)
        self._unread += 1

    def _add(self, reel: Reel, entry: Entry, picture: Picture | None) -> None:
        whole = Box(0, 0, *(picture.image.size if picture else (0, 0)))
        windows = [*entry.windows, *(Window(one, whole, not at) for at, one in enumerate(entry.captions))]
        windows = [replace(one, caption=_redacted(one.caption)) for one in windows]
        if picture:
            pixels, lossy_file = to_pixels(picture.image), picture.lossy_file
            added = reel.add(entry.start, pixels, windows, origin=entry.origin, lossy_file=lossy_file)
        else:
            added = reel.add_without_picture(entry.start, windows, entry.origin)
        if not added:  # another import got there first
            self._report.already_there += 1
            return
        self._report.added += 1
        if entry.end:
            self._store.frames.extend(added.frame_id, entry.end)
        if _comes_with_text(entry):
            self._put_text(added.frame_id, entry, windows, has_picture=bool(picture))

    def _put_text(self, frame_id: int, entry: Entry, windows: Sequence[Window], has_picture: bool) -> None:
        """It is searchable at once. Unless it is our own and holds no secret, the picture is read later."""
        store, main = self._store, windows[0].caption if windows else None
        titles = [Line(one.caption.title, None, one.caption) for one in windows if one.caption.title]
        frame, own = store.frames.get(frame_id), entry.lines or []
        is_trusted = entry.lines is not None and not any(find_secrets(line.text) for line in own)
        if is_trusted:
            lines = [replace(line, caption=line.caption and _redacted(line.caption)) for line in own]
        else:
            text = "\n".join([entry.text, *(line.text for line in own)])[:MAX_TEXT_CHARACTERS]
            kept = self._redactor.clean(frame, text)
            lines = [
                Line(part, None, main) for line in kept for part in textwrap.wrap(line, _LINE_CHARACTERS)
            ]
        store.words.put(frame, titles + lines, script="imported")
        store.jobs.add(Stage.MEANING, frame_id)
        if has_picture and not is_trusted:
            store.jobs.defer(frame_id)
        else:
            store.jobs.finish(Stage.TEXT, frame_id)

    def _end_stretch(self, monitor: str | None) -> None:
        if stretch := self._stretches.pop(monitor, None):
            stretch.reel.finish()


def _comes_with_text(entry: Entry) -> bool:
    """Or with no picture to read any from."""
    return bool(entry.text) or entry.lines is not None or not entry.load


def _redacted(caption: Caption) -> Caption:
    return caption._replace(title=redact_title(without(caption.title, find_secrets(caption.title))))
