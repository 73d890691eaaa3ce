"""A query's terms as the index knows them: what each may match, how well, and how much it matters."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

from recall.search.query import Query, Term
from recall.search.spelling import EXACT, MISREAD, START, variants
from recall.store.lexicon import Lexicon, any_of

MOST_TERMS = 12  # of a longer query, the rarest are searched for

_STOP_WORDS = set(
    """a about an and are as at be but by can did do does for from had has have how i if in is it its me my no
    not of on or our so some that the their them then there these they this to was we were what when where
    which who why will with would you your""".split()
)
_MOST_TOKENS_VARIED = 6
_MOST_COMPLETIONS = 20


@dataclass(frozen=True)
class Wanted:
    tokens: tuple[str, ...]  # as typed
    likeliest: tuple[str, ...]  # of all that it may match
    tiers: list[tuple[float, str]]  # qualities, best first, each with an expression for the index
    words: set[str]  # all that it may match, for highlighting
    weight: float  # of the query's whole, by rarity
    quoted: bool
    lines: int  # about how many hold it

    @property
    def expression(self) -> str:
        return " OR ".join(expression for _, expression in self.tiers)


def expand(query: Query, lexicon: Lexicon, thorough: bool = False) -> list[Wanted]:
    """Rarest first. Words such as "the" count only towards the phrase, if there are any others."""
    telling = [one for one in query.terms if one.quoted or " ".join(one.tokens) not in _STOP_WORDS]
    terms = telling or list(query.terms)
    counts = lexicon.among({token for term in terms for token in term.tokens})
    rarest_first = sorted(terms, key=lambda term: min(counts.get(token, 0) for token in term.tokens))
    chosen = sorted(rarest_first, key=lambda term: not term.quoted)[:MOST_TERMS]
    terms = [term for term in rarest_first if term in chosen]
    variants_of, lines = cache(lambda word: variants(word, lexicon, thorough)), lexicon.rough_line_count()

    def phrases(term: Term) -> dict[tuple[str, ...], tuple[float, int]]:
        """The term itself, with any one token varied, or run together as OCR often has it."""
        found = {term.tokens: (EXACT, min(counts.get(token, 0) for token in term.tokens))}
        if not term.quoted and len(term.tokens) <= _MOST_TOKENS_VARIED:
            for at, token in enumerate(term.tokens):
                others = [counts.get(other, 0) for other in (*term.tokens[:at], *term.tokens[at + 1 :])]
                for word, (quality, count) in variants_of(token).items():
                    found.setdefault(
                        (*term.tokens[:at], word, *term.tokens[at + 1 :]), (quality, min([count, *others]))
                    )
            if len(term.tokens) > 1 and len(last := term.tokens[-1]) == 2:  # too short to complete by itself
                completions = Counter(lexicon.starting(last, range(3, 20))).most_common(_MOST_COMPLETIONS)
                for word, count in completions:
                    found.setdefault(
                        (*term.tokens[:-1], word), (START, min(count, counts.get(term.tokens[0], 0)))
                    )
            if len(term.tokens) == 1 and re.fullmatch(r"[1-9]\d{3,14}", term.tokens[0], re.ASCII):
                groups = tuple(f"{int(term.tokens[0]):,}".split(","))  # 1,024 or 1 024
                found[groups] = MISREAD, min(map(Counter(lexicon.among(groups)).__getitem__, groups))
            for word, count in lexicon.among(["".join(term.tokens)]).items():
                found.setdefault((word,), (MISREAD, count))
        return {phrase: found[phrase] for phrase in found if found[phrase][1]}

    matches = list(map(phrases, terms))
    holding = [sum(count for _, count in one.values()) for one in matches]
    rarities = [math.log(2 + lines / max(1, count)) for count in holding]
    wanted = []
    for term, found, rarity, count in zip(terms, matches, rarities, holding, strict=True):
        by_quality = defaultdict(list)
        for phrase, (quality, _) in found.items():
            by_quality[quality].append(phrase)
        tiers = [(quality, any_of(by_quality[quality])) for quality in sorted(by_quality, reverse=True)]
        words = {word for phrase in found for word in phrase}
        likeliest = max(found, key=found.__getitem__, default=term.tokens)
        wanted.append(
            Wanted(term.tokens, likeliest, tiers, words, rarity / sum(rarities), term.quoted, count)
        )
    return wanted
