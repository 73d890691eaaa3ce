"""Chooses frames for forgetting or exporting: every one that fits, with no ranking, guess or limit."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain

from recall.errors import RecallError
from recall.filters import Filter
from recall.privacy import exclusions
from recall.scene import Caption
from recall.search.messages import Hit
from recall.search.wraps import wrapped
from recall.store import Store
from recall.store.frames import Frame
from recall.store.lexicon import any_of
from recall.store.words import StoredLine
from recall.tokens import fold, skeleton, tokens

_SHORTEST_PART, _SHORTEST_PART_OF_NUMBER = 7, 5  # characters; a shorter word must stand by itself
_SHORTEST_HALF_TYPED, _FRAMES_TO_TYPE = 3, 30
_WORDS_AT_ONCE = 200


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
                frames = store.frames.of_run(run_id, within)
                if by_window:
                    frames = [frame for frame in frames if frame.id in by_window[run_id]]
                selection.add(_showing(store, frames, by_text[run_id]) if by_text else frames)
    return selection


def frames_of_hits(store: Store, hits: Sequence[Hit]) -> list[int]:
    """All that their stretches span, other sightings included."""
    ids: set[int] = set()
    for stretch in (one for hit in hits for one in (hit, *hit.also)):
        best, within = store.frames.get(stretch.id), Filter().during(stretch.start, stretch.end)
        ids.add(best.id)
        for run_id in store.frames.runs(within).tolist() if best.monitor else [best.run_id]:
            frames = store.frames.of_run(run_id, within)
            inside = (one for one in frames if stretch.start <= one.start and one.end <= stretch.end)
            ids.update(one.id for one in inside if one.monitor == best.monitor)
    return sorted(ids)


def _lines_by_run(store: Store, text: str) -> dict[int, dict[str, list[StoredLine]]]:
    """Then by word, in the runs that have all of them."""
    if not (words := {word for word in text.split() if tokens(word)}):
        raise RecallError("The text to match has no letters or digits.")
    found: dict[int, dict[str, list[StoredLine]]] = defaultdict(lambda: defaultdict(list))
    for word in words:
        for line in chain(_lines_holding(store, word), _wrapped_lines(store, word)):
            found[line.run_id][word].append(line)
    return {run_id: lines for run_id, lines in found.items() if len(lines) == len(words)}


def _lines_holding(store: Store, word: str) -> Iterator[StoredLine]:
    """As it is or misread; and if it is too long to be there by chance, within a longer word."""
    longest = max(tokens(word), key=len)
    bare = skeleton(longest)

    def is_sighting(other: str) -> bool:
        if longest.isdigit() and 2 * sum(map(str.isdigit, other)) < len(longest):
            return False
        is_long = len(longest) >= (_SHORTEST_PART_OF_NUMBER if longest.isdigit() else _SHORTEST_PART)
        return is_long or skeleton(other) == bare

    words = [*filter(is_sighting, store.lexicon.with_skeleton_holding(bare)), "".join(tokens(word))]
    for start in range(0, len(words), _WORDS_AT_ONCE):
        ids = store.lexicon.find(any_of([one] for one in words[start : start + _WORDS_AT_ONCE]))
        yield from (
            line for line in store.words.get_many(ids.tolist()) if skeleton(word) in skeleton(line.text)
        )


def _wrapped_lines(store: Store, word: str) -> Iterator[StoredLine]:
    """Joined into one. Its punctuation must be there too, or any two lines could make a telephone number."""
    parts = tokens(word)
    broken = [
        [*parts[:at], part[:cut], part[cut:], *parts[at + 1 :]]
        for at, part in enumerate(parts)
        for cut in range(1, len(part))
    ]
    for phrase in (parts, *broken):
        # A long word may be cut anywhere, as at a terminal's edge, but a short one needs a hyphen to show it.
        breaks = ("-\n", "\n") if phrase is parts or len(word) >= _SHORTEST_PART else ("-\n",)
        for lines in wrapped(store, phrase, lambda expression: store.lexicon.find(expression).tolist()):
            text = "\n".join(line.text for line in lines)
            if any(fold(word) in fold(text.replace(mark, "")) for mark in breaks):
                yield lines[0]._replace(text=text)


def _showing(store: Store, frames: list[Frame], by_word: dict[str, list[StoredLine]]) -> list[Frame]:
    """Along with those in which such a line was half typed or half deleted."""
    all_ids = [frame.id for frame in frames]

    def of(line: StoredLine, beyond: int = 0) -> list[int]:
        return all_ids[
            bisect_left(all_ids, line.first_frame - beyond) : bisect_right(all_ids, line.last_frame + beyond)
        ]

    if not (
        ids := set.intersection(*({one for line in lines for one in of(line)} for lines in by_word.values()))
    ):
        return []
    starts = set()
    for word, lines in by_word.items():
        for line in (line for line in lines if not ids.isdisjoint(of(line))):
            whole = skeleton(line.text)
            lengths = range(whole.index(skeleton(word)) + _SHORTEST_HALF_TYPED, len(whole))
            starts |= {(line.caption, whole[:length]) for length in lengths[: len(skeleton(word))]}
    half_typed = [
        one
        for line in store.words.of_run(frames[0].run_id)
        if any((line.caption, skeleton(line.text)[:end]) in starts for end in (None, -1))  # less a caret
        and ids.isdisjoint(of(line))
        and not ids.isdisjoint(of(line, _FRAMES_TO_TYPE))
        and len(of(line)) <= _FRAMES_TO_TYPE
        for one in of(line)
    ]
    ids.update(half_typed)
    return [frame for frame in frames if frame.id in ids]
