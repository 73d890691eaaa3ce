"""Chooses frames for forgetting or exporting: every one that fits, with no ranking, guess or limit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from recall.errors import RecallError
from recall.filters import Filter
from recall.privacy import exclusions
from recall.scene import Caption
from recall.store import Store
from recall.store.frames import Frame
from recall.store.lexicon import any_of
from recall.store.words import StoredLine
from recall.tokens import skeleton, tokens

_SHORTEST_PART = 4  # characters; a shorter word must stand by itself
_SHORTEST_HALF_TYPED, _FRAMES_TO_TYPE = 3, 30
_WORDS_AT_ONCE = 200
_ALL_LINES = 0, 2**62


@dataclass
class Selection:
    ids: list[int] = field(default_factory=list)
    start: datetime | None = None
    end: datetime | None = None
    apps: Counter[str] = field(default_factory=Counter)  # frames, by their main window

    def add(self, frames: Sequence[Frame]) -> None:
        """Of one run, in order."""
        self.ids += (frame.id for frame in frames)
        self.apps.update(frame.caption.app for frame in frames if frame.caption)
        if frames:
            self.start = min(frames[0].start, self.start or frames[0].start)
            self.end = max(frames[-1].end, self.end or frames[-1].end)


def select(store: Store, within: Filter, text: str = "") -> Selection:
    """Frames of the period that show such a window anywhere, and every word of the text, on any lines."""

    def fits(caption: Caption) -> bool:
        rules = [(caption.app, within.apps), (caption.title, within.titles)]
        return all(exclusions.matches([name], [part]) for name, parts in rules for part in parts)

    selection = Selection()
    with store.snapshot():
        by_window = store.frames.showing(fits) if within.names_windows else None
        by_text = _lines_by_run(store, text) if text else None
        for run_id in store.frames.runs(within.times_only).tolist():
            if all(chosen is None or run_id in chosen for chosen in (by_window, by_text)):
                frames = store.frames.between(run_id, 0, 2**62, within)
                if by_window:
                    frames = [frame for frame in frames if frame.id in by_window[run_id]]
                selection.add(_showing(store, frames, by_text[run_id]) if by_text else frames)
    return selection


def _lines_by_run(store: Store, text: str) -> dict[int, dict[str, list[StoredLine]]]:
    """Then by word, in the runs that have all of them."""
    if not (words := {word for word in text.split() if tokens(word)}):
        raise RecallError("The text to match has no letters or digits.")
    found: dict[int, dict[str, list[StoredLine]]] = defaultdict(lambda: defaultdict(list))
    for word in words:
        for line in _lines_holding(store, word):
            found[line.run_id][word].append(line)
    return {run_id: lines for run_id, lines in found.items() if len(lines) == len(words)}


def _lines_holding(store: Store, word: str) -> Iterator[StoredLine]:
    """As it is, misread, or within a longer word."""
    longest = max(map(skeleton, tokens(word)), key=len)
    if len(longest) < _SHORTEST_PART:
        phrases = [tokens(word), ["".join(tokens(word))]]
    else:
        phrases = [[one] for one in store.lexicon.with_skeleton_holding(longest)]
    for start in range(0, len(phrases), _WORDS_AT_ONCE):
        ids = store.lexicon.find(any_of(phrases[start : start + _WORDS_AT_ONCE]), _ALL_LINES)
        yield from (
            line for line in store.words.get_many(ids.tolist()) if skeleton(word) in skeleton(line.text)
        )


def _showing(store: Store, frames: list[Frame], by_word: dict[str, list[StoredLine]]) -> list[Frame]:
    def of(lines: Sequence[StoredLine]) -> set[int]:
        return {
            frame.id for line in lines for frame in frames if line.first_frame <= frame.id <= line.last_frame
        }

    if not (ids := set.intersection(*map(of, by_word.values()))):
        return []
    shown = [(word, line) for word, lines in by_word.items() for line in lines if ids & of([line])]
    for other in store.words.of_run(frames[0].run_id):
        if any(_is_half_typed(other, line, word) for word, line in shown):
            ids |= of([other])
    return [frame for frame in frames if frame.id in ids]


def _is_half_typed(other: StoredLine, line: StoredLine, word: str) -> bool:
    gap = max(line.first_frame - other.last_frame, other.first_frame - line.last_frame)
    if not 0 < gap <= _FRAMES_TO_TYPE or other.caption != line.caption:
        return False
    whole, part = skeleton(line.text), skeleton(other.text)
    shortest = whole.index(skeleton(word)) + _SHORTEST_HALF_TYPED
    return any(len(one) >= shortest and whole.startswith(one) for one in (part, part[:-1]))  # less a caret
