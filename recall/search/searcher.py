"""Answers a request from every route that it has the means for, and keeps what is slow to load."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from recall.embed.source import ModelFiles, locate_encoder
from recall.embed.text_encoder import SentenceEncoder
from recall.errors import ModelError, RecallError, describe
from recall.indexing.visual import maker_of
from recall.search.fusion import Candidate, Ranking, fuse
from recall.search.hits import to_hits
from recall.search.listing import list_period
from recall.search.looks import MIN_TEXT_COSINE, search_looks
from recall.search.meaning import search_meaning
from recall.search.messages import Answer, Hit, LooksVector, Request
from recall.search.nearest import Nearest, SignIndex
from recall.search.query import Query, literal, parse
from recall.search.scope import Scope
from recall.search.spans import Grade, Span
from recall.search.terms import expand
from recall.search.words import WordSearch
from recall.settings import VisualSettings, load_settings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker

_MOST_COUNTED = 10_000


class _Reading:
    """One way to read the query."""

    def __init__(self, store: Store, query: Query) -> None:
        self._store = store
        self.query, self.scope, self.terms = query, Scope(store, query), expand(query, store.lexicon)

    def by_words(self, limit: int, notify: Callable[[str], None] = lambda _: None) -> list[Span]:
        if not self.terms or not len(self.scope.runs):
            return []
        spans = WordSearch(self._store, self.scope, self.query, self.terms).spans(limit, notify)
        if self.scope.has_run is not None and not _has_every_word(spans):
            # The variants that are commonest in all of history need not be those that the filter leaves.
            more = expand(self.query, self._store.lexicon, thorough=True)
            if more != self.terms:
                self.terms = more
                spans = WordSearch(self._store, self.scope, self.query, more).spans(limit, notify)
        return spans

    def hits(self, rankings: list[Ranking], limit: int) -> list[Hit]:
        words = {word for term in self.terms for word in term.words}
        return to_hits(self._store, fuse(rankings), words, limit, grouped=True)


class Searcher:
    def __init__(self, settings_file: Path) -> None:
        self._settings_file = settings_file
        self._frame_signs, self._passage_signs = SignIndex(), SignIndex()
        self._encoder: tuple[str, SentenceEncoder] | None = None

    def search(self, store: Store, request: Request) -> Answer:
        store.enlarge_cache()
        with store.snapshot():
            reading, limit = _Reading(store, parse(request.text, request.within, request.now)), request.limit
            query, answer = reading.query, Answer(reading=reading.query.reading)
            if not query.text and request.like is None:
                listed = list(map(Candidate, list_period(reading.scope, limit)))
                return replace(answer, hits=to_hits(store, listed, (), limit, grouped=False))
            if query.text:
                _count_waiting(store, Stage.TEXT, "Frames whose text has yet to be read", answer)

            is_vague = query.terms and not query.is_exact and len(reading.scope.runs)
            started = self._start_vector_routes(store, reading, request, answer) if is_vague else []
            spans = reading.by_words(limit, answer.notices.append)
            if (
                query.reading
                and query.terms
                and not _has_every_word(spans)
                and (plain := _as_typed(store, request))
            ):
                spans, answer.reading = plain + spans, f"{query.reading}, and the whole query as plain text"
            rankings = [Ranking("words", spans), *(finish() for finish in started)]
            if request.like is not None:
                rankings.append(Ranking("like", self._like(store, reading.scope, request.like, limit)))
                _count_waiting(store, Stage.VISUAL, "Frames that have yet to be embedded", answer)
            return replace(answer, hits=reading.hits(rankings, limit))

    def _start_vector_routes(
        self, store: Store, reading: _Reading, request: Request, answer: Answer
    ) -> list[Callable[[], Ranking]]:
        """Their scans run while the words are searched for."""
        settings, text, scope = load_settings(self._settings_file), reading.query.text, reading.scope
        started: list[Callable[[], Ranking]] = []
        is_gibberish = False
        if settings.meaning.enabled:
            with _noting_failure("meaning", answer):
                encoder = self._load_encoder(settings.meaning.model)
                if encoder.knows_words_of(text):
                    maker = Maker(encoder.files.fingerprint)
                    passages = self._passage_signs.nearest(
                        store.passages, maker, encoder.embed(text), scope.has_run
                    )
                    started.append(
                        lambda: Ranking(
                            "meaning", search_meaning(store, scope, passages, reading.terms, request.limit)
                        )
                    )
                    _count_waiting(store, Stage.MEANING, "Frames whose meaning has yet to be indexed", answer)
                elif text.isascii():
                    is_gibberish = True
                else:  # the visual model may well know it
                    answer.notices.append("Not searched by meaning. Its model does not know this language.")
        if request.text_vector:
            frames = self._nearest_frames(store, scope, request.text_vector)

            def by_looks() -> Ranking:
                spans = search_looks(store, scope, frames, request.limit)
                convincing = 0 if is_gibberish else sum(span.best.score >= MIN_TEXT_COSINE for span in spans)
                return Ranking("looks", spans, only_supports=convincing)

            started.append(by_looks)
        elif settings.visual.enabled:
            with _noting_failure("looks", answer):
                require_looks(store, settings.visual)
                answer.looks_text = text
        return started

    def _like(self, store: Store, scope: Scope, like: LooksVector | int, limit: int) -> list[Span]:
        if isinstance(like, LooksVector):
            return search_looks(store, scope, self._nearest_frames(store, scope, like), limit)
        frame = store.frames.get(like)
        if not (own := store.vectors.of_frame(frame.stand_in or frame.id)):
            raise RecallError(f"Frame {like} has not been embedded yet; `recall index` does it now.")
        spans = self._like(store, scope, LooksVector(own[0], own[1].tolist()), limit + 1)
        return [span for span in spans if all(sighting.frame.id != like for sighting in span.sightings)]

    def _nearest_frames(self, store: Store, scope: Scope, query: LooksVector) -> Nearest:
        vector = np.array(query.values, np.float32)
        return self._frame_signs.nearest(store.vectors, Maker(*query.maker), vector, scope.has_run)

    def _load_encoder(self, model: str) -> SentenceEncoder:
        if not self._encoder or self._encoder[0] != model:
            if not (files := locate_encoder(model)):
                raise ModelError("Its model has not been downloaded yet; `recall status` says more.")
            self._encoder = model, SentenceEncoder(files)
        return self._encoder[1]


def locate_visual_model(visual: VisualSettings) -> ModelFiles:
    if not visual.enabled:
        raise ModelError("Searching by a picture needs the visual model, and visual.model is off.")
    if not (files := visual.source.locate()):
        raise ModelError("The visual model has not been downloaded yet; `recall status` says more.")
    return files


def require_looks(store: Store, visual: VisualSettings) -> None:
    if not store.vectors.has_any(_maker(locate_visual_model(visual), tuple(visual.source.stamp()))):
        raise ModelError("The visual model has embedded no frame yet; `recall index` does it now.")


@lru_cache(1)  # a fingerprint reads 4 MB, from all over the file
def _maker(files: ModelFiles, _stamp: object) -> Maker:
    return maker_of(files)


def _has_every_word(spans: list[Span]) -> bool:
    return bool(spans) and spans[0].best.grade == Grade.EVERY_WORD


def _as_typed(store: Store, request: Request) -> list[Span]:
    """Lines that show the whole query, other than the command that asked it."""
    spans = _Reading(store, literal(request.text, request.within)).by_words(request.limit)
    texts = (span.best.lines[0].text.casefold() for span in spans)
    options = [word for word in request.text.casefold().split() if word.startswith("-")]
    return [
        span
        for span, text in zip(spans, texts, strict=True)
        if "recall search" not in text and all(option in text for option in options)
    ]


def _count_waiting(store: Store, stage: Stage, what: str, answer: Answer) -> None:
    if count := store.jobs.count_waiting(Backlog(stage), _MOST_COUNTED):
        answer.notices.append(f"{what}: {count:,}{' or more' * (count == _MOST_COUNTED)}.")


@contextmanager
def _noting_failure(route: str, answer: Answer) -> Iterator[None]:
    """Whatever a model does, the other routes' hits stand."""
    try:
        yield
    except (RecallError, OSError) as error:
        answer.notices.append(f"Not searched by {route}. {describe(error)}")
