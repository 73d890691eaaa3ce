import gc
import multiprocessing

import pytest

from recall import Recall
from recall.daemon import worker
from recall.embed.source import DEFAULT_ENCODER
from recall.filters import Filter
from recall.indexing.passages import passages
from recall.scene import Box, Caption
from recall.search import searcher
from recall.search.messages import Request
from recall.search.searcher import Searcher
from recall.settings import change_setting
from recall.store.words import StoredLine
from recall.tokens import is_in_other_script
from tests.support import add_read_frames, at

SCREENS = [
    ["Your flight to Lisbon departs at 09:40 from gate 12", "Boarding closes twenty minutes before"],
    ["Whisk the eggs with sugar and fold in the flour", "Bake for thirty minutes until golden"],
    ["Traceback (most recent call last)", "ZeroDivisionError: division by zero"],
    ["x7Fq zzkw9 qwvx", "kjhg 0x3fa9 xkcd"],
]


@pytest.fixture
def history(encoder_folder, home, store):
    change_setting(home.settings_file, "visual.model", "off")
    change_setting(home.settings_file, "meaning.model", str(encoder_folder))
    for number, screen in enumerate(SCREENS):
        add_read_frames(store, [screen] * 3, 100 * number, caption=Caption("App", f"window {number}"))
    assert Recall().status().pending.text == 12
    Recall().index()
    return Recall(notify=lambda _: None)


@pytest.mark.parametrize(
    ("query", "screen"), [("plane trip to Portugal", 0), ("cake recipe", 1), ("python exception", 2)]
)
def test_the_gist_finds_the_screen_for_as_long_as_it_was_shown(history, query, screen):
    hit = history.search(query)[0]
    assert (hit.start, hit.end, hit.routes) == (at(100 * screen), at(100 * screen + 6), ["meaning"])
    assert (hit.snippet, len(hit.boxes)) == (" … ".join(SCREENS[screen]), 2)


@pytest.mark.parametrize(
    "query", ["qzxv wkjq", "0x7bc1", "giraffe", "медведь", '"cake recipe"', "cake recipe -flour"]
)
def test_with_nothing_good_to_offer_it_adds_nothing(history, query):
    assert history.search(query) == []


def test_one_long_name_that_the_model_lacks_does_not_silence_it(history):
    assert history.search("kubernetes python crash")[0].title == "window 2"


def test_a_hit_opens_where_its_passage_is_whole_and_quotes_only_what_is_there(history, store):
    labels = ["Browsing history", "Tabs from other devices"]
    song, leftover = "Beethoven: Symphony No. 9, live orchestra concert", "The sound is off"
    first, second = add_read_frames(
        store, [[*labels, song], [*labels, leftover]], 900, caption=Caption("Web", "")
    )
    history.index()
    hit = history.search("classical music performance")[0]
    assert (hit.id, song in hit.snippet) == (first, True)
    store.eraser.delete_frames([first])
    history.index()
    assert [(hit.id, song in hit.snippet) for hit in history.search("websites I visited before")] == [
        (second, False)
    ]


def test_a_passage_outlives_its_first_frame_but_not_its_last(history, store):
    store.eraser.delete_frames([4])
    history.index()
    assert [hit.id for hit in history.search("cake recipe")] == [5]
    store.eraser.delete_frames([5, 6])
    assert history.search("cake recipe") == []


def test_one_item_of_a_list_is_found_and_quoted_without_the_far_ones(history, store):
    trending = """academy awards winners, league final scores, puppy training tips, meteor shower tonight,
    cheap winter tyres, mortgage rates fall, new phone release, election poll results, sourdough starter"""
    [frame] = add_read_frames(store, [[item.strip() for item in trending.split(",")]], 900)
    history.index()
    hit = history.search("dog obedience advice")[0]
    assert (hit.id, "puppy training" in hit.snippet, "sourdough" in hit.snippet) == (frame, True, False)


def test_without_its_model_words_go_on_and_the_user_is_told(home, store, tmp_path):
    change_setting(home.settings_file, "visual.model", "off")
    change_setting(home.settings_file, "meaning.model", "nobody/" + DEFAULT_ENCODER.partition("/")[2])
    add_read_frames(store, SCREENS)
    history = Recall(notify=(notices := []).append)
    assert [hit.routes for hit in history.search("lisbon")] == [["words"]]
    assert notices[0].startswith("Not searched by meaning")
    status = history.status()
    assert (status.pending.text, any("meaning model" in note for note in status.notes)) == (0, True)


def test_passages_follow_columns_and_keep_to_one_window():
    places = [(0, 0, "a"), (500, 0, "a"), (0, 22, "a"), (500, 22, "a"), (0, 44, "b")]
    lines = [StoredLine(n, 1, 1, "word " * 25, Caption(app, "")) for n, (_, _, app) in enumerate(places)]
    boxes = {n: Box(left, top, 400, 20) for n, (left, top, _) in enumerate(places)}
    found = [line.id for passage in passages(lines, boxes, is_in_other_script) for line in passage]
    assert found == [0, 2, 1, 3, 4]
    assert all(
        len({line.caption for line in passage}) == 1 for passage in passages(lines, boxes, is_in_other_script)
    )


def test_after_a_listing_the_worker_loads_what_a_search_will_need(history, home, store, monkeypatch):
    ours, theirs = multiprocessing.Pipe()
    ours.send(Request("", Filter(), 10, at(0)))
    monkeypatch.setitem(worker.IDLE_SECONDS, worker.SEARCH, 0)
    monkeypatch.setattr(gc, "set_threshold", lambda _: None)
    monkeypatch.setattr(searcher, "Searcher", lambda _: kept)
    kept = Searcher(home.settings_file)
    assert not kept.warm_up(store)
    worker._answer_searches(store, home.settings_file, theirs)
    monkeypatch.setattr(searcher, "SentenceEncoder", None)
    monkeypatch.setattr(store.passages, "all_signs", None)
    assert kept.search(store, Request("cake recipe", Filter(), 10, at(0))).hits[0].title == "window 1"
