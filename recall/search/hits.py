"""Turns ranked spans into hits: each with its snippet, its boxes, and the other times it was seen."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from itertools import accumulate

from recall.search.fusion import Candidate
from recall.search.messages import Hit, Stretch
from recall.search.spans import Grade, Sighting, Span
from recall.store import Store
from recall.store.frames import Frame
from recall.tokens import placed_tokens

SNIPPET_CHARACTERS, SNIPPET_LINES = 200, 3
MOST_OTHER_SIGHTINGS = 50

_SAME_SCREEN_SHARE = 0.6  # of the lines of two pictures that name no window
_MOST_COMPARED = 10
_CONTEXT_CHARACTERS = 40


def to_hits(
    store: Store, candidates: Sequence[Candidate], words: Collection[str], limit: int, grouped: bool
) -> list[Hit]:
    @cache
    def texts_on(frame: Frame) -> set[str]:
        return {line.text for line in store.words.on_frame(frame)}

    def is_same_screen(one: Sighting, other: Sighting) -> bool:
        """For pictures that name no window."""
        ours, theirs = texts_on(one.frame), texts_on(other.frame)
        return len(ours & theirs) >= _SAME_SCREEN_SHARE * len(ours | theirs)

    groups: list[list[Candidate]] = []
    by_key: dict[object, list[list[Candidate]]] = defaultdict(list)
    for candidate in candidates:
        best = candidate.span.best
        same_line, same_app, same_visit = _keys(best)
        keys = [
            same_line if not best.lines or best.lines[0].is_fresh else same_app,
            best.grade == Grade.GUESS and same_visit,
        ]
        alike = (group for key in keys if key and grouped for group in by_key[key][-_MOST_COMPARED:])
        if group := next(
            (one for one in alike if best.caption or is_same_screen(one[0].span.best, best)), None
        ):
            group.append(candidate)
        elif len(groups) < limit:
            groups.append(group := [candidate])
            for key in _keys(best):
                by_key[key].append(group)
    return [_hit(store, first, others[:MOST_OTHER_SIGHTINGS], words) for first, *others in groups]


def _keys(sighting: Sighting) -> tuple[object, object, object]:
    """What sightings of one thing share: a line in a window, a line in an app, or a visit to a window."""
    text, caption = sighting.lines and sighting.lines[0].text, sighting.caption
    return (
        text and ("line", text, caption),
        text and ("app", text, caption and caption.app),
        caption and ("visit", caption, sighting.frame.run_id),
    )


def _hit(store: Store, candidate: Candidate, others: list[Candidate], words: Collection[str]) -> Hit:
    best = candidate.span.best
    app, title = best.caption or (None, None)
    snippet = _snippet(best, words, SNIPPET_LINES if "words" in candidate.routes else len(best.lines))
    boxes = store.words.boxes([line.id for line in best.lines], best.frame.id)
    return Hit(
        **vars(_stretch(candidate.span)),
        app=app,
        title=title,
        monitor=best.frame.monitor,
        snippet=snippet,
        source=best.frame.source,
        offset=best.frame.offset,
        routes=list(dict.fromkeys("looks" if route == "like" else route for route in candidate.routes)),
        highlights=matches_in(snippet, words),
        boxes=[boxes[line.id] for line in best.lines if line.id in boxes],
        also=sorted((_stretch(other.span) for other in others), key=lambda one: one.start, reverse=True),
    )


def _stretch(span: Span) -> Stretch:
    return Stretch(span.best.frame.id, span.sightings[0].frame.start, span.sightings[-1].frame.end)


def _snippet(sighting: Sighting, words: Collection[str], most_lines: int) -> str:
    texts = list(dict.fromkeys(_from_near_match(line.text, words) for line in sighting.lines))[:most_lines]
    starts = accumulate(map(len, texts), initial=0)
    return " … ".join(text for text, start in zip(texts, starts, strict=False) if start < SNIPPET_CHARACTERS)


def _from_near_match(text: str, words: Collection[str]) -> str:
    if len(text) <= SNIPPET_CHARACTERS // 2:
        return text
    first_match = next((start for start, _ in matches_in(text, words)), 0)
    start = text.rfind(" ", 0, max(0, first_match - _CONTEXT_CHARACTERS)) + 1
    return ("…" if start else "") + text[start : max(start, first_match) + SNIPPET_CHARACTERS]


def matches_in(text: str, words: Collection[str]) -> list[tuple[int, int]]:
    return list(dict.fromkeys((start, end) for token, start, end in placed_tokens(text) if token in words))
