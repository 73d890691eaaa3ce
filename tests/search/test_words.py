import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall import Recall, RecallError
from recall.indexing.reel import MAX_RUN_FRAMES
from recall.scene import Caption
from recall.settings import change_setting
from tests.support import add_read_frames, at


@pytest.fixture
def search(home):
    change_setting(home.settings_file, "visual.model", "off")
    return Recall().search


def test_words_on_different_lines_match_only_while_both_are_shown(store, search):
    add_read_frames(
        store, [["dentist"], ["dentist", "your invoice"], ["your invoice", "dentist"], ["invoice"]]
    )
    [hit] = search("invoice dentist")
    assert (hit.id, hit.start, hit.end, hit.routes) == (2, at(2), at(6), ["words"])
    assert set(hit.snippet.split(" … ")) == {"dentist", "your invoice"}


def test_two_monitors_are_two_screens(store, search):
    add_read_frames(store, [["dentist"]], monitor="left")
    add_read_frames(store, [["invoice"]], monitor="right")
    assert search("invoice dentist") == []


def test_a_long_stay_is_one_hit_across_runs(store, search):
    add_read_frames(store, [["recipe"]] * (MAX_RUN_FRAMES + 5))
    assert [(hit.start, hit.end) for hit in search("recipe")] == [(at(0), at(2 * MAX_RUN_FRAMES + 10))]


def test_closer_matches_come_first_then_newer_ones(store, search):
    screens = [["red panda"], ["panda is red"], ["red pandas are"], ["red", "panda"], ["red", "panda"]]
    for number, screen in enumerate(screens):
        add_read_frames(store, [screen], start=100 * number)
    assert [hit.id for hit in search("red panda")] == [1, 3, 2, 5, 4]
    assert [hit.id for hit in search('"red panda"')] == [1]
    assert len(search("red panda", limit=2)) == 2


@pytest.mark.parametrize(
    ("shown", "typed"),
    [
        ("Total: $61.66", "$61.66"),
        ("error-code 7", "ERROR-CODE"),
        ("Café Zürich", "cafe zurich"),
        ("call parse_terms(text)", "parse_terms("),
        ("这是牙医的发票号码", "发票"),
        ("this AND that", "AND"),
        ('say "hi" NEAR me*', 'NEAR "hi me*'),
        ("marmalade", "marma"),
    ],
)
def test_text_is_found_as_people_type_it(store, search, shown, typed):
    add_read_frames(store, [[shown], ["something else 票发"]])
    assert [(hit.snippet, hit.end) for hit in search(typed)] == [(shown, at(2))]


def test_filters(store, search):
    add_read_frames(store, [["report"]] * 3, caption=Caption("Éditeur", "a"))
    add_read_frames(store, [["report"]], start=86_400, caption=Caption("Firefox", "b"))
    assert [hit.title for hit in search("report", app="édit")] == ["a"]
    assert [hit.title for hit in search("report", since=at(100))] == ["b"]
    assert [(hit.id, hit.end) for hit in search("report", since=at(3), until=at(3))] == [(2, at(4))]
    with pytest.raises(RecallError, match="since comes after until"):
        search("report", since=at(1), until=at(0))


@given(st.text(st.characters(), max_size=40) | st.text("\"'*():^-+{}\0 ab", max_size=12))
def test_no_query_is_a_syntax_error(store, search, text):
    assert search(f"absent {text}", app=text) == []


def test_the_length_limit(store, search):
    add_read_frames(store, [["ab"]])
    assert search("ab " * 333 + "-")
    with pytest.raises(RecallError, match="limit is 1,000"):
        search("a" * 1001)


starts = itertools.count(step=1000)
some_words = st.lists(st.sampled_from(["ant", "bee", "cow"]), min_size=1, max_size=3)


@given(st.lists(st.lists(some_words.map(" ".join), max_size=3), max_size=8), some_words)
def test_hits_are_the_longest_stretches_that_show_every_word(store, search, screens, wanted):
    start = next(starts)
    add_read_frames(store, screens, start)
    shows_all = [set(wanted) <= set(" ".join(screen).split()) for screen in screens]
    expected = []
    for matches, group in itertools.groupby(range(len(screens)), shows_all.__getitem__):
        numbers = list(group)
        if matches:
            expected.append((at(start + 2 * numbers[0]), at(start + 2 * numbers[-1] + 2)))
    assert sorted((hit.start, hit.end) for hit in search(" ".join(wanted), since=at(start))) == expected
