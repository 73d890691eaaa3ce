import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recall.history import LOOKS_WEIGHT, WORDS_WEIGHT
from recall.search.fusion import Ranking, fuse
from recall.search.looks import search_looks
from recall.search.spans import Sighting, Span
from recall.store.frames import Filter, Frame
from recall.store.vectors import Maker
from tests.support import add_read_frames


def spans(ids, tied=False):
    frames = [Frame(number, 1, None, "screen", 0, 0, 0, None, None, None) for number in ids]
    return [Span([Sighting(frame, 0 if tied else -rank, None)]) for rank, frame in enumerate(frames)]


def fused(words, looks):
    return fuse([Ranking("words", WORDS_WEIGHT, words), Ranking("looks", LOOKS_WEIGHT, looks)], 10)


@given(st.permutations(range(12)))
def test_no_order_of_looks_buries_the_best_word_match(order):
    assert fused(spans([3, 4, 5, 6]), spans(order))[0].id == 3


def test_looks_decide_among_equal_word_matches_and_add_their_own():
    hits = fused(spans([1, 2], tied=True), spans([9, 2]))
    assert [(hit.id, hit.routes) for hit in hits] == [(2, ["words", "looks"]), (1, ["words"]), (9, ["looks"])]


def test_neighbours_that_look_the_same_are_one_span(store):
    page, other, nudge = np.random.default_rng(0).standard_normal((3, 1024), np.float32)
    add_read_frames(store, [[]] * 4)
    for frame_id, vector in enumerate([other, page + 0.1 * nudge, page, other], start=1):
        store.vectors.put(frame_id, Maker("weights"), vector)
    best, *rest = search_looks(store, Maker("weights"), page, Filter(), 10)
    assert ([sighting.frame.id for sighting in best.sightings], best.best.frame.id, len(rest)) == (
        [2, 3],
        3,
        2,
    )
