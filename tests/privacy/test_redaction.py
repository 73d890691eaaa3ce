"""Real OCR on drawn screens."""

import pytest

from recall import Recall
from recall.indexing.backlog import Consumer
from recall.indexing.text import TextIndexer
from recall.privacy.secrets import REMOVED
from recall.scene import Box, Caption, Window
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker
from tests.support import add_frames, text_picture
from tests.traces import EVERYWHERE, Traces

CARD = "4539 1488 0343 6467"


def typing(lengths):
    return [text_picture("lantern shop", f"Card: {CARD[:length]}", "order 58213") for length in lengths]


def read_all(store, at_most=99):
    consumer = Consumer(store, TextIndexer(store, "default"), Backlog(Stage.TEXT))
    assert sum(consumer.index_next() for _ in range(at_most))


def test_a_card_goes_along_with_its_typing_and_its_deleting(store, home):
    ids = add_frames(store, typing([7, 14, 19, 17, 9, 0]))
    read_all(store, at_most=2)
    store.vectors.put(ids[1], Maker("weights"), [[1.0]])
    store.jobs.finish(Stage.VISUAL, ids[1])
    read_all(store, at_most=1)
    assert (store.vectors.of_frame(ids[1]), Recall().text(ids[0])) == (
        None,
        f"lantern shop\nCard: {REMOVED}\norder 58213",
    )
    traces = Traces(home)  # the rest is read by a reader that never saw the whole number
    assert (traces.of("4539"), traces.of("1488"), traces.of("0343")) == (set(), set(), set())
    assert traces.of("lantern") == traces.of("58213") == EVERYWHERE


def test_an_unread_frame_is_read_before_it_is_shown_and_so_is_what_completes_it(store):
    half_typed, _ = add_frames(store, typing([14, 19]))
    assert Recall().frame(half_typed).crop((30, 72, 250, 92)).getcolors() == [(220 * 20, (0, 0, 0))]


def test_no_vector_is_made_before_reading_or_kept_from_before_painting(store):
    [frame_id] = add_frames(store, typing([0]))
    assert store.jobs.take(Backlog(Stage.VISUAL)) is None
    read_all(store)
    assert store.jobs.take(Backlog(Stage.VISUAL)) == frame_id
    store.painter.paint(1, {frame_id: [Box(0, 0, 50, 50)]})
    assert (store.jobs.is_mine(Stage.VISUAL, frame_id), store.jobs.is_pending(Stage.VISUAL, frame_id)) == (
        False,
        True,
    )


def test_a_secret_in_a_title_goes(store, home):
    caption = Caption("Notes", "bot 123456789:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsawq")
    add_frames(store, typing([0, 0]), windows=[Window(caption, Box(0, 0, 640, 352))])
    assert Traces(home).of("AAHdqTcvCH1v") == set()
    assert Recall().search("lantern")[0].title == f"bot {REMOVED}"


def test_a_run_is_not_ended_while_its_secret_is_still_on_screen(store):
    add_frames(store, typing([19]))
    read_all(store)
    store.eraser.tidy(recorded_until_ms=0)
    assert store.frames.is_open(1)
    store.eraser.tidy(recorded_until_ms=2**60)
    assert not store.frames.is_open(1)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_an_imported_secret_goes(home, tmp_path, suffix):
    typing([19])[0].save(tmp_path / f"shot.{suffix}")
    Recall().import_(tmp_path / f"shot.{suffix}")
    traces = Traces(home)
    assert (traces.of("1488"), traces.of("lantern")) == (set(), EVERYWHERE)
