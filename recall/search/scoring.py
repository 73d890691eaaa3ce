"""Scores frames by the lines on them that match the query's terms."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from recall.search.matching import ACROSS_LINES, MIN_PARTIAL_TERMS, Match
from recall.search.spans import Grade, Sighting, Span
from recall.search.terms import Wanted
from recall.search.wording import Wording
from recall.store.frames import Frame
from recall.store.words import StoredLine, is_label

FAMILIAR = 0.5  # what a match counts for in text that is always on screen
LABEL_PENALTY = 0.2  # at most, for a line of a few words that keeps being shown
MIN_PARTIAL_SHARE = 0.4

_LABEL_FRAMES, _LABEL_REPEATS = 40, 3  # at which the penalty is full
_LABEL_STEP = 4  # frames; so that labels which lasted about as long stay equal, and the newest comes first
_MOST_LINES_SHOWN = 12


class Scorer:
    def __init__(self, terms: Sequence[Wanted], wording: Wording) -> None:
        self._terms = terms
        self._wording = wording
        self._required = {number for number, term in enumerate(terms) if term.quoted}

    def sightings(self, frames: Sequence[Frame], matches: Sequence[Match]) -> Iterator[Sighting]:
        """For consecutive frames of one run."""
        ids = [frame.id for frame in frames]
        scored = []
        for match in matches:
            shown = range(bisect_left(ids, match.line.first_frame), bisect_right(ids, match.line.last_frame))
            scored.append((self._score_line(match, len(shown)), not is_label(match.line.text), shown, match))
        on_frame: list[list[tuple[float, Match]]] = [[] for _ in frames]
        for score, _, shown, match in sorted(scored, key=lambda one: one[:2], reverse=True):
            for index in shown:
                on_frame[index].append((score, match))
        for matched, alike in groupby(zip(frames, on_frame, strict=True), lambda one: one[1]):
            if matched and (sighting := self._sighting(frames[0], matched)):
                yield from (Sighting(frame, *sighting[1:]) for frame, _ in alike)

    def _sighting(self, frame: Frame, best_first: list[tuple[float, Match]]) -> Sighting | None:
        """A frame scores for the terms that it shows anywhere, and again for its best line."""
        found: dict[int, float] = {}
        telling: list[StoredLine] = []
        rest: list[StoredLine] = []
        for number, (_, (line, qualities, sequel)) in enumerate(best_first, start=1):
            new = qualities.keys() - found.keys()
            found |= {term: qualities[term] * (1 if line.is_fresh else FAMILIAR) for term in new}
            (telling if new else rest).extend((line, *sequel))
            if len(found) == len(self._terms):
                rest += (match.line for _, match in best_first[number:_MOST_LINES_SHOWN])
                break
        has_all = len(found) == len(self._terms)
        if not has_all and not self._is_enough(found):
            return None
        score = round(self._weigh(found) + best_first[0][0], 6)
        lines = tuple({line.id: line for line in (*telling, *rest)}.values())
        return Sighting(frame, score, lines[0].caption, lines[:_MOST_LINES_SHOWN], Grade(has_all))

    def _is_enough(self, found: dict[int, float]) -> bool:
        share = sum(self._terms[term].weight for term in found)
        return (
            len(found) >= MIN_PARTIAL_TERMS and share >= MIN_PARTIAL_SHARE and self._required <= found.keys()
        )

    def _score_line(self, match: Match, frames_shown: int) -> float:
        score = self._weigh(match.qualities)
        if len(match.qualities) == len(self._terms):
            score += self._wording.score(match.text)
        if match.sequel:
            score *= ACROSS_LINES
        if is_label(match.line.text):
            score -= LABEL_PENALTY * min(1, frames_shown // _LABEL_STEP * _LABEL_STEP / _LABEL_FRAMES)
        return score * (1 if match.line.is_fresh else FAMILIAR)

    def _weigh(self, qualities: dict[int, float]) -> float:
        return sum(self._terms[term].weight * quality for term, quality in qualities.items())


def with_repeated_labels_last(spans: list[Span]) -> list[Span]:
    """Catches the menus that are too new to be familiar."""
    repeats = Counter(
        text for span in spans for text in {line.text for line in span.best.lines} if is_label(text)
    )
    marked = [
        Span([one._replace(score=one.score - LABEL_PENALTY) for one in span.sightings])
        if repeats[span.best.lines[0].text] >= _LABEL_REPEATS
        else span
        for span in spans
    ]
    return sorted(marked, key=lambda span: span.rank_key, reverse=True)
