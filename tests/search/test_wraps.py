import itertools
import textwrap
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall import Recall
from recall.filters import Filter
from recall.scene import Box, Caption, Line
from recall.search import matching, wraps
from recall.search.selection import select
from tests.support import DOT, add_frames, add_read_frames, at

FIRST, SECOND = "The animal that we saw was a red", "panda, asleep in a tall tree"

starts = itertools.count(step=1000)
some_words = st.lists(st.sampled_from(["anteater", "bumblebee", "crocodile"]), min_size=1, max_size=24)


def show(store, *lines):
    [frame_id] = add_frames(store, [DOT])
    store.words.put(store.frames.get(frame_id), lines)
    store.jobs.finish("text", frame_id)


@given(some_words, st.integers(40, 70), st.data())
def test_a_quoted_phrase_is_found_exactly_if_the_paragraph_has_it_however_that_wraps(
    store, search, words, width, data
):
    start, text = next(starts), " ".join(words)
    add_read_frames(store, [textwrap.wrap(text, width)], start)
    phrase = words[data.draw(st.integers(0, len(words) - 1)) :][: data.draw(st.integers(2, 14))]
    if data.draw(st.booleans()):
        phrase[data.draw(st.integers(0, len(phrase) - 1))] = "anteater"
    assert bool(search(f'"{" ".join(phrase)}"', since=at(start))) == (" ".join(phrase) in text)


def test_a_wrapped_phrase_lasts_while_both_lines_do_and_marks_both(store, search):
    add_read_frames(store, [[FIRST], [FIRST, SECOND], ["above", FIRST, SECOND], [SECOND]])
    [hit] = search('"a red panda"')
    assert (hit.start, hit.end, hit.snippet) == (at(2), at(6), f"{FIRST} … {SECOND}")
    assert hit.boxes == [(0, 0, 100, 20), (0, 20, 100, 20)]


@pytest.mark.parametrize(
    ("box", "caption", "reads_on"),
    [
        (Box(0, 125, 300, 20), None, True),
        (Box(310, 101, 300, 20), None, True),  # OCR cut one row in two
        (Box(0, 75, 300, 20), None, False),
        (Box(0, 140, 300, 20), None, False),  # another line fits in between
        (Box(0, 120, 0, 0), None, False),
        (Box(400, 125, 300, 20), None, False),
        (Box(0, 125, 300, 20), Caption("Other", "window"), False),
    ],
)
def test_only_the_next_line_of_the_same_column_reads_on(store, search, box, caption, reads_on):
    show(store, Line(FIRST, Box(0, 100, 300, 20), None), Line(SECOND, box, caption))
    assert bool(search('"red panda"')) == reads_on


def test_text_that_came_without_boxes_reads_on_in_its_order(store, search):
    show(store, Line(FIRST, None, None), Line(SECOND, None, None))
    assert (len(search('"red panda"')), search('"tree the animal"')) == (1, [])


def test_a_column_of_numbers_is_not_one_number(store, search):
    add_read_frames(store, [["10", "0", "0", "1"]])
    assert (search("10.0.0.1"), Recall().forget(matching="10.0.0.1")) == ([], 0)


def test_an_excluded_phrase_counts_where_it_wraps(store, search):
    add_read_frames(store, [[FIRST, SECOND], [FIRST, "squirrel"]])
    assert [hit.id for hit in search('animal -"red panda"')] == [2]


def test_a_word_of_a_script_without_spaces_is_found_and_forgotten_where_it_wraps(store, search):
    add_read_frames(store, [["请在周五之前把牙医的发", "票提交给财务部门"], ["别的东西"]])
    assert [hit.id for hit in search("发票")] == [1]
    assert (Recall().forget(matching="发票"), search("财务")) == (1, [])


def test_lines_read_on_only_while_they_are_next_to_each_other(store, search):
    apart, together = [FIRST, "a", "b", SECOND], [FIRST, SECOND]
    add_read_frames(store, [apart, together, together, apart])
    assert [(hit.start, hit.end) for hit in search('"red panda"')] == [(at(2), at(6))]


def test_forgetting_takes_a_word_wrapped_at_its_own_hyphen_and_no_chance_meeting(store):
    wrapped, whole = ["bring your name-", "tag to the desk"], ["my name-tag"]
    add_read_frames(store, [wrapped, ["please tell them your name", "tag along"], whole])
    assert Recall().forget(matching="name-tag") == 2
    assert [frame.id for frame in store.frames.get_many([1, 2, 3])] == [2]


@given(
    word=st.sampled_from(["confidential", "hunter2secret", "kiosk-4821.example", "carpet"]),
    cut=st.integers(1, 17),
    hyphen=st.sampled_from(["", "-"]),
)
def test_forgetting_takes_a_word_that_is_cut_anywhere_unless_it_could_be_chance(store, word, cut, hyphen):
    cut = min(cut, len(word) - 1)
    head, tail = f"the line ends with {word[:cut]}{hyphen}", f"{word[cut:]} begins the next"
    together, _ = add_read_frames(store, [[head, tail], [head, "between", "them", tail]], next(starts))
    found = [one for one in select(store, Filter(), word).ids if one >= together]
    assert found == ([] if (word, hyphen) == ("carpet", "") else [together])


@pytest.mark.parametrize(
    ("typed", "newer"), [("saw a red panda", "a panda saw red"), ("red-panda", "red pandas")]
)
def test_many_newer_and_worse_matches_do_not_hide_a_wrapped_one(store, search, typed, newer):
    add_read_frames(store, [["Look, I really saw a red", SECOND]])
    for run in range(1, 16):
        add_read_frames(store, [[f"{newer} on page {run}"]], 100 * run)
    assert search(typed, limit=1)[0].id == 1


def test_a_phrase_that_is_common_whole_is_still_found_wrapped_beside_a_rare_word(store, search, monkeypatch):
    monkeypatch.setattr(matching, "PLENTY", 2)
    add_read_frames(store, [["a red panda", "the red panda"], ["zebra", FIRST, SECOND]])
    assert [hit.id for hit in search('zebra "red panda"')] == [2]


def test_repetitive_text_is_laid_out_once_for_its_run(store, search, monkeypatch):
    add_read_frames(store, [[f"0.{row} 0.0 {frame} 1.2 0.0" for row in range(20)] for frame in range(5)])
    monkeypatch.setattr(wraps, "reading_on", layouts := mock.Mock(wraps=wraps.reading_on))
    assert (len(search("0.0.0.7")), layouts.call_count) == (1, 1)
