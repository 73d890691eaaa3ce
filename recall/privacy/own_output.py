"""Recognises Recall's own commands and answers on a recorded screen, where they are no new sighting.

At a terminal the command prints a mark before and after its answer. Through a pipe, a hit's form tells.
"""

import re
from collections.abc import Iterator, Sequence

from recall.privacy.rows import Row
from recall.scene import Line

OPENING, CLOSING, GUTTER = "[recall: unrecorded from here]", "[recall: unrecorded to here]", "recall> "
COMMAND = re.compile(r"(?<![A-Za-z])reca[l1I]{2} ?(?:search|forget|config ?set ?privacy)(?!ing|es)")

_MARK = re.compile(r"unrecorded ?(from|to) ?here", re.IGNORECASE)
_WHEN = r"[A-Z][a-z]{2} ?[\dO]{2} ?[A-Z][a-z]{2} *(?:\d{4} *)?[\dO]{2}: ?[\dO]{2}"
_HEADING = re.compile(rf"^\d+ *{_WHEN}")
_SNIPPET = re.compile(r"\"snippet\" ?: ?\"")
_ALWAYS_OURS = re.compile(rf"^reca[l1I]{{2}} ?>|{_SNIPPET.pattern}")
_PART_OF_ANSWER = re.compile(rf"{_WHEN}|\"\w+\" ?:|^[\d\W]+$|^reca[l1I]{{2}} ?>")
_REACH = 8  # rows beyond the last that has an answer's form; further on may be another pane


def own_lines(rows: Sequence[Row]) -> Iterator[Line]:
    """Of one window."""
    marks = {at: found[1].lower() for at, row in enumerate(rows) if (found := _MARK.search(row.text))}
    ours = set(marks)
    for at, kind in marks.items():
        ours |= _answer_beside(rows, marks, at, step=1 if kind == "from" else -1)
        if kind == "from" and at and at - 1 not in marks:  # the command, under whatever alias
            ours |= {at - 1, at - 2} if at > 1 and rows[at - 2].is_full else {at - 1}
    heading: Row | None = None
    for at, row in enumerate(rows):
        follows_ours = at - 1 in ours and at - 1 not in marks and rows[at - 1].is_just_above(row)
        is_indented = heading and row.box.left > heading.box.left + row.box.height / 2
        if _HEADING.search(row.text):
            heading = row
        elif not (
            any(COMMAND.search(line.text) for line in row.lines)
            or _ALWAYS_OURS.search(row.text)
            or (follows_ours and (rows[at - 1].is_full or is_indented or row.text.startswith("Searched for")))
        ):
            heading = None
            continue
        ours.add(at)
        if _SNIPPET.search(row.text):  # the app and title come just before it
            ours.update(one for one in range(max(0, at - 3), at) if _PART_OF_ANSWER.search(rows[one].text))
    return (line for at in ours for line in rows[at].lines)


def _answer_beside(rows: Sequence[Row], marks: dict[int, str], mark: int, step: int) -> set[int]:
    onward = range(mark + step, len(rows) if step > 0 else -1, step)
    next_mark = next((at for at in onward if at in marks), None)
    if next_mark is not None and marks[next_mark] != marks[mark]:
        return set(range(mark, next_mark, step))
    found, anchor = set(), mark
    for at in onward:
        if at == next_mark or abs(at - anchor) > _REACH:
            break
        found.add(at)
        anchor = at if _PART_OF_ANSWER.search(rows[at].text) else anchor
    return found
