"""Finds card numbers, API tokens and keys in a line of text, as OCR gives it: with slips and stray spaces."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, pairwise

from stdnum import luhn

from recall.privacy.own_output import COMMAND, GAP

type Place = tuple[int, int]  # start and end

REMOVED = "█████"

_WORD = r"[\w+/=.~-]"
_START = r"(?<![A-Za-z0-9])"
# OCR often reads an underscore as a space, or not at all.
_SURE_PREFIX = re.compile(
    rf"{_START}(?:(?:gh[pousr]|github[_ ]?pat|[sr]k[_ ]?(?:live|test)|whsec|shp(?:at|ss))"
    r"(?:[_ ]{1,2}|(?=[\dA-Z]))"
    rf"|glpat-|xox[abeprs]-|xapp-|sk-(?:ant|proj|or)-|AK[I1l]A|AGE-SECRET-KEY-)[A-Za-z0-9]{_WORD}{{9,}}"
)
_LIKELY_PREFIX = re.compile(
    rf"{_START}(?:(?:hf|npm|gsk|dop[_ ]v1)[_ ]{{1,2}}|(?:sk|xai|pypi)-"
    rf"|SG\.|ya29\.|A[Il1]za|ASIA|eyJ|xprv)({_WORD}{{16,}})"
)
_ASSIGNED = re.compile(
    r"(?:(?:api|access|private|secret|auth)[_ -]?key|secret|token|passw(?:or)?d)"
    r"\w{0,20}[\"'\]]{0,2} ?(?:=>|[:=]) ?"
    rf"[\"'“]?({_WORD}{{12,}}+)(?!\()|\b(?:bearer|authorization: ?\w+) ({_WORD}{{16,}})",
    re.IGNORECASE,
)
_BASE64 = re.compile(r"(?<![\w+/-])[A-Za-z0-9+/]{40,}={0,2}(?![\w+/-])")
_ADDRESS_BEFORE = re.compile(r"(?:\w\.|://)\S*$")
_RECOVERY_KEY = re.compile(r"RECALL ?- ?[0-9A-Z]{7}(?:[ -]+[0-9A-Z]{2,})*|(?:[A-Z0-9]{7} ?- ?){4,}\w+")
TOKEN_WORD = re.compile(f"{_WORD}+")
_MID_WORD = re.compile(r"(?<=[A-Za-z0-9])[A-Za-z0-9]")
_SHORTEST_VALUE = 4
_FILE_NAME = re.compile(r"[a-z_ /-]+\.[a-z]+")
_NEXT_WORD = re.compile(rf" ({_WORD}+)")
_WORTH_ALL_PATTERNS = re.compile(r"\S{16}|KEY")

_DIGITS = re.compile(rf"(?<!\d)(?<!\d\.)\d[\dOoIl]{{3,}}(?:(?:{GAP}{{1,2}}| ?- ?)[\dOoIl]+)*")
_AS_DIGITS = str.maketrans("OoIl", "0011")
_ISSUED = re.compile(
    r"4\d{15}(\d{3})?|(5[1-5]|2[2-7]|35|3[068]|6[045])\d{14}|3[47]\d{13}|3[068]\d{12}|62\d{14,17}"
)
_GROUP_ENDS = {4, 8, 12, 16}, {4, 10}
_LABELLED_OTHERWISE = re.compile(
    r"(?:[o0]rder|[il1]nvoice|tracking|\bref(?:erence)?\b|\bid)\W*(?:n\w*|id)?\W*$", re.IGNORECASE
)


@lru_cache(4096)  # most lines of a frame were on the last one too
def find_secrets(text: str) -> list[Place]:
    known = _known_formats() if _WORTH_ALL_PATTERNS.search(text) else []
    matches = (found for pattern in known for found in pattern.finditer(text))
    return [
        *_by_shape(text),
        *(_secret_part(one) for one in matches if not _MID_WORD.match(text, one.start())),
    ]


def redact_title(title: str) -> str:
    """For the recorder, which cannot spare the memory for all formats. The text stage applies those."""
    if command := COMMAND.search(title):
        return title[: command.end()]
    return without(title, _by_shape(title))


def without(text: str, places: Iterable[Place]) -> str:
    kept: list[str] = []
    at = 0
    for start, end in sorted(places):
        if start > at or not kept:
            kept += [text[at:start], REMOVED]
        at = max(at, end)
    return "".join(kept) + text[at:]


def looks_random(word: str) -> bool:
    """Keys switch among small letters, capitals and digits far more often than names do."""
    kinds = [(char.isdigit(), char.isupper()) for char in word if char.isalnum()]
    changes = sum(
        one != other and (one, other) != ((False, True), (False, False)) for one, other in pairwise(kinds)
    )
    return changes >= max(2, 0.2 * len(kinds))


def _by_shape(text: str) -> Iterator[Place]:
    yield from _cards(text)
    yield from (found.span() for found in _RECOVERY_KEY.finditer(text))
    tokens = [found.span() for found in _SURE_PREFIX.finditer(text) if not _FILE_NAME.fullmatch(found[0])]
    tokens += [found.span() for found in _LIKELY_PREFIX.finditer(text) if looks_random(found[1])]
    tokens += [
        found.span(found.lastindex or 0)
        for found in _ASSIGNED.finditer(text)
        if looks_random(found[found.lastindex or 0])
    ]
    tokens += [
        found.span()
        for found in _BASE64.finditer(text)
        if _is_base64(found[0]) and not _ADDRESS_BEFORE.search(text[: found.start()])
    ]
    for start, end in tokens:
        while (following := _NEXT_WORD.match(text, end)) and looks_random(following[1]):
            end = following.end()
        yield start, end


def _is_base64(word: str) -> bool:
    """A hash in hexadecimal has letters of one case only, but for a misread few."""
    rarer_case = min(sum(map(str.isupper, word)), sum(map(str.islower, word)))
    is_path = word.count("/") > 3 and not any(map(str.isdigit, word))
    return looks_random(word) and rarer_case >= len(word) / 8 and not is_path


def _cards(text: str) -> Iterator[Place]:
    for found in _DIGITS.finditer(text):
        groups = list(re.finditer(r"[^\W_]+", found[0]))
        digits = [group[0].translate(_AS_DIGITS) for group in groups]
        for first, last in ((first, first + more) for first in range(len(groups)) for more in range(5)):
            if last < len(groups) and _is_card(digits[first : last + 1]):
                start = found.start() + groups[first].start()
                beside = digits[first - 1 : first] + digits[last + 1 : last + 2]
                # In a longer row of such groups, some four would pass by chance.
                is_doubtful = (
                    4 in map(len, beside) if last > first else _LABELLED_OTHERWISE.search(text[:start])
                )
                if not is_doubtful:
                    yield start, found.start() + groups[last].end()


def _is_card(groups: list[str]) -> bool:
    number, ends = "".join(groups), set(accumulate(map(len, groups[:-1])))
    if len(groups) == 4 and len(number) == 17:  # the caret, read as a digit
        number = number[:-1]
    return (
        any(ends <= usual for usual in _GROUP_ENDS)
        and bool(_ISSUED.fullmatch(number))
        and luhn.is_valid(number)
    )


def _secret_part(found: re.Match[str]) -> Place:
    """A pattern may match a name along with its value, or only the beginning of a token."""
    if (
        (value := found.lastindex)
        and found.start(value) > found.start()
        and len(found[value]) >= _SHORTEST_VALUE
    ):
        return found.span(value)
    rest = TOKEN_WORD.match(found.string, found.end())
    return found.start(), (rest or found).end()


@cache
def _known_formats() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    # The first finds addresses, and the others' patterns fit ordinary names and hashes.
    too_eager = {"IPPublicDetector", "ArtifactoryDetector", "JwtTokenDetector"}
    detectors: Iterable[type] = get_mapping_from_secret_type_to_class().values()
    return [
        pattern
        for one in detectors
        if one.__name__ not in too_eager
        for pattern in getattr(one, "denylist", ())
    ]
