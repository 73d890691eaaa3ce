"""Recognises Recall's own commands and answers on a recorded screen, where they are no new sighting.

At a terminal the command prints a mark before and after its answer. Through a pipe, a hit's form tells.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from recall.privacy.rows import Row
from recall.scene import Line
from recall.tokens import without_accents

# Two long words tell each mark from the other, since OCR may lose any one.
OPENING, CLOSING = "[recall: unrecorded, starting below]", "[recall: unrecorded, ending above]"
GUTTER = "recall> "
COMMAND = re.compile(r"(?<![A-Za-z])recall (?:search|forget|config set privacy)(?!ing|es)")
GAP = r"[ ~¯'\"`_]"  # a space, or a speck of another row that OCR saw in its place


def _as_read(pattern: str) -> re.Pattern[str]:
    """However OCR reads its spaces, and the strokes of "recall"."""
    return re.compile(pattern.replace("recall", "reca[l1IiT|]{1,2}").replace(" ", f"{GAP}*+"))


def _all_but_one_word(mark: str) -> re.Pattern[str]:
    forms = combinations(words := re.findall(r"\w+", mark), len(words) - 1)
    return _as_read("(?i)" + "|".join(".{,16}".join(form) for form in forms))


_COMMAND = _as_read(COMMAND.pattern)
_MARKS = {mark: _all_but_one_word(mark) for mark in (OPENING, CLOSING)}
_WHEN = r"[A-Z][a-z]{2} [\dO]{2} [A-Z][a-z]{2} (?:\d{4} )?[\dO]{2}: [\dO]{2}"
_HEADING = _as_read(rf"^\d+ {_WHEN}")
_SNIPPET = re.compile(rf'"snippet"{GAP}?:{GAP}{{,2}}"')
_GUTTER = _as_read("^recall >")
_PART_OF_ANSWER = _as_read(rf'{_WHEN}|"\w+"\W?:|^[\d\W]+$|^recall >')
_REACH = 8  # rows beyond the last that has an answer's form; further on may be another pane


def own_lines(rows: Sequence[Row]) -> Iterator[Line]:
    """Of one window."""
    texts = [without_accents(row.text) for row in rows]  # which are specks too
    marks = {at: mark for at, text in enumerate(texts) for mark in _MARKS if _MARKS[mark].search(text)}
    ours = set(marks)
    for at, kind in marks.items():
        ours |= _answer_beside(texts, marks, at, step=1 if kind == OPENING else -1)
        if kind == OPENING and at and at - 1 not in marks:  # the command, under whatever alias
            ours |= {at - 1, at - 2} if at > 1 and rows[at - 2].is_full else {at - 1}
    heading: Row | None = None
    for at, (row, text) in enumerate(zip(rows, texts, strict=True)):
        follows_ours = at - 1 in ours and at - 1 not in marks and rows[at - 1].is_just_above(row)
        is_indented = heading and row.box.left > heading.box.left + row.box.height / 2
        if _HEADING.search(text):
            heading = row
        elif not (
            any(pattern.search(text) for pattern in (_COMMAND, _GUTTER, _SNIPPET))
            or (follows_ours and (rows[at - 1].is_full or is_indented or text.startswith("Searched for")))
        ):
            heading = None
            continue
        ours.add(at)
        if _SNIPPET.search(text):  # the app and title come just before it
            ours.update(one for one in range(max(0, at - 3), at) if _PART_OF_ANSWER.search(texts[one]))
    return (line for at in ours for line in rows[at].lines)


def _answer_beside(texts: Sequence[str], marks: dict[int, str], mark: int, step: int) -> set[int]:
    onward = range(mark + step, len(texts) if step > 0 else -1, step)
    next_mark = next((at for at in onward if at in marks), None)
    if next_mark is not None and marks[next_mark] != marks[mark]:
        return set(range(mark, next_mark, step))
    found, anchor = set(), mark
    for at in onward:
        if at == next_mark or abs(at - anchor) > _REACH:
            break
        found.add(at)
        anchor = at if _PART_OF_ANSWER.search(texts[at]) else anchor
    return found
