"""The word index: which words there are, and which lines hold them."""

import json
from collections.abc import Collection, Iterable, Sequence
from functools import reduce

import apsw
import numpy as np
from numpy.typing import NDArray

from recall.store.reading import HIGHEST_ID, integers
from recall.store.words import ids_of_runs
from recall.tokens import LOOKALIKES, tokens

type Phrase = Sequence[str]  # tokens in a row
type Counts = dict[str, int]  # of the lines that hold each word

_MOST_WORDS_LOOKED_AT = 1000
_LINES_PER_FRAME = 20


def spaced(text: str) -> str:
    return " ".join(tokens(text))


def distinct_words(text: str) -> str:
    return json.dumps(sorted(set(tokens(text))))


def any_of(phrases: Iterable[Phrase]) -> str:
    """An expression for `Lexicon.find`. Tokens hold no quotes, so nothing in them is syntax."""
    return " OR ".join(f'"{" ".join(phrase)}"' for phrase in phrases)


def starting_line(token: str) -> str:
    return f'^"{token}"'


def all_of(expressions: Iterable[str]) -> str:
    return " AND ".join(f"({expression})" for expression in expressions)


class Lexicon:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def find(self, expression: str, ids: tuple[int, int] = (0, HIGHEST_ID)) -> NDArray[np.int64]:
        """The matching lines with ids in that range, rising."""
        query = "SELECT rowid AS id FROM line_words(?) WHERE rowid BETWEEN ? AND ? ORDER BY rowid"
        return integers(self._db, query, (expression, *ids))

    def find_in_run(self, expression: str, run_id: int) -> list[int]:
        kinds = (ids_of_runs(run_id, run_id, fresh) for fresh in (False, True))
        return [line_id for ids in kinds for line_id in self.find(expression, ids).tolist()]

    def rough_line_count(self) -> int:
        return _LINES_PER_FRAME * int(self._db.execute("SELECT coalesce(max(id), 1) FROM frames").get)

    def among(self, words: Collection[str]) -> Counts:
        return self._select(
            "vocabulary WHERE word IN (SELECT value FROM json_each(?))", json.dumps(list(words))
        )

    def starting(self, start: str, lengths: range) -> Counts:
        return self._select(
            "vocabulary WHERE word >= ?1 AND word < ?1 || char(0x10FFFF) AND length(word) BETWEEN ?2 AND ?3",
            start,
            lengths.start,
            lengths.stop - 1,
        )

    def holding(self, part: str) -> Counts:
        """For three characters or more."""
        return self._select(
            "vocabulary WHERE id IN (SELECT rowid FROM word_parts WHERE word GLOB ? LIMIT 300)", f"*{part}*"
        )

    def with_skeleton_holding(self, part: str) -> list[str]:
        """All of them, by a scan."""
        bare = reduce(lambda sql, pair: "replace({}, '{}', '{}')".format(sql, *pair), LOOKALIKES, "word")
        return [
            word
            for (word,) in self._db.execute(f"SELECT word FROM vocabulary WHERE instr({bare}, ?)", (part,))
        ]

    def _select(self, source: str, *parameters: int | str) -> Counts:
        return dict(
            self._db.execute(f"SELECT word, lines FROM {source} LIMIT {_MOST_WORDS_LOOKED_AT}", parameters)
        )
