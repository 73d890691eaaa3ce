"""Finds the secrets on one screen, where they wrap, stack and lie in several fields, and their fragments."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from recall.privacy.rows import Row
from recall.privacy.secrets import REMOVED, TOKEN_WORD, Place, find_secrets, looks_random
from recall.scene import Box, Line
from recall.tokens import skeleton

_KEY_HEADING = re.compile(r"BEGIN.{0,20}PRIVATE ?KEY|Private-Lines", re.IGNORECASE)
_KEY_BODY = re.compile(r"[A-Za-z0-9+/=]{2,}+(?: [A-Za-z0-9+/=]++){0,4}\W?")
_PIECE = re.compile(r"\d[\d -]*\d(?!\w)\S?|[^\s=:\"']+")
_PLAIN_WORD = re.compile(r"[A-Za-z]{,7}\W*|[A-Z]?[a-z]+\W*")  # as a token's public prefix may be
_START_OF_CARD = re.compile(r"[2-6]\d{3}(?:[ -]?\d{1,6})+\W?")
_HASH = re.compile("[0-9a-f]+")
_SHORTEST_START, _SHORTEST_MIDDLE = 4, 8
_SAME_PLACE_PIXELS = 4


def find_on_screen(rows: Sequence[Row]) -> dict[Line, list[Place]]:
    """Of one window."""
    found: dict[Line, list[Place]] = defaultdict(list)
    for at, row in enumerate(rows):
        for line in row.lines:
            found[line] += find_secrets(line.text)
        if len(row.lines) > 1 and sum(map(_is_table_row, rows[max(0, at - 1) : at + 2])) < 2:
            _find_across(row.lines, " ", found)
    for upper, lower in pairwise(rows):
        if upper.is_just_above(lower):
            _follow_down(upper, lower, found)
    return {line: places for line, places in found.items() if places}


def _is_table_row(row: Row) -> bool:
    return sum(len(line.text) == 4 and line.text.isdigit() for line in row.lines) >= 3


def _find_across(lines: Sequence[Line], joint: str, found: dict[Line, list[Place]]) -> None:
    starts = accumulate((len(line.text) + len(joint) for line in lines), initial=0)
    places = find_secrets(joint.join(line.text for line in lines))
    for line, offset in zip(lines, starts, strict=False):
        clipped = ((max(start - offset, 0), min(end - offset, len(line.text))) for start, end in places)
        found[line] += [(start, end) for start, end in clipped if start < end]


def _follow_down(upper: Row, lower: Row, found: dict[Line, list[Place]]) -> None:
    """A token that wraps, and the rest of a key."""
    if upper.is_full:
        _find_across([upper.lines[-1], lower.lines[0]], "", found)
    for above in upper.lines:
        is_heading = _KEY_HEADING.search(above.text)
        ends_in_secret = any(end >= len(above.text) - 1 for _, end in found[above])
        is_body = ends_in_secret and len(above.text) >= 40 and _KEY_BODY.fullmatch(above.text)
        for below in lower.lines if is_heading or ends_in_secret else ():
            first = TOKEN_WORD.match(below.text)
            if (is_heading or is_body) and _KEY_BODY.fullmatch(below.text):
                found[below].append((0, len(below.text)))
            elif first and ends_in_secret and upper.is_full and looks_random(first[0]):
                found[below].append(first.span())


class Fragments:
    """Parts of known secrets, such as are seen while one is typed, deleted, covered or misread."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = [skeleton(secret) for secret in secrets if not _KEY_HEADING.search(secret)]
        parts = (part for secret in secrets for part in _parts(re.sub(r"[\W_]", "", secret)))
        telling = (part for part in parts if part.isdigit() or looks_random(part))
        self._middles = {one for part in telling for one in _parts(skeleton(part))}

    def find_in(self, text: str) -> Iterator[Place]:
        for piece in _PIECE.finditer(text) if self._secrets else ():
            bare = skeleton(piece[0])
            starts = tuple(one for one in (bare, bare[:-1]) if len(one) >= _SHORTEST_START)  # less a caret
            is_start = piece.end() >= len(text) - 2 and any(one.startswith(starts) for one in self._secrets)
            if (is_start and not _PLAIN_WORD.fullmatch(piece[0])) or not self._middles.isdisjoint(
                _parts(bare)
            ):
                yield piece.span()


def where_one_was(line: Line, earlier: Sequence[Line]) -> Iterator[Place]:
    """What is left of a secret that the previous frame had in this place, whatever that was."""
    for other in earlier:
        head = other.text.partition(REMOVED)[0].rstrip()
        if line.box and other.box and _same_corner(line.box, other.box) and line.text.startswith(head):
            rest = line.text[len(head) :].strip()
            is_token = (
                TOKEN_WORD.fullmatch(rest.rstrip("|")) and looks_random(rest) and not _HASH.fullmatch(rest)
            )
            if is_token or _START_OF_CARD.fullmatch(rest):
                yield line.text.rindex(rest), len(line.text)


def _same_corner(one: Box, other: Box) -> bool:
    return max(abs(one.left - other.left), abs(one.top - other.top)) <= _SAME_PLACE_PIXELS


def _parts(text: str) -> Iterator[str]:
    return (text[at : at + _SHORTEST_MIDDLE] for at in range(len(text) - _SHORTEST_MIDDLE + 1))
