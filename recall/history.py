"""The Python API. The command line calls the same methods."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from PIL import Image

from recall.backups import back_up
from recall.catch_up import OnProgress, embed_frames, embed_passages, read_text, require_none_set_aside
from recall.daemon.client import RunningDaemon
from recall.daemon.protocol import Status
from recall.errors import RecallError
from recall.exporting import require_unused, write_export
from recall.filters import Filter
from recall.finder import MOST_HITS, Finder, make_filter
from recall.home import Home
from recall.importers.entries import ImportReport
from recall.importers.intake import Intake
from recall.importers.sources import read_source
from recall.indexing.backlog import set_aside_problem
from recall.indexing.text import reading_before_showing, require_read
from recall.search.messages import Hit
from recall.search.query import clean
from recall.search.selection import Selection, frames_of_hits, select
from recall.settings import load_settings
from recall.status import read_status
from recall.store import Store
from recall.store.facts import Fact
from recall.store.frames import Frame
from recall.store.jobs import Backlog, Stage
from recall.store.recovery import to_recovery_key


def _no_progress(activity: str, done: int, total: int) -> None:
    pass


class Recall:
    """One screen history. All of it works whether or not the recorder is running.

    `home` stands in for RECALL_HOME. `notify` is told when an answer is incomplete, and why.
    """

    def __init__(self, home: str | Path | None = None, notify: Callable[[str], None] = warnings.warn) -> None:
        self._home = Home.find(home)
        self._notify = notify
        self._finder = Finder(self._home)

    def status(self) -> Status:
        return read_status(self._home)

    def search(
        self,
        text: str = "",
        *,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        app: str | None = None,
        like: str | Path | Image.Image | int | None = None,
        limit: int = 10,
        fast: bool = False,
    ) -> list[Hit]:
        """The stretches of time when the text, or something like the picture or frame, was on screen.

        Best first. `fast` does not wait for the visual model to look at the text.
        """
        *_, answer = self._finder.answers(text, make_filter(since, until, app), like, limit, fast)
        for notice in answer.notices:
            self._notify(notice)
        return answer.hits

    def frame(self, frame_id: int) -> Image.Image:
        """The frame's picture, at its own resolution. An unread one is first read, and rid of its secrets."""
        with self._open_existing() as store:
            return store.pictures.get(self._read(store, frame_id).id)

    def text(self, frame_id: int) -> str:
        """The lines that were read from the frame, top to bottom."""
        with self._open_existing() as store:
            lines = [line for line in store.words.on_frame(self._read(store, frame_id)) if not line.is_title]
            return "\n".join(line.text for line in [line for line in lines if line.box] or lines)

    def timeline(
        self,
        since: str | datetime,
        until: str | datetime | None = None,
        *,
        app: str | None = None,
        limit: int = MOST_HITS,
    ) -> list[Hit]:
        """A stretch for each window that was in front, in order. Past the limit, the earliest go."""
        return self.search(since=since, until=until, app=app, limit=limit)[::-1]

    def export(
        self,
        folder: str | Path,
        text: str = "",
        *,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        app: str | None = None,
        limit: int = 100,
        on_progress: OnProgress = _no_progress,
    ) -> int:
        """Writes the frames of a period, or those of a search's hits, unencrypted. Gives their number."""
        require_unused(folder := Path(folder))
        hits = self.search(text, since=since, until=until, app=app, limit=limit) if text else []
        if len(hits) == limit:
            self._notify(f"Only the best {limit} hits are exported; a higher limit gives more.")
        with self._open_existing() as store:
            ids: Sequence[int]
            within = make_filter(since, until, app)
            if store.is_damaged and not text and within == Filter():  # then no index is relied on
                ids = range(1, store.frames.last_id_ever() + 1)
            elif ids := frames_of_hits(store, hits) if text else select(store, within).ids:
                settings, first = load_settings(self._home.settings_file), min(ids)
                for last in store.frames.last_of_each_run(ids):
                    backlog = replace(reading_before_showing(store, last), first_frame=first)
                    read_text(store, settings.text, backlog, on_progress)
            else:
                raise RecallError("No frame matches, so nothing was exported.")
            count, lost = write_export(store, ids, folder, partial(on_progress, "Exporting"))
            if lost:
                self._notify(
                    f"Frames that are damaged, or could not be checked for secrets, were left out: {lost:,}."
                )
            return count

    def forget(
        self,
        *,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        app: str | None = None,
        title: str | None = None,
        matching: str | None = None,
        everything: bool = False,
        confirm: Callable[[Selection], bool] = lambda _: True,
        on_progress: OnProgress = _no_progress,
    ) -> int:
        """Deletes for good the frames that meet all of these conditions, and gives their number.

        If there are any, `confirm` is shown them first.
        """
        conditions = [one for one in (since, until, app, title, matching) if one is not None]
        if everything == bool(conditions):
            raise RecallError("Say what to forget: either a time, app, title or text, or else everything.")
        if any(isinstance(one, str) and not clean(one) for one in conditions):
            raise RecallError("A blank condition would match every frame, so nothing was forgotten.")
        within = make_filter(since, until, app, title)
        if not self._home.store_file.exists():
            return 0
        with Store.open(self._home) as store:
            selection = self._select(store, within, matching or "", on_progress)
            if selection.ids and not confirm(selection):
                return 0
            if selection.ids:  # more may have been recorded while the question stood
                selection = self._select(store, within, matching or "", on_progress)
            try:
                if everything:
                    store.eraser.delete_everything()
                store.eraser.forget(selection.ids, partial(on_progress, "Forgetting"))
            finally:
                if selection.ids and (daemon := RunningDaemon.find(self._home)):
                    daemon.drop_caches()
                self._finder = Finder(self._home)
            return len(selection.ids)

    def backup(self, file: str | Path, on_progress: OnProgress = _no_progress) -> None:
        """Writes an encrypted copy of the store, which the recovery key opens anywhere."""
        with self._open_existing() as store:
            store.eraser.erase_stains(0)
            back_up(store, Path(file), partial(on_progress, "Copying"))
            if Fact.KEY_SHOWN not in store.facts:
                self._notify("On another machine a backup needs the recovery key, which `recall key` shows.")

    def recovery_key(self) -> str:
        with self._open_existing() as store:
            store.facts.add(Fact.KEY_SHOWN)
            return to_recovery_key(store.key.secret)

    def import_(self, path: str | Path, on_progress: OnProgress = _no_progress) -> ImportReport:
        """Adds pictures, videos, an export or another product's history, and returns once it is searchable.

        Run again, it adds only what is missing and finishes what was cut short.
        """
        settings, report = load_settings(self._home.settings_file), ImportReport()
        entries = read_source(Path(path), settings.capture.interval, report, partial(on_progress, "Adding"))
        with Store.open(self._home) as store:
            try:
                Intake(store, settings, report).take_all(entries)
            finally:
                for sentence in report.skipped:
                    self._notify(sentence)
            store.jobs.retry_failed()
            read_text(
                store, settings.text, Backlog(Stage.TEXT, imported_only=True, textless_only=True), on_progress
            )
            passages = Backlog(Stage.MEANING, imported_only=True)
            embed_passages(store, settings.meaning, passages, on_progress, self._notify)
            require_none_set_aside(store, Stage.TEXT)
        if report.is_cut_short:
            raise RecallError(
                f"The import stopped after {report.added:,} frames, at storage.max_size "
                f"({settings.storage.max_size}); raise that and run it again."
            )
        return report

    def index(self, on_progress: OnProgress = _no_progress) -> None:
        """Works off the backlog as it stands now: first text, then meaning, then looks."""
        settings = load_settings(self._home.settings_file)
        visual = settings.visual
        with Store.open(self._home) as store:
            last_frame = store.frames.last_id()
            store.jobs.retry_failed()
            read_text(store, settings.text, Backlog(Stage.TEXT, last_frame), on_progress)
            passages = Backlog(Stage.MEANING, last_frame)
            embed_passages(store, settings.meaning, passages, on_progress, self._notify)
            if visual.enabled and last_frame:
                embed_frames(self._home, store, visual, Backlog(Stage.VISUAL, last_frame), on_progress)
                require_none_set_aside(store, Stage.VISUAL)
            require_none_set_aside(store, Stage.TEXT)

    def _select(self, store: Store, within: Filter, text: str, on_progress: OnProgress) -> Selection:
        if text:
            settings, backlog = (
                load_settings(self._home.settings_file),
                Backlog(Stage.TEXT, store.frames.last_id(), textless_only=True),
            )
            read_text(store, settings.text, backlog, on_progress)
            if problem := set_aside_problem(store, Stage.TEXT):
                self._notify(f"Frames with no text cannot be matched. {problem}")
            if store.jobs.any_ready(replace(backlog, textless_only=False, imported_only=True)):
                self._notify(
                    "Imported frames that `recall index` has not read match only by the text they came with."
                )
        return select(store, within, clean(text))

    def _read(self, store: Store, frame_id: int) -> Frame:
        backlog = reading_before_showing(store, frame := store.frames.get(frame_id))
        read_text(store, load_settings(self._home.settings_file).text, backlog, _no_progress)
        require_read(store, frame)
        return frame

    def _open_existing(self) -> Store:
        if not self._home.store_file.exists():
            raise RecallError("Nothing has been recorded or imported yet.")
        return Store.open(self._home)
