"""Answers a request from every route that it has the means for, and keeps what is slow to load."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from recall.embed.source import locate_encoder
from recall.embed.text_encoder import SentenceEncoder
from recall.errors import ModelError, RecallError, describe
from recall.indexing.meaning import passage_maker
from recall.indexing.visual import require_looks
from recall.search.fusion import Candidate, Ranking, fuse
from recall.search.hits import to_hits
from recall.search.listing import list_period
from recall.search.looks import MIN_TEXT_COSINE, search_looks
from recall.search.meaning import search_meaning
from recall.search.messages import Answer, LooksVector, Request
from recall.search.nearest import Nearest, SignIndex
from recall.search.reading import Reading
from recall.search.spans import Span
from recall.settings import MeaningSettings, load_settings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker
from recall.tokens import is_in_other_script

_MOST_COUNTED = 10_000

_Started = Callable[[], Ranking]  # a route whose scan is under way


class Searcher:
    def __init__(self, settings_file: Path) -> None:
        self._settings_file = settings_file
        self._frame_signs, self._passage_signs = SignIndex(), SignIndex()
        self._encoder: SentenceEncoder | None = None

    def search(self, store: Store, request: Request) -> Answer:
        store.enlarge_cache()
        with store.snapshot():
            reading, answer = Reading.of(store, request), Answer()
            is_listing = not reading.query.text and request.like is None
            if is_listing:
                candidates = list(map(Candidate, list_period(reading.scope, request.limit)))
            else:
                candidates = fuse(self._rankings(reading, answer))
            words = {word for term in reading.terms for word in term.words}
            answer.hits = to_hits(store, candidates, words, request.limit, grouped=not is_listing)
            answer.reading = reading.description
            return answer

    def _rankings(self, reading: Reading, answer: Answer) -> list[Ranking]:
        store, query, like = reading.store, reading.query, reading.request.like
        if query.text:
            _count_waiting(store, Stage.TEXT, "Frames whose text has yet to be read", answer)
        is_vague = query.terms and not query.is_exact and len(reading.scope.runs)
        started, is_known = self._start_vector_routes(reading, answer) if is_vague else ([], True)
        rankings = [
            Ranking("words", reading.by_words(answer.notices.append)),
            *(finish() for finish in started),
        ]
        if not is_known and not rankings[0].spans:
            answer.notices.append("Not searched by meaning. Its model does not know these words.")
        if like is not None:
            rankings.append(Ranking("like", self._like(reading, like)))
            _count_waiting(store, Stage.VISUAL, "Frames that have yet to be embedded", answer)
        return rankings

    def _start_vector_routes(self, reading: Reading, answer: Answer) -> tuple[list[_Started], bool]:
        """Also whether the words are of a language that the meaning model knows, if that can be told."""
        settings, text = load_settings(self._settings_file), reading.query.text
        started, is_known = [], True
        if settings.meaning.enabled:
            with _noting_failure("meaning", answer):
                encoder = self._load_encoder(settings.meaning, text)
                if is_known := encoder.knows_words_of(text):
                    started.append(self._start_meaning(reading, encoder))
                    _count_waiting(reading.store, Stage.MEANING, "Frames not yet indexed by meaning", answer)
        if vector := reading.request.text_vector:
            # The visual model knows many scripts that the other does not.
            started.append(self._start_looks(reading, vector, is_gibberish=not is_known and text.isascii()))
        elif settings.visual.enabled:
            with _noting_failure("looks", answer):
                require_looks(reading.store, settings.visual)
                answer.looks_text = text
        return started, is_known

    def _start_meaning(self, reading: Reading, encoder: SentenceEncoder) -> _Started:
        store, scope, vector = reading.store, reading.scope, encoder.embed(reading.query.text)
        nearest = self._passage_signs.nearest(
            store.passages, passage_maker(encoder.files), vector, scope.has_run
        )
        return lambda: Ranking(
            "meaning", search_meaning(store, scope, nearest, reading.terms, reading.request.limit)
        )

    def _start_looks(self, reading: Reading, vector: LooksVector, is_gibberish: bool) -> _Started:
        nearest = self._nearest_frames(reading, vector)

        def finish() -> Ranking:
            spans = search_looks(reading.store, reading.scope, nearest, reading.request.limit)
            convincing = 0 if is_gibberish else sum(span.best.score >= MIN_TEXT_COSINE for span in spans)
            return Ranking("looks", spans, only_supports=convincing)

        return finish

    def _like(self, reading: Reading, like: LooksVector | int) -> list[Span]:
        store = reading.store
        if isinstance(like, LooksVector):
            return search_looks(
                store, reading.scope, self._nearest_frames(reading, like), reading.request.limit
            )
        frame = store.frames.get(like)
        if not (own := store.vectors.of_frame(frame.stand_in or frame.id)):
            raise RecallError(f"Frame {like} has not been embedded yet; `recall index` does it now.")
        spans = self._like(reading, LooksVector(own[0], own[1].tolist()))
        return [span for span in spans if all(sighting.frame.id != like for sighting in span.sightings)]

    def _nearest_frames(self, reading: Reading, query: LooksVector) -> Nearest:
        vector, has_run = np.array(query.values, np.float32), reading.scope.has_run
        return self._frame_signs.nearest(reading.store.vectors, Maker(*query.maker), vector, has_run)

    def _load_encoder(self, meaning: MeaningSettings, text: str) -> SentenceEncoder:
        """Latin text never depends on the model for other scripts, and is served with or without it."""
        is_latin = not is_in_other_script(text)
        if not (files := locate_encoder(meaning.model, "" if is_latin else meaning.script_model)):
            raise ModelError("Its model has not been downloaded yet; `recall status` says more.")
        loaded = self._encoder
        if not loaded or (loaded.files.network != files.network if is_latin else loaded.files != files):
            self._encoder = loaded = SentenceEncoder(files)
        return loaded


def _count_waiting(store: Store, stage: Stage, what: str, answer: Answer) -> None:
    if count := store.jobs.count_waiting(Backlog(stage, textless_only=True), _MOST_COUNTED):
        answer.notices.append(f"{what}: {count:,}{' or more' if count == _MOST_COUNTED else ''}.")


@contextmanager
def _noting_failure(route: str, answer: Answer) -> Iterator[None]:
    """Whatever a model does, the other routes' hits stand."""
    try:
        yield
    except (RecallError, OSError) as error:
        answer.notices.append(f"Not searched by {route}. {describe(error)}")
