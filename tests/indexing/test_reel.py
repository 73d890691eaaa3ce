import random

import numpy as np
import pytest

from recall.filters import Filter
from recall.indexing.reel import MAX_RUN_FRAMES, Reel
from recall.pictures.cells import to_pixels
from recall.scene import Box, Caption, Window
from recall.search.messages import LooksVector, Request
from recall.search.searcher import Searcher
from recall.store.jobs import Stage
from recall.store.vectors import Maker
from tests.screens import Screen
from tests.support import DOT, add_frames, at, busy_picture, photo

MAKER = Maker("weights")


def to_embed(store):
    return [
        frame.id
        for frame in store.frames.get_many(range(999))
        if store.jobs.is_pending(Stage.VISUAL, frame.id)
    ]


def typing(count):
    screen = Screen()
    return [screen.picture(), *(screen.act("type", 5 * number) for number in range(count - 1))]


def test_a_run_ends_when_it_is_full_or_the_size_changes(store):
    ids = add_frames(store, [DOT] * (MAX_RUN_FRAMES + 1) + [DOT.resize((9, 9))])
    assert [frame.run_id for frame in store.frames.get_many(ids)] == [1] * MAX_RUN_FRAMES + [2, 3]


def test_keystrokes_and_small_scrolls_are_skipped_until_they_add_up(store):
    screen = Screen(pages=[[random.Random(number).randbytes(14).hex() for number in range(60)]])
    add_frames(
        store, [screen.picture(), screen.act("type", 1), *(screen.act("scroll", 20) for _ in range(20))]
    )
    assert to_embed(store)[0] == 1
    assert to_embed(store)[1] > 3
    assert 4 <= len(to_embed(store)) <= 8


def test_a_screen_that_the_user_stays_on_is_embedded_however_little_is_new(store):
    reel = Reel(store, "screen")
    for second, picture in zip((0, 2, 4), typing(3), strict=True):
        reel.add(at(second), to_pixels(picture))
    reel.show_until(at(8))
    assert to_embed(store) == [1]
    reel.show_until(at(10))
    assert to_embed(store) == [1, 3]


def test_another_window_is_never_skipped(store):
    reel, pixels = Reel(store, "screen"), to_pixels(busy_picture(0))
    for second, title in enumerate(["one", "one", "two"]):
        reel.add(at(second), pixels, [Window(Caption("App", title), Box(0, 0, 9, 9))])
    assert to_embed(store) == [1, 3]


def test_video_gets_a_vector_every_few_minutes(store):
    reel = Reel(store, "screen")
    for number in range(14):
        reel.add(at(30 * number), to_pixels(photo(number, (96, 96))), restless=True)
    assert to_embed(store) == [1, 7, 13]
    reel.show_until(at(900))
    assert to_embed(store) == [1, 7, 13, 14]


def test_a_stand_in_that_loses_its_picture_before_its_vector_is_replaced(store):
    add_frames(store, typing(3))
    store.eraser.delete_pictures([1])
    assert (to_embed(store), store.frames.get(3).stand_in) == ([2], 2)


def test_a_skipped_frame_is_found_through_its_stand_in_and_takes_its_place_if_that_is_deleted(store, home):
    add_frames(store, typing(3))
    store.vectors.put(1, MAKER, [np.ones(8, np.float32)])
    store.jobs.require_vectors_of(Stage.VISUAL, store.vectors.register(MAKER))
    assert to_embed(store) == []
    for within, expected in [
        (Filter(), (1, at(0), at(6))),
        (Filter().during(at(5), None), (3, at(4), at(6))),
    ]:
        request = Request("", within, 10, at(9), like=LooksVector(MAKER, [1] * 8))
        [hit] = Searcher(home.settings_file).search(store, request).hits
        assert (hit.id, hit.start, hit.end) == expected
    store.eraser.delete_frames([1])
    assert (to_embed(store), store.frames.get(3).stand_in) == ([2], 2)


def test_after_a_failed_write_nothing_points_to_what_was_not_stored(store, monkeypatch):
    reel, pixels = Reel(store, "screen"), to_pixels(busy_picture(1))
    reel.add(at(0), to_pixels(busy_picture(0)))
    with monkeypatch.context() as broken:
        broken.setattr(store.pictures, "put", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            reel.add(at(2), pixels)
    assert store.pictures.get(reel.add(at(4), pixels).frame_id) == busy_picture(1)
