"""Finds a phrase where it runs on from one line to the next, which the word index cannot see."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from recall.search.layout import reading_on, shown_together
from recall.store import Store
from recall.store.lexicon import any_of, starting_line
from recall.store.words import StoredLine, is_label
from recall.tokens import tokens

_LINES_AT_ONCE = 1000

type Chain = list[StoredLine]  # in reading order, cut to the frames on which they read on from one another


def wrapped(store: Store, phrase: Sequence[str], find: Callable[[str], list[int]]) -> Iterator[Chain]:
    """The lines that show the phrase between them.

    It looks into the runs of those lines that `find` gives for an expression, which have the rarest token.
    """
    phrase = list(phrase)
    if len(phrase) < 2 or (counts := store.lexicon.among(phrase)).keys() != set(phrase):
        return
    at = phrase.index(rarest := min(phrase, key=counts.__getitem__))
    ids = find(
        f"{any_of([phrase[at - 1 : at + 1]])} OR {starting_line(rarest)}" if at else any_of([[rarest]])
    )
    runs: set[int] = set()
    for start in range(0, len(ids), _LINES_AT_ONCE):
        for line in store.words.get_many(ids[start : start + _LINES_AT_ONCE]):
            if line.run_id not in runs and (_begins(line, phrase) or _could_go_on(line, phrase)):
                runs.add(line.run_id)
                yield from _in_run(store, phrase, line.run_id)


def _in_run(store: Store, phrase: list[str], run_id: int) -> Iterator[Chain]:
    pieces = " OR ".join([any_of([phrase[:1]]), *map(starting_line, set(phrase[1:]))])
    lines = store.words.get_many(store.lexicon.find_in_run(pieces, run_id))
    unfinished = [([line], done) for line in lines for done in _begins(line, phrase)]
    sequels = {line for line in lines if _could_go_on(line, phrase)} if unfinished else set()
    if not sequels:
        return
    after = defaultdict(list)
    for first, second in reading_on(store.words, sequels.union(chain[0] for chain, _ in unfinished), sequels):
        if _can_wrap(first):
            after[first.id].append((second, tokens(second.text)))
    while unfinished:
        chain, done = unfinished.pop()
        for line, its in after[chain[-1].id]:
            if _agrees(its, phrase, done) and (longer := shown_together([*chain, line])):
                if done + len(its) >= len(phrase):
                    yield longer
                else:
                    unfinished.append((longer, done + len(its)))


def _begins(line: StoredLine, phrase: list[str]) -> list[int]:
    """The numbers of the phrase's first tokens, short of all, with which the line ends."""
    its = tokens(line.text) if _can_wrap(line) else []
    return [done for done in range(1, min(len(its) + 1, len(phrase))) if its[-done:] == phrase[:done]]


def _could_go_on(line: StoredLine, phrase: list[str]) -> bool:
    its = tokens(line.text)
    return any(_agrees(its, phrase, done) for done in range(1, len(phrase)) if phrase[done] == its[0])


def _agrees(its: list[str], phrase: list[str], done: int) -> bool:
    """Whether these tokens are the phrase's next ones, for as far as both go."""
    return its[: len(phrase) - done] == phrase[done : done + len(its)]


def _can_wrap(line: StoredLine) -> bool:
    """Or a column of numbers would be read as one."""
    return line.text.endswith("-") or not is_label(line.text)
