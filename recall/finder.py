"""Puts a search to the daemon, or with none running, does it here. Only then does it load anything heavy."""

import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from recall.daemon.client import RunningDaemon
from recall.daemon.protocol import LOADING
from recall.errors import RecallError, describe
from recall.filters import Filter
from recall.home import Home
from recall.search.messages import Answer, LooksVector, Request
from recall.search.query import clean
from recall.times import parse_period

if TYPE_CHECKING:
    from PIL import Image

    from recall.search.query_embedder import QueryEmbedder
    from recall.search.searcher import Searcher

MOST_HITS = 10_000


class Finder:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._searcher: Searcher | None = None
        self._embedder: QueryEmbedder | None = None

    def answers(
        self, text: str, within: Filter, like: str | Path | Image.Image | int | None, limit: int, fast: bool
    ) -> Iterator[Answer]:
        """One that is quick, and then, if the visual model has something to add, the whole one."""
        text = clean(text)
        if not text and like is None and within == Filter():
            raise RecallError("There is nothing to search for: give some text, a time or a picture.")
        if limit < 1:
            raise RecallError("The limit must be at least 1.")
        if isinstance(like, str | Path):
            from recall.importers.pictures import read_picture

            like = read_picture(Path(like))
        if not self._home.store_file.exists():
            yield Answer()
            return
        like_vector = like if like is None or isinstance(like, int) else self._embed_picture(like)
        request = Request(text, within, min(limit, MOST_HITS), datetime.now().astimezone(), like=like_vector)
        answer = self._search(request)
        if answer.looks_text is not None and not fast:
            yield answer
            try:
                answer = self._search(replace(request, text_vector=self._embed_text(answer.looks_text)))
            except Exception as error:  # whatever the model does, the text hits stand
                answer.notices.append(f"Not searched by looks. {describe(error)}")
        yield answer

    def _search(self, request: Request) -> Answer:
        if daemon := RunningDaemon.find(self._home):
            self._searcher = self._embedder = None
            return daemon.search(request)
        from recall.search.searcher import Searcher
        from recall.store import Store

        self._searcher = self._searcher or Searcher(self._home.settings_file)
        with Store.open(self._home) as store:
            return self._searcher.search(store, request)

    def _embed_text(self, text: str) -> LooksVector:
        if (daemon := RunningDaemon.find(self._home)) and daemon.report().engine != LOADING:
            return daemon.embed(text)
        return self._embed_here(text)

    def _embed_picture(self, picture: Image.Image) -> LooksVector:
        from recall.embed.image import as_model_sees
        from recall.indexing.visual import require_looks
        from recall.settings import load_settings
        from recall.store import Store

        with Store.open(self._home) as store:
            require_looks(store, load_settings(self._home.settings_file).visual)
        if daemon := RunningDaemon.find(self._home):
            as_model_sees(picture).save(png := io.BytesIO(), "PNG", compress_level=0)
            return daemon.embed(png.getvalue())
        return self._embed_here(picture)

    def _embed_here(self, query: str | Image.Image) -> LooksVector:
        from recall.search.query_embedder import QueryEmbedder

        self._embedder = self._embedder or QueryEmbedder(self._home)
        return self._embedder.embed(query)


def make_filter(
    since: str | datetime | None, until: str | datetime | None, app: str | None, title: str | None = None
) -> Filter:
    """A named period, such as a day, counts whole at either end."""
    start = parse_period(since)[0] if isinstance(since, str) else since and since.astimezone()
    end = parse_period(until)[1] if isinstance(until, str) else until and until.astimezone()
    if start and end and start.astimezone() > end.astimezone():
        raise RecallError("The period is empty: since comes after until.")
    return Filter.of(clean(app or ""), clean(title or "")).during(start, end)
