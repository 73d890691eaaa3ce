"""The Python API. The command line calls the same methods."""

import time
import warnings
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from PIL import Image

from recall.catch_up import OnProgress, embed_frames, read_text, require_none_set_aside
from recall.errors import RecallError, describe
from recall.home import Home
from recall.importers.pictures import ImportReport, import_pictures, read_picture
from recall.indexing.visual import Query
from recall.query_embedder import QueryEmbedder
from recall.search.fusion import Hit, Ranking, fuse
from recall.search.looks import search_looks
from recall.search.query import clean
from recall.search.words import search_words
from recall.settings import load_settings
from recall.status import Status, gather_status
from recall.store import Store
from recall.store.frames import Filter
from recall.store.jobs import Backlog, Stage
from recall.times import parse_period, to_ms

# Under a third of the words' weight, a guess by looks cannot displace the best word match.
WORDS_WEIGHT, LOOKS_WEIGHT, LIKE_WEIGHT = 1.0, 0.3, 1.0


def _no_progress(activity: str, done: int, total: int) -> None:
    pass


class Recall:
    """One screen history. All of it works whether or not the recorder is running.

    `home` stands in for RECALL_HOME. `notify` is told when an answer is incomplete, and why.
    """

    def __init__(self, home: str | Path | None = None, notify: Callable[[str], None] = warnings.warn) -> None:
        self._home = Home.find(home)
        self._notify = notify
        self._embedder = QueryEmbedder(self._home)

    def status(self) -> Status:
        return gather_status(self._home)

    def search(
        self,
        text: str = "",
        *,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        app: str | None = None,
        like: str | Path | Image.Image | None = None,
        limit: int = 10,
    ) -> list[Hit]:
        """The stretches of time when the text, or something like the picture, was on screen. Best first."""
        text, within = clean(text), _filter(since, until, app)
        picture = read_picture(Path(like)) if isinstance(like, str | Path) else like
        if not text and picture is None:
            raise RecallError("There is nothing to search for: give some text or a picture.")
        if limit < 1:
            raise RecallError("The limit must be at least 1.")
        visual = load_settings(self._home.settings_file).visual
        if not self._home.store_file.exists():
            return []

        with Store.open(self._home) as store, store.snapshot():

            def by_looks(query: Query, weight: float) -> Ranking:
                embedded = self._embedder.embed(store, visual, query)
                return Ranking(
                    "looks", weight, search_looks(store, embedded.maker, embedded.vector, within, limit)
                )

            rankings = []
            if text:
                rankings.append(Ranking("words", WORDS_WEIGHT, search_words(store, text, within)))
                if unread := store.jobs.count_waiting(Backlog(Stage.TEXT)):
                    self._notify(f"Frames whose text has yet to be read: {unread:,}.")
            if text and visual.enabled:
                try:
                    rankings.append(by_looks(text, LOOKS_WEIGHT))
                except Exception as error:  # whatever the model does, the word hits stand
                    self._notify(f"Not searched by looks. {describe(error)}")
            if picture is not None:
                rankings.append(by_looks(picture, LIKE_WEIGHT))
                if unseen := store.jobs.count_waiting(Backlog(Stage.VISUAL)):
                    self._notify(f"Frames that have yet to be embedded: {unseen:,}.")
            return fuse(rankings, limit)

    def frame(self, frame_id: int) -> Image.Image:
        """The frame's picture, at its own resolution."""
        with self._open_existing() as store:
            return store.pictures.get(store.frames.get(frame_id).id)

    def text(self, frame_id: int) -> str:
        """The lines that were read from the frame, top to bottom."""
        with self._open_existing() as store:
            frame = store.frames.get(frame_id)
            if store.jobs.is_pending(Stage.TEXT, frame_id):
                raise RecallError(f"Frame {frame_id} has not been read yet; `recall index` reads it now.")
            return "\n".join(line.text for line in store.words.on_frame(frame) if line.box)

    def import_(self, path: str | Path, on_progress: OnProgress = _no_progress) -> ImportReport:
        """Adds a picture or a folder of them, and returns once their text is searchable.

        Run again, it adds only what is missing and finishes what was cut short.
        """
        settings = load_settings(self._home.settings_file)
        with Store.open(self._home) as store:
            keep_since_ms = settings.storage.keep_since_ms(time.time())
            report = import_pictures(store, Path(path), partial(on_progress, "Adding"), keep_since_ms)
            store.jobs.retry_failed()
            read_text(store, settings.text, Backlog(Stage.TEXT, imported_only=True), on_progress)
            require_none_set_aside(store, Stage.TEXT)
            if store.size_in_bytes() > settings.storage.max_size_bytes:
                self._notify(
                    f"The store is now over storage.max_size ({settings.storage.max_size}), "
                    "so the recorder will let its oldest pictures go."
                )
            return report

    def index(self, on_progress: OnProgress = _no_progress) -> None:
        """Works off the backlog as it stands now: first text, then looks."""
        settings = load_settings(self._home.settings_file)
        visual = settings.visual
        with Store.open(self._home) as store:
            last_frame = store.frames.last_id()
            store.jobs.retry_failed()
            read_text(store, settings.text, Backlog(Stage.TEXT, last_frame), on_progress)
            if visual.enabled and last_frame:
                embed_frames(self._home, store, visual, Backlog(Stage.VISUAL, last_frame), on_progress)
                require_none_set_aside(store, Stage.VISUAL)
            require_none_set_aside(store, Stage.TEXT)

    def _open_existing(self) -> Store:
        if not self._home.store_file.exists():
            raise RecallError("Nothing has been recorded or imported yet.")
        return Store.open(self._home)


def _filter(since: str | datetime | None, until: str | datetime | None, app: str | None) -> Filter:
    """A named period, such as a day, counts whole at either end."""
    bounds = {}
    if since is not None:
        bounds["since_ms"] = to_ms(parse_period(since)[0] if isinstance(since, str) else since)
    if until is not None:
        bounds["until_ms"] = to_ms(parse_period(until)[1] if isinstance(until, str) else until)
    within = Filter(**bounds, app=clean(app or ""))
    if within.since_ms > within.until_ms:
        raise RecallError("The period is empty: since comes after until.")
    return within
