"""A query held against the store: what its filters leave, what its terms may match, and where they do."""

from collections.abc import Callable
from typing import Self

from recall.search.messages import Request
from recall.search.query import Query, literal, parse
from recall.search.scope import Scope
from recall.search.spans import Grade, Span
from recall.search.terms import expand
from recall.search.words import WordSearch
from recall.store import Store


class Reading:
    def __init__(self, store: Store, request: Request, query: Query) -> None:
        self.store, self.request, self.query = store, request, query
        self.scope, self.terms = Scope(store, query), expand(query, store.lexicon)
        self.description = query.reading

    @classmethod
    def of(cls, store: Store, request: Request) -> Self:
        return cls(store, request, parse(request.text, request.within, request.now))

    def by_words(self, notify: Callable[[str], None]) -> list[Span]:
        """If no frame shows every word, the query is read more loosely, and then as plain text."""
        spans = self._search(notify)
        if not self.terms or _has_every_word(spans):
            return spans
        if self.scope.has_run is not None:
            # The variants that are commonest in all of history need not be those that the filter leaves.
            usual, self.terms = self.terms, expand(self.query, self.store.lexicon, thorough=True)
            spans = spans if self.terms == usual else self._search(notify)
        if self.query.reading and not _has_every_word(spans) and (plain := self._as_typed()):
            self.description += ", and the whole query as plain text"
            return plain + spans
        return spans

    def _search(self, notify: Callable[[str], None]) -> list[Span]:
        if not self.terms or not len(self.scope.runs):
            return []
        return WordSearch(self.store, self.scope, self.query, self.terms).spans(self.request.limit, notify)

    def _as_typed(self) -> list[Span]:
        """Lines that show the whole query."""
        request = self.request
        dashed = [word for word in request.text.casefold().split() if word.startswith("-")]

        def shows_it(span: Span) -> bool:
            return all(word in span.best.lines[0].text.casefold() for word in dashed)

        plain = Reading(self.store, request, literal(request.text, request.within))
        return list(filter(shows_it, plain._search(lambda _: None)))


def _has_every_word(spans: list[Span]) -> bool:
    return bool(spans) and spans[0].best.grade == Grade.EVERY_WORD
