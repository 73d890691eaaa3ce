"""Answers a request from every route that it has the means for, and keeps what is slow to load."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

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
from recall.search.messages import Answer, LooksVector, Request
from recall.search.nearest import SignIndex
from recall.search.query import Query, literal, parse
from recall.search.scope import Scope
from recall.search.spans import Grade, Span
from recall.search.terms import Wanted, expand
from recall.search.words import WordSearch
from recall.settings import VisualSettings, load_settings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker

_MOST_COUNTED = 10_000


@dataclass(frozen=True)
class _Reading:
    """One way to read the query, with what it finds by words."""

    query: Query
    scope: Scope
    terms: list[Wanted]
    spans: list[Span]

    @classmethod
    def of(cls, query: Query, store: Store, limit: int, notify: Callable[[str], None]) -> Self:
        scope, terms = Scope(store, query), expand(query, store.lexicon)
        spans = (
            WordSearch(store, scope, query, terms).spans(limit, notify) if terms and len(scope.runs) else []
        )
        return cls(query, scope, terms, spans)


class Searcher:
    def __init__(self, settings_file: Path) -> None:
        self._settings_file = settings_file
        self._frame_signs, self._passage_signs = SignIndex(), SignIndex()
        self._encoder: tuple[str, SentenceEncoder] | None = None

    def search(self, store: Store, request: Request) -> Answer:
        answer, limit = Answer(), request.limit
        with store.snapshot():
            reading = _read(store, request, answer.notices.append)
            query, scope = reading.query, reading.scope
            answer.reading = query.reading
            if not query.text and request.like is None:
                answer.hits = to_hits(
                    store, list(map(Candidate, list_period(scope, limit))), (), limit, grouped=False
                )
                return answer

            rankings = [Ranking("words", reading.spans)]
            if query.text:
                _count_waiting(store, Stage.TEXT, "Frames whose text has yet to be read", answer)
            if query.terms and not query.is_exact and len(scope.runs):
                rankings += self._by_vectors_of_text(store, reading, request, answer)
            if request.like is not None:
                rankings.append(Ranking("like", self._like(store, scope, request.like, limit)))
                _count_waiting(store, Stage.VISUAL, "Frames that have yet to be embedded", answer)
            words = {word for term in reading.terms for word in term.words}
            answer.hits = to_hits(store, fuse(rankings), words, limit, grouped=True)
        return answer

    def _by_vectors_of_text(
        self, store: Store, reading: _Reading, request: Request, answer: Answer
    ) -> list[Ranking]:
        settings, text = load_settings(self._settings_file), reading.query.text
        rankings, is_gibberish = [], False
        if settings.meaning.enabled:
            with _noting_failure("meaning", answer):
                encoder = self._load_encoder(settings.meaning.model)
                if encoder.knows_words_of(text):
                    rankings.append(
                        Ranking("meaning", self._by_meaning(store, encoder, reading, request.limit))
                    )
                    _count_waiting(store, Stage.MEANING, "Frames whose meaning has yet to be indexed", answer)
                else:  # the visual model knows many languages that this one does not
                    is_gibberish = text.isascii()
        if request.text_vector:
            spans = self._by_looks(store, reading.scope, request.text_vector, request.limit)
            convincing = 0 if is_gibberish else sum(span.best.score >= MIN_TEXT_COSINE for span in spans)
            rankings.append(Ranking("looks", spans, only_supports=convincing))
        elif settings.visual.enabled:
            with _noting_failure("looks", answer):
                require_looks(store, settings.visual)
                answer.looks_text = text
        return rankings

    def _by_meaning(
        self, store: Store, encoder: SentenceEncoder, reading: _Reading, limit: int
    ) -> list[Span]:
        maker, vector = Maker(encoder.files.fingerprint), encoder.embed(reading.query.text)
        nearest = self._passage_signs.nearest(store.passages, maker, vector, reading.scope.has_run)
        return search_meaning(store, reading.scope, nearest, reading.terms, limit)

    def _like(self, store: Store, scope: Scope, like: LooksVector | int, limit: int) -> list[Span]:
        if isinstance(like, LooksVector):
            return self._by_looks(store, scope, like, limit)
        frame = store.frames.get(like)
        if not (own := store.vectors.of_frame(frame.stand_in or frame.id)):
            raise RecallError(f"Frame {like} has not been embedded yet; `recall index` does it now.")
        spans = self._by_looks(store, scope, LooksVector(own[0], own[1].tolist()), limit + 1)
        return [span for span in spans if all(sighting.frame.id != like for sighting in span.sightings)]

    def _by_looks(self, store: Store, scope: Scope, query: LooksVector, limit: int) -> list[Span]:
        vector = np.array(query.values, np.float32)
        return search_looks(
            store,
            scope,
            self._frame_signs.nearest(store.vectors, Maker(*query.maker), vector, scope.has_run),
            limit,
        )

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


def _read(store: Store, request: Request, notify: Callable[[str], None]) -> _Reading:
    """If the usual reading finds nothing, and a line shows the query just as typed, that was meant."""
    usual = _Reading.of(parse(request.text, request.within, request.now), store, request.limit, notify)
    if (
        not usual.query.reading
        or not usual.terms
        or (usual.spans and usual.spans[0].best.grade == Grade.EVERY_WORD)
    ):
        return usual
    plain, typed = (
        _Reading.of(literal(request.text, request.within), store, request.limit, lambda _: None),
        request.text.casefold(),
    )
    shown = [span for span in plain.spans if any(typed in line.text.casefold() for line in span.best.lines)]
    return replace(plain, spans=shown) if shown else usual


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
