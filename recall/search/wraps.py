"""Finds a phrase where it runs on from one line to the next, which the word index cannot see."""

from collections.abc import Callable, Iterator, Sequence

from recall.search.layout import reading_on, shown_together
from recall.store import Store
from recall.store.lexicon import any_of, starting_line
from recall.store.words import StoredLine, is_label
from recall.tokens import tokens

_LINES_AT_ONCE = 1000

Chain = list[StoredLine]  # in reading order


def wrapped(store: Store, phrase: Sequence[str], find: Callable[[str], list[int]]) -> Iterator[Chain]:
    """The lines that show the phrase between them, cut to the frames on which they all are.

    It starts from the lines that `find` gives for an expression, which are those with the rarest token.
    """
    phrase = list(phrase)
    if len(phrase) < 2 or (counts := store.lexicon.among(phrase)).keys() != set(phrase):
        return
    at = phrase.index(rarest := min(phrase, key=counts.__getitem__))
    expression = (
        f"{any_of([phrase[at - 1 : at + 1]])} OR {starting_line(rarest)}" if at else any_of([[rarest]])
    )
    ids = find(expression)
    for batch in range(0, len(ids), _LINES_AT_ONCE):
        for line in store.words.get_many(ids[batch : batch + _LINES_AT_ONCE]):
            its = tokens(line.text)
            for start in (at - place for place, token in enumerate(its) if token == rarest):
                yield from _chains_through(store, line, its, phrase, start)


def _chains_through(
    store: Store, line: StoredLine, its: list[str], phrase: list[str], start: int
) -> Iterator[Chain]:
    """The line's first token is at `start` of the phrase, which may be before its beginning."""
    before, after = phrase[: max(0, start)], phrase[start + len(its) :]
    if (before or after) and before + its[max(0, -start) : len(phrase) - start] + after == phrase:
        for begun in _extended(store, [line], before, later=False):
            yield from _extended(store, begun, after, later=True)


def _extended(store: Store, chain: Chain, rest: list[str], later: bool) -> Iterator[Chain]:
    """By the lines that show the rest at that end. A label is too short to have wrapped."""
    if not rest:
        yield chain
        return
    end = chain[-1 if later else 0]
    if later and is_label(end.text):
        return
    left_over = {}
    expression = starting_line(rest[0]) if later else any_of([rest[-1:]])
    for line in store.words.get_many(store.lexicon.find_in_run(expression, end.run_id)):
        its = tokens(line.text)
        if later and its[: len(rest)] == rest[: len(its)]:
            left_over[line] = rest[len(its) :]
        elif not later and its[-len(rest) :] == rest[-len(its) :] and not is_label(line.text):
            left_over[line] = rest[: -len(its)]
    sides = ([end], list(left_over)) if later else (list(left_over), [end])
    for first, second in reading_on(store.words, *sides):
        if longer := shown_together([*chain, second] if later else [first, *chain]):
            yield from _extended(store, longer, left_over[second if later else first], later)
