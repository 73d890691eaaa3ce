"""Reads what the user typed. Any punctuation is just text, so no query is a syntax error."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from recall.errors import RecallError
from recall.filters import Filter
from recall.periods import Period, read_period
from recall.tokens import tokens

MAX_QUERY_CHARACTERS = 1000

_LONGEST_PERIOD = 10  # words
_QUOTE = '"“”„'
_CHUNK = re.compile(
    rf"(?P<key>-?(?i:app|title):(?=\S)|-(?=[^\W\d_][^\W_]|[^\x00-\x7f]|[{_QUOTE}]))?"
    rf"(?:[{_QUOTE}](?P<quoted>[^{_QUOTE}]+)[{_QUOTE}]|(?P<bare>\S+))"
)
_FILTERS = {
    "app:": ("apps", "in the app {}"),
    "-app:": ("other_apps", "not in the app {}"),
    "title:": ("titles", "with {} in the title"),
    "-title:": ("other_titles", "without {} in the title"),
}
_LEAD_IN = re.compile(
    r"(?:(?:find|show(?: me)?|search for) )?"
    r"(?:when|where|what) (?:did i (?:last )?see|i (?:last )?saw|have i seen)\b ?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Term:
    tokens: tuple[str, ...]  # in a row
    quoted: bool = False


@dataclass(frozen=True)
class Query:
    text: str  # what is to be found, without the words that only steer the search
    terms: tuple[Term, ...]
    excluded: tuple[Term, ...]
    within: Filter
    reading: str  # for the user; empty if it was all taken as text

    @property
    def is_exact(self) -> bool:
        return any(term.quoted for term in self.terms)


def clean(text: str) -> str:
    """One line of printable text."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise RecallError(f"The query has {len(text):,} characters; the limit is {MAX_QUERY_CHARACTERS:,}.")
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def parse(typed: str, within: Filter, now: datetime) -> Query:
    lead_in = _LEAD_IN.match(typed)
    wanted, excluded, notes = [], [], []
    for chunk in _CHUNK.finditer(typed[lead_in.end() :].rstrip("?") if lead_in else typed):
        key, value = (chunk["key"] or "").lower(), chunk["quoted"] or chunk["bare"].rstrip(",")
        if key in _FILTERS:
            field, note = _FILTERS[key]
            added: dict[str, Any] = {field: (*getattr(within, field), value)}
            within = replace(within, **added)
            notes.append(note.format(value))
        elif key:
            excluded.append(Term(tuple(tokens(value)), quoted=True))
            notes.append(f"without {value}")
        else:
            wanted.append(chunk)
    if found := _period_at_either_end([chunk[0] for chunk in wanted], now):
        period, place = found
        del wanted[place]
        within = within.during(*period)
        notes.append(_describe(period))
    text = " ".join(chunk["quoted"] or chunk["bare"] for chunk in wanted)
    text = text.rstrip(",") if found else text
    reading = ", ".join([text or "everything", *notes]) if notes or lead_in else ""
    return Query(text, _terms(wanted), tuple(term for term in excluded if term.tokens), within, reading)


def literal(typed: str, within: Filter) -> Query:
    """For when the steering words are themselves what was on screen, as in "rm -rf" or "USA Today"."""
    return Query(typed, (Term(tuple(tokens(typed)), quoted=True),), (), within, "")


def _terms(chunks: list[re.Match[str]]) -> tuple[Term, ...]:
    terms = (Term(tuple(tokens(one["quoted"] or one["bare"])), bool(one["quoted"])) for one in chunks)
    return tuple(dict.fromkeys(term for term in terms if term.tokens))


def _period_at_either_end(words: list[str], now: datetime) -> tuple[Period, slice] | None:
    for length in range(min(len(words), _LONGEST_PERIOD), 0, -1):
        for place in (slice(-length, None), slice(length)):
            if period := read_period(" ".join(words[place]).rstrip("?.:"), now):
                return period, place
    return None


def _describe(period: Period) -> str:
    ends = {"from": period.start, "to": period.end}
    return " ".join(
        f"{word} {moment.astimezone() if moment.tzinfo else moment:%a %d %b %Y %H:%M}"
        for word, moment in ends.items()
        if moment
    )
