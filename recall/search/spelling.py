"""The stored words that a typed one may stand for: longer ones, misread ones, and ones it is a slip of."""

import math
import re
from collections.abc import Iterator
from itertools import combinations, islice, product
from string import ascii_lowercase

from rapidfuzz import process
from rapidfuzz.distance import OSA

from recall.store.lexicon import Counts, Lexicon
from recall.tokens import LOOKALIKES, skeleton

EXACT, MISREAD, START, SLIP, PART = 1.0, 0.85, 0.7, 0.7, 0.55
PLENTY = 500  # lines; with so many that hold the word itself, nobody will get to its variants

_MOST_OF_A_KIND, _MOST_IF_THOROUGH = 8, 300
_MOST_MISREADINGS = 256
_SHORTEST_START, _SHORTEST_PART, _SHORTEST_SLIP, _SHORTEST_DOUBLE_SLIP = 3, 4, 4, 8
_LONGEST = 64
_RARE_BESIDE = 20  # a word that is this much rarer than its neighbour is itself likely a slip
_PIECES = sorted({piece for pair in LOOKALIKES for piece in pair})
_LOOKALIKES_OF = {piece: [one for one in _PIECES if skeleton(one) == skeleton(piece)] for piece in _PIECES}


def variants(word: str, lexicon: Lexicon, thorough: bool) -> dict[str, tuple[float, int]]:
    """Each with how well it stands for the word, and the number of lines that hold it."""
    most, plenty = (_MOST_IF_THOROUGH, math.inf) if thorough else (_MOST_OF_A_KIND, PLENTY)
    own = lexicon.among([word]).get(word, 0)
    found = {word: (EXACT, own)} if own else {}

    def add(quality: float, counts: Counts) -> None:
        new = sorted(counts.keys() - found.keys(), key=lambda one: (-counts[one], len(one), one))
        found.update({one: (quality, counts[one]) for one in new[:most]})

    if own >= plenty or not _SHORTEST_START <= len(word) <= _LONGEST:
        return found
    add(MISREAD, lexicon.among(list(_misreadings(word))))
    add(START, lexicon.starting(word, range(len(word), _LONGEST + 1)))
    if word.isalpha() and len(word) >= _SHORTEST_SLIP:
        near = lexicon.among(set(_slips(word)))
        add(SLIP, {one: count for one, count in near.items() if count > _RARE_BESIDE * own})
    if len(word) >= _SHORTEST_PART and sum(count for _, count in found.values()) < plenty:
        add(PART, lexicon.holding(word))
    if not found and word.isalpha() and len(word) >= _SHORTEST_DOUBLE_SLIP:
        alike = lexicon.starting(word[:2], range(len(word) - 2, len(word) + 3))
        alike |= lexicon.starting(word[:4], range(len(word) - 2, len(word) + 3))
        matches = process.extract(word, list(alike), scorer=OSA.distance, score_cutoff=2, limit=None)
        add(PART, {one: alike[one] for one, *_ in matches})
    return found


def _misreadings(word: str) -> Iterator[str]:
    """Those that differ least come first."""
    pieces = re.findall("rn|vv|.", word)
    choices = [
        [(at, other) for other in _LOOKALIKES_OF.get(piece, ()) if other != piece]
        for at, piece in enumerate(pieces)
    ]
    subsets = (subset for size in range(1, 5) for subset in combinations(filter(None, choices), size))
    for changes in islice((one for subset in subsets for one in product(*subset)), _MOST_MISREADINGS):
        replaced = dict(changes)
        yield "".join(replaced.get(at, piece) for at, piece in enumerate(pieces))


def _slips(word: str) -> Iterator[str]:
    """One letter dropped, added, changed, or swapped with the next."""
    letters = set(word) | set(ascii_lowercase if word.isascii() else _alphabet_around(word))
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        yield from (head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:])
        # With a letter changed, a short word is nearly always another word.
        rests = (tail, tail[1:]) if len(word) > _SHORTEST_SLIP else (tail,)
        yield from (head + letter + rest for letter in letters for rest in rests)


def _alphabet_around(word: str) -> Iterator[str]:
    block = ord(max(word)) // 128 * 128
    return (
        chr(code) for code in range(block, block + 128) if chr(code).isalpha() and not chr(code).isupper()
    )
