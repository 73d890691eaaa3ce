"""Answers a request from every route that it has the means for, and keeps what is slow to load."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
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
from recall.search.nearest import Begun, SignIndex
from recall.search.reading import Reading
from recall.search.scope import RunMarks, mark_runs
from recall.search.spans import Grade, Span
from recall.settings import MeaningSettings, load_settings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker
from recall.tokens import is_in_other_script

_MOST_COUNTED = 10_000
# With so many, the word index is slow and seldom fills the list, so the signs are scanned meanwhile.
_MANY_TERMS = 3


class Searcher:
    def __init__(self, settings_file: Path) -> None:
        self._settings_file = settings_file
        thread = ThreadPoolExecutor(1)  # two would only keep each other waiting for the GIL
        self._frame_signs, self._passage_signs = SignIndex(thread), SignIndex(thread)
        self._encoder: SentenceEncoder | None = None
        self._has_searched, self._cold = False, ["meaning", "looks"]

    def search(self, store: Store, request: Request) -> Answer:
        self._has_searched = True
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

    def warm_up(self, store: Store) -> bool:
        """After a first search, loads one more thing that the next may need. False if nothing was left."""
        if not self._has_searched or not self._cold:
            return False
        with suppress(RecallError, OSError), store.explaining_errors(), store.snapshot():  # a search names it
            route, settings = self._cold.pop(0), load_settings(self._settings_file)
            if route == "meaning" and settings.meaning.enabled:
                self._load_encoder(settings.meaning, "")
                self._passage_signs.follow(store.passages)
            elif route == "looks" and settings.visual.enabled:
                self._frame_signs.follow(store.vectors)
        return True

    def _rankings(self, reading: Reading, answer: Answer) -> list[Ranking]:
        store, query, like = reading.store, reading.query, reading.request.like
        if query.text:
            _count_waiting(store, Stage.TEXT, "Frames whose text has yet to be read", answer)
        if query.terms and not query.is_exact and len(reading.scope.runs):
            rankings = list(self._by_every_route(reading, answer))
        else:
            rankings = [Ranking("words", reading.by_words(answer.notices.append))]
        if like is not None:
            rankings.append(Ranking("like", self._like(reading, like)))
            _count_waiting(store, Stage.VISUAL, "Frames that have yet to be embedded", answer)
        return rankings

    def _by_every_route(self, reading: Reading, answer: Answer) -> Iterator[Ranking]:
        store, scope, request, text = reading.store, reading.scope, reading.request, reading.query.text
        settings, passages, is_known = load_settings(self._settings_file), None, True
        early = len(reading.query.terms) >= _MANY_TERMS
        if settings.meaning.enabled:
            with _noting_failure("meaning", answer):
                encoder = self._load_encoder(settings.meaning, text)
                if is_known := encoder.knows_words_of(text):
                    maker, vector = passage_maker(encoder.files), encoder.embed(text)
                    passages = self._passage_signs.begin(store.passages, maker, vector, scope.has_run, early)
        frames = request.text_vector and self._begin_by_looks(reading, request.text_vector, early)

        yield Ranking("words", by_words := reading.by_words(answer.notices.append))
        has_run = _runs_that_matter(reading, by_words)
        if passages:
            yield Ranking(
                "meaning", search_meaning(store, scope, passages(has_run), reading.terms, request.limit)
            )
            _count_waiting(store, Stage.MEANING, "Frames not yet indexed by meaning", answer)
        elif not is_known and not by_words:
            answer.notices.append("Not searched by meaning. Its model does not know these words.")
        if frames:
            spans = search_looks(store, scope, frames(has_run), request.limit)
            is_gibberish = not is_known and text.isascii()  # the visual model knows many more scripts
            convincing = 0 if is_gibberish else sum(span.best.score >= MIN_TEXT_COSINE for span in spans)
            yield Ranking("looks", spans, only_supports=convincing)
        elif settings.visual.enabled:
            with _noting_failure("looks", answer):
                require_looks(store, settings.visual)
                answer.looks_text = text

    def _begin_by_looks(self, reading: Reading, query: LooksVector, early: bool = False) -> Begun:
        maker, vector = Maker(*query.maker), np.array(query.values, np.float32)
        return self._frame_signs.begin(reading.store.vectors, maker, vector, reading.scope.has_run, early)

    def _like(self, reading: Reading, like: LooksVector | int) -> list[Span]:
        store = reading.store
        if isinstance(like, LooksVector):
            nearest = self._begin_by_looks(reading, like)(reading.scope.has_run)
            return search_looks(store, reading.scope, nearest, reading.request.limit)
        frame = store.frames.get(like)
        if not (own := store.vectors.of_frame(frame.stand_in or frame.id)):
            raise RecallError(f"Frame {like} has not been embedded yet; `recall index` does it now.")
        spans = self._like(reading, LooksVector(own[0], own[1].tolist()))
        return [span for span in spans if all(sighting.frame.id != like for sighting in span.sightings)]

    def _load_encoder(self, meaning: MeaningSettings, text: str) -> SentenceEncoder:
        """Latin text never depends on the model for other scripts, and is served with or without it."""
        is_latin = not is_in_other_script(text)
        if not (files := locate_encoder(meaning.model, "" if is_latin else meaning.script_model)):
            raise ModelError("Its model has not been downloaded yet; `recall status` says more.")
        loaded = self._encoder
        if not loaded or (loaded.files.network != files.network if is_latin else loaded.files != files):
            self._encoder = loaded = SentenceEncoder(files)
        return loaded


def _runs_that_matter(reading: Reading, by_words: list[Span]) -> RunMarks:
    """Where spans that show every word are sure to fill the list, the other routes can only order those."""
    sure = [span.best for span in by_words if span.best.grade == Grade.EVERY_WORD]
    if len({one.lines[0].text for one in sure}) < reading.request.limit:  # equal lines may make one hit
        return reading.scope.has_run
    return mark_runs(np.array([one.frame.run_id for one in sure]))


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
