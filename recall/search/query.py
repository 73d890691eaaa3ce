"""Reads what the user typed. Any punctuation is just text, so no query is a syntax error."""

import re
from dataclasses import dataclass

from recall.errors import RecallError

MAX_QUERY_CHARACTERS = 1000

_QUOTED_OR_BARE = re.compile(r'["“”]([^"“”]+)["“”]|(\S+)')
_LONG_ENOUGH_TO_COMPLETE = re.compile(r"[^\W_]{3}$")


@dataclass(frozen=True)
class Term:
    text: str
    prefix: bool  # whether its last word may be the start of a longer one


def clean(text: str) -> str:
    """One line of printable text."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise RecallError(f"The query has {len(text):,} characters; the limit is {MAX_QUERY_CHARACTERS:,}.")
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def parse_terms(text: str) -> list[Term]:
    terms = (
        Term(quoted or bare, prefix=bool(_LONG_ENOUGH_TO_COMPLETE.search(bare)))
        for quoted, bare in _QUOTED_OR_BARE.findall(text)
    )
    return list(dict.fromkeys(term for term in terms if any(char.isalnum() for char in term.text)))
