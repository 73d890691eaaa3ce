"""With made-up vectors, which say nothing of the real model's quality."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall import RecallError
from recall.catch_up import embed_passages
from recall.cli import main
from recall.filters import Filter
from recall.finder import Finder
from recall.search.messages import LooksVector, Request
from recall.search.searcher import Searcher
from recall.settings import change_setting, load_settings
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker
from tests.support import add_read_frames, at

MAKER = Maker("weights")
VECTORS = np.eye(12, 1024, dtype=np.float32)


@pytest.fixture
def ask(store, home):
    def ask(text, vector=None, like=None):
        looks = None if vector is None else LooksVector(MAKER, vector.tolist())
        hits = (
            Searcher(home.settings_file).search(store, Request(text, Filter(), 10, at(0), looks, like)).hits
        )
        return [(hit.id, hit.routes) for hit in hits]

    return ask


def add_screens(store, texts):
    for number, text in enumerate(texts):
        [frame_id] = add_read_frames(store, [[text, f"page {number}"]], start=100 * number)
        store.vectors.put(frame_id, MAKER, [VECTORS[number]])


@given(st.permutations(range(12)))
def test_no_order_of_looks_buries_a_word_match(store, ask, order):
    if not store.frames.count():
        add_screens(store, ["red pandas eat", "a red panda sleeps", "panda is red", *["other"] * 9])
    found = ask("red panda", 2.0 ** -np.array(order) @ VECTORS)
    assert [frame_id for frame_id, _ in found[:3]] == [2, 1, 3]


def test_looks_decide_among_equal_word_matches_and_add_only_what_is_convincing(store, ask):
    add_screens(store, ["a red panda", "one red panda", "other", "other"])
    found = ask("panda", np.array([0.1, 0.05, 0.9, 0.2]) @ VECTORS[:4])
    assert found == [(1, ["words", "looks"]), (2, ["words", "looks"]), (3, ["looks"])]


def test_quotes_and_excluded_words_hold_for_looks_too(store, ask):
    add_screens(store, ["zoo", "other"])
    assert ask('"panda"', VECTORS[0]) == ask("panda -zoo", VECTORS[0]) == []


def test_neighbours_that_look_the_same_are_one_hit(store, home):
    add_read_frames(store, [[]] * 4)
    for frame_id, vector in enumerate([VECTORS[1], VECTORS[0] + 0.1 * VECTORS[2], VECTORS[0], VECTORS[1]], 1):
        store.vectors.put(frame_id, MAKER, [vector])
    request = Request("", Filter(), 10, at(0), like=LooksVector(MAKER, VECTORS[0].tolist()))
    best, *rest = Searcher(home.settings_file).search(store, request).hits
    assert (best.id, best.start, best.end, len(rest)) == (3, at(2), at(6), 2)


def test_more_like_a_frame_needs_no_model_and_leaves_that_frame_out(store, ask):
    add_screens(store, ["one", "two", "three"])
    store.vectors.put(3, MAKER, [VECTORS[0] + VECTORS[2]])
    assert ask("", like=1) == [(3, ["looks"]), (2, ["looks"])]
    with pytest.raises(RecallError, match="not been embedded"):
        ask("", like=add_read_frames(store, [[]], 999)[0])


def test_the_terminal_prints_text_hits_first_and_keeps_to_its_limit(
    store, home, encoder_folder, monkeypatch, capsys
):
    dishes = ["pasta", "soup", "stew", "curry", "risotto"]
    for number, text in enumerate(["dinner recipes", *(f"how to cook {dish}" for dish in dishes), "DSC 17"]):
        add_read_frames(store, [[text]], start=100 * number)
    store.vectors.put(7, MAKER, [VECTORS[6]])
    change_setting(home.settings_file, "meaning.model", str(encoder_folder))
    embed_passages(
        store, load_settings(home.settings_file).meaning, Backlog(Stage.MEANING), lambda *_: None, pytest.fail
    )
    printed = []

    def note_printed():
        printed.append([int(one) for one in re.findall(r"^\d+", capsys.readouterr().out, re.MULTILINE)])

    def embed(*_):
        note_printed()
        return LooksVector(MAKER, VECTORS[6].tolist())

    monkeypatch.setattr("recall.search.searcher.require_looks", lambda *_: None)
    monkeypatch.setattr(Finder, "_embed_text", embed)
    main(["search", "dinner recipes", "--limit", "5"], standalone_mode=False)
    note_printed()
    first, later = printed
    assert (len(first), first[0], len(later), 7 in later) == (2, 1, 3, True)


def test_where_words_fill_the_list_looks_still_order_it(store, ask, monkeypatch):
    """Though another screen is nearer, and only one is taken."""
    monkeypatch.setattr("recall.search.nearest._CANDIDATES", (1,))
    add_screens(store, [*(f"the harbour seen from pier {number}" for number in range(11)), "elsewhere"])
    query = np.random.default_rng(0).standard_normal((2, 1024), np.float32)
    store.vectors.put(3, MAKER, [query[0] + query[1]])
    store.vectors.put(12, MAKER, [query[0]])
    assert ask("harbour", query[0])[:2] == [(3, ["words", "looks"]), (11, ["words"])]
