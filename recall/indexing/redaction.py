"""Takes secrets and Recall's own output out of a frame as it is read, and out of its neighbours."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from recall.filters import Filter
from recall.privacy.censor import Fragments, find_on_screen, where_one_was
from recall.privacy.own_output import own_lines
from recall.privacy.rows import rows_by_window
from recall.privacy.secrets import REMOVED, Place, find_secrets, without
from recall.scene import Box, Caption, Line, Window
from recall.store import Store
from recall.store.frames import Frame
from recall.tokens import skeleton

NEIGHBOURHOOD_MS = 600_000  # around a secret's sighting, in which its fragments are removed too
_MARGIN = 3  # pixels
_SHORTEST_KNOWN_PART, _SHORTEST_WRAPPED_ROW = 4, 40  # characters
_STACKED_FIELD = re.compile(r"(?<=^\d{4})\n(?=\d{4}$)", re.MULTILINE)


@dataclass
class Redaction:
    lines: list[Line] = field(default_factory=list)  # as they are to be stored
    boxes: list[Box] = field(default_factory=list)  # to paint out
    captions: dict[Caption, Caption] = field(default_factory=dict)
    new_secrets: list[str] = field(default_factory=list)


class Redactor:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen_ms: LRUCache[str, int] = LRUCache(256)  # by secret
        self._own_rows: LRUCache[tuple[Box, str], None] = LRUCache(256)

    def plan(self, frame: Frame, lines: Sequence[Line], windows: Sequence[Window], whole: Box) -> Redaction:
        result, own, found = Redaction(), set[Line](), dict[Line, list[Place]]()
        for rows in rows_by_window(lines, [*(window.box for window in windows), whole]):
            own.update(own_lines(rows))
            found |= find_on_screen(rows)
        own.update(filter(self._is_own_but_covered, lines))
        self._own_rows.update({(line.box, skeleton(line.text)): None for line in own if line.box})
        found |= {line: find_secrets(line.text) for line in lines if not line.box}

        for secret in {line.text[start:end] for line, places in found.items() for start, end in places}:
            if not self._is_near(self._seen_ms.get(secret), frame):
                result.new_secrets.append(secret)
            self._seen_ms[secret] = frame.start_ms
        fragments = Fragments([one for one, ms in self._seen_ms.items() if self._is_near(ms, frame)])
        earlier = (
            self._store.words.holding(frame.run_id, frame.previous_id, REMOVED) if frame.previous_id else []
        )

        for line in lines:
            places = [*found.get(line, ()), *fragments.find_in(line.text), *where_one_was(line, earlier)]
            if line.box and (places or line in own):
                result.boxes.append(line.box.grown(_MARGIN))
            elif places and line.caption:
                result.captions[line.caption] = line.caption._replace(title=without(line.text, places))
            if line not in own:
                result.lines.append(replace(line, text=without(line.text, places)) if places else line)
        result.lines = [
            replace(line, caption=result.captions[line.caption]) if line.caption in result.captions else line
            for line in result.lines
        ]
        return result

    def clean(self, frame: Frame, text: str) -> list[str]:
        """For text that came without places. It is laid out as in a terminal; no picture is painted."""
        rows = _STACKED_FIELD.sub(" ", text).splitlines()
        lines = [Line(row, Box(0, 20 * at, 10 * len(row), 18)) for at, row in enumerate(rows) if row.strip()]
        redaction = self.plan(frame, lines, [], Box(0, 0, 10 * _SHORTEST_WRAPPED_ROW, 20 * len(rows)))
        remove_fragments(self._store, redaction.new_secrets, frame.start_ms, frame.start_ms)
        return [line.text for line in redaction.lines]

    def apply(self, frame: Frame, redaction: Redaction) -> None:
        """Within the transaction that stores the frame's lines."""
        for old, new in redaction.captions.items():
            self._store.painter.retitle(frame.run_id, old, new.title)
        self._store.painter.paint(frame.run_id, {frame.id: redaction.boxes})
        remove_fragments(self._store, redaction.new_secrets, frame.start_ms, frame.start_ms)

    def _is_near(self, seen_ms: int | None, frame: Frame) -> bool:
        return seen_ms is not None and abs(seen_ms - frame.start_ms) <= NEIGHBOURHOOD_MS

    def _is_own_but_covered(self, line: Line) -> bool:
        """Another window may hide the marks, and leave the rest of the answer where it was."""
        bare = skeleton(line.text)
        if not (here := line.box) or len(bare) < _SHORTEST_KNOWN_PART:
            return False
        return any(
            box.holds_centre_of(here)
            and bare in text
            and min(abs(box.left - here.left), abs(box.right - here.right)) <= _MARGIN
            for box, text in self._own_rows
        )


def remove_fragments(store: Store, secrets: Iterable[str], since_ms: int, until_ms: int) -> None:
    """From the frames that were read already, in and around that time."""
    if not (secrets := list(secrets)):
        return
    fragments = Fragments(secrets)
    for run_id in store.frames.runs(
        Filter(since_ms - NEIGHBOURHOOD_MS, until_ms + NEIGHBOURHOOD_MS)
    ).tolist():
        with store.transaction():
            for line in store.words.of_run(run_id):
                if places := list(fragments.find_in(line.text)):
                    store.painter.rewrite(run_id, line, without(line.text, places), _MARGIN)
