"""Answers a request from every route that it has the means for, and keeps what is slow to load."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from recall.search.messages import Answer, LooksVector, Request
from recall.search.nearest import SignIndex
from recall.search.query import Query, literal, parse
from recall.search.scope import Scope
from recall.search.spans import Grade, Span
from recall.search.terms import expand
from recall.search.words import WordSearch
from recall.settings import Settings, VisualSettings, load_settings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker

_MOST_COUNTED = 10_000


class Searcher:
    def __init__(self, settings_file: Path) -> None:
        self._settings_file = settings_file
        self._frame_signs, self._passage_signs = SignIndex(), SignIndex()
        self._encoder: tuple[str, SentenceEncoder] | None = None

    def search(self, store: Store, request: Request) -> Answer:
        settings, answer = load_settings(self._settings_file), Answer()
        with store.snapshot():
            query = parse(request.text, request.within, request.now)
            scope, spans, words = _by_words(store, query, request.limit, answer.notices.append)
            if query.text and query.reading and not (spans and spans[0].best.grade == Grade.EVERY_WORD):
                plain = literal(request.text, request.within)
                plain_scope, plain_spans, plain_words = _by_words(store, plain, request.limit, lambda _: None)
                if shown := [span for span in plain_spans if _shows(span, request.text)]:
                    query, scope, spans, words = plain, plain_scope, shown, plain_words
            answer.reading = query.reading

            rankings = [Ranking("words", spans)]
            if query.text and not query.is_exact and len(scope.runs):
                rankings += self._by_vectors_of_text(store, settings, scope, query, request, answer)
            if request.like is not None:
                rankings.append(Ranking("like", self._like(store, scope, request.like, request.limit)))
                _count_waiting(store, Stage.VISUAL, "Frames that have yet to be embedded", answer)
            is_listing = not query.text and request.like is None
            candidates = (
                list(map(Candidate, list_period(scope, request.limit))) if is_listing else fuse(rankings)
            )
            answer.hits = to_hits(store, candidates, words, request.limit, grouped=not is_listing)
            if query.text:
                _count_waiting(store, Stage.TEXT, "Frames whose text has yet to be read", answer)
        return answer

    def _by_vectors_of_text(
        self, store: Store, settings: Settings, scope: Scope, query: Query, request: Request, answer: Answer
    ) -> list[Ranking]:
        rankings, is_language = [], bool(query.terms)
        if settings.meaning.enabled:
            with _noting_failure("meaning", answer):
                encoder = self._load_encoder(settings.meaning.model)
                if is_language := is_language and encoder.knows_words_of(query.text):
                    vector = encoder.embed(query.text)
                    nearest = self._passage_signs.nearest(
                        store.passages, Maker(encoder.files.fingerprint), vector, scope.has_run
                    )
                    rankings.append(Ranking("meaning", search_meaning(store, scope, nearest, request.limit)))
                    _count_waiting(store, Stage.MEANING, "Frames whose meaning has yet to be indexed", answer)
        if request.text_vector:
            spans = self._by_looks(store, scope, request.text_vector, request.limit)
            convincing = sum(is_language and span.best.score >= MIN_TEXT_COSINE for span in spans)
            rankings.append(Ranking("looks", spans, only_supports=convincing))
        elif settings.visual.enabled:
            with _noting_failure("looks", answer):
                require_looks(store, settings.visual)
                answer.looks_text = query.text
        return rankings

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


def _by_words(
    store: Store, query: Query, limit: int, notify: Callable[[str], None]
) -> tuple[Scope, list[Span], set[str]]:
    scope, wanted = Scope(store, query), expand(query, store.lexicon)
    spans = WordSearch(store, scope, query, wanted).spans(limit, notify) if wanted and len(scope.runs) else []
    return scope, spans, {word for term in wanted for word in term.words}


def _shows(span: Span, text: str) -> bool:
    return any(text.casefold() in line.text.casefold() for line in span.best.lines)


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
