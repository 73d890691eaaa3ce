"""Cuts text into the words that are indexed and searched for. Changing this changes the store's format."""

import re
import unicodedata
from collections.abc import Iterator

# Scripts that are written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han. Each character is a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
    "\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_ACCENTS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f"  # Latin and Greek accents; Hebrew and Arabic vowels
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # whose vowel signs are not letters to Python
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_ACCENTS}{_INDIC}])+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_ACCENT = re.compile(f"[{_ACCENTS}]")
# Each replaces one character, so that a text's skeleton holds the skeleton of any part of it.
LOOKALIKES = (("0", "o"), ("1", "l"), ("i", "l"), ("5", "s"), ("8", "b"), ("m", "rn"), ("w", "vv"))
_STROKED = str.maketrans("øłđħı", "oldhi")


def fold(text: str) -> str:
    """Without case or accents."""
    return without_accents(unicodedata.normalize("NFKC", text).casefold())


def without_accents(text: str) -> str:
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def tokens(text: str) -> list[str]:
    """Folded. Punctuation only parts them."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(fold(text.replace("™", " ")))  # which would fold to letters


def skeleton(text: str) -> str:
    """Only letters and digits, with those that OCR confuses made the same."""
    bare = "".join(tokens(text))
    for lookalike, usual in LOOKALIKES:
        bare = bare.replace(lookalike, usual)
    return bare


def is_in_other_script(text: str) -> bool:
    """Than Latin, mainly. Latin letters count half, since names and addresses in any language have them."""
    if text.isascii():
        return False
    letters = [char for char in unicodedata.normalize("NFKC", text) if char.isalpha()]
    latin = sum(unicodedata.name(char, "").startswith("LATIN") for char in letters)
    return len(letters) - latin > latin / 2


def placed_tokens(text: str) -> Iterator[tuple[str, int, int]]:
    """Each with its start and end in the text."""
    for word in _WORD.finditer(text):
        for token in tokens(word[0]):
            yield token, *word.span()
