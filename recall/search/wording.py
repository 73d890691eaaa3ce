"""How nearly a text has the query's words in the query's order."""

from collections.abc import Sequence
from itertools import pairwise

from recall.search.terms import Wanted
from recall.tokens import tokens

NOT_AS_TYPED = 0.7  # the most for words that are in order but for a slip, or one in between
_REACH = 3  # words; the next word counts half if it is no further on than this


class Wording:
    def __init__(self, text: str, terms: Sequence[Wanted]) -> None:
        typed = tokens(text)
        self._as_typed = " " + " ".join(typed)
        single = {term.tokens[0]: term for term in terms if len(term.tokens) == 1}
        # The query as it would most likely be on screen, which is as typed if those words are anywhere.
        self.likeliest = [
            word for token in typed for word in (single[token].likeliest if token in single else [token])
        ]
        variants = {word: token for token, term in single.items() for word in term.words}
        self._typed_as = variants | {token: token for token in typed}
        self._pairs = set(pairwise(typed))

    def score(self, text: str) -> float:
        """From 0 to 1. Words such as "the" count here as much as any."""
        words = tokens(text)
        if self._as_typed in " " + " ".join(words):
            return 1
        found = [(place, self._typed_as[word]) for place, word in enumerate(words) if word in self._typed_as]
        worth: dict[tuple[str, str], float] = {}
        for (place, token), (next_place, next_token) in pairwise(found):
            if (pair := (token, next_token)) in self._pairs and next_place - place <= _REACH:
                worth[pair] = max(worth.get(pair, 0), 1 if next_place == place + 1 else 0.5)
        return NOT_AS_TYPED * sum(worth.values()) / max(1, len(self._pairs))
