import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import apsw
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall.errors import StoreError
from recall.scene import Box, Caption, Line, Window
from recall.store import Store, schema
from recall.store.keys import Key
from recall.store.vectors import Maker
from tests.support import add_frames, add_read_frames, at, busy_picture, lines_with


def test_files_are_private_and_hold_nothing_readable(store, home):
    add_read_frames(store, [["marmalade"]], caption=Caption("App", "Quince"))
    for path in [home.data, home.config, *home.data.iterdir(), *home.config.iterdir()]:
        assert path.stat().st_mode & 0o077 == 0, path
        if path.is_file():
            assert not any(
                word in path.read_bytes() for word in (b"marmalade", b"Quince", b"SQLite", b"WEBP")
            )


def test_an_endless_read_can_be_interrupted_and_leaves_the_store_usable(store):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    with pytest.raises(StoreError, match="interrupted"), store.interruptible(lambda: True), store.snapshot():
        store.db.execute(endless).fetchall()
    assert (store.db.in_transaction, store.frames.count()) == (False, 0)


def test_a_wrong_key_is_named(store):
    with pytest.raises(StoreError, match="does not open with its key"):
        Store(store.path, Key("0" * 64, None))


def test_a_frame_comes_back_whole(store):
    picture = busy_picture(0)
    windows = [
        Window(Caption("Panel", ""), Box(0, 0, 640, 20)),
        Window(Caption("A", "b"), Box(1, 2, 3, 4), True),
    ]
    [frame_id] = add_frames(store, [picture], monitor="DP-1", windows=windows)
    frame = store.frames.get(frame_id)
    assert store.pictures.get(frame_id).tobytes() == picture.tobytes()
    assert store.frames.windows(frame_id) == windows
    assert (frame.monitor, frame.start, frame.caption) == ("DP-1", at(0), Caption("A", "b"))


def test_size_is_that_of_the_checkpointed_file(store):
    add_read_frames(store, [["a"], ["b"]])
    size = store.size_in_bytes()
    store.db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    assert size == store.path.stat().st_size
    assert (store.db.pragma("auto_vacuum"), store.db.pragma("journal_mode")) == (2, "wal")


def test_migrations_apply_once_and_a_failed_one_not_at_all(home, tmp_path, monkeypatch):
    with Store.open(home) as store:
        add_read_frames(store, [["kept"]])
    (good := tmp_path / "002.sql").write_text("CREATE TABLE second (x);")
    (bad := tmp_path / "003.sql").write_text("CREATE TABLE third (x); nonsense;")
    released = schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, good, bad])
    with pytest.raises(StoreError):
        Store.open(home)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, good])
    with Store.open(home) as store:
        assert store.frames.count() == 1
        assert [store.db.table_exists(None, name) for name in ("second", "third")] == [True, False]
    monkeypatch.setattr(schema, "MIGRATIONS", released)
    with pytest.raises(StoreError, match="newer Recall"):
        Store.open(home)


lines = st.builds(
    Line,
    st.sampled_from(["one", "two", "发票"]),
    st.none() | st.builds(Box, st.integers(0, 1), st.integers(0, 2), st.just(9), st.just(9)),
    st.sampled_from([None, Caption("A", "a")]),
)


@given(st.lists(st.lists(lines, max_size=5), max_size=6), st.randoms(), st.booleans())
def test_each_frame_gives_back_its_own_lines_in_whatever_order_frames_are_read(store, screens, rng, shuffle):
    ids = add_read_frames(store, [[]] * len(screens))
    work = list(zip(store.frames.get_many(ids), screens, strict=True))
    if shuffle:
        rng.shuffle(work)
    for frame, screen in work:
        store.words.put(frame, screen)
    for frame, screen in work:
        assert sorted(store.words.on_frame(frame), key=repr) == sorted(screen, key=repr)


@given(st.lists(st.tuples(st.lists(lines, max_size=4), st.booleans()), max_size=7), st.integers(0, 7))
def test_deleting_frames_leaves_the_lines_of_the_rest_and_no_others(store, steps, read_before):
    ids = add_read_frames(store, [[]] * len(steps))
    screens = {frame_id: screen for frame_id, (screen, _) in zip(ids, steps, strict=True)}
    kept = [frame_id for frame_id, (_, keep) in zip(ids, steps, strict=True) if keep]
    for frame in store.frames.get_many(ids[:read_before]):
        store.words.put(frame, screens[frame.id])
    store.eraser.delete_frames(set(ids) - set(kept))
    for frame in store.frames.get_many(ids[read_before:]):
        store.words.put(frame, screens[frame.id])

    for frame in store.frames.get_many(kept):
        assert sorted(store.words.on_frame(frame), key=repr) == sorted(screens[frame.id], key=repr)
    stored = "SELECT text, x, y FROM lines LEFT JOIN line_boxes ON line_id = id"
    shown = {(line.text, *(line.box or [None] * 2)[:2]) for frame_id in kept for line in screens[frame_id]}
    assert set(store.db.execute(stored)) == shown
    store.eraser.delete_frames(kept)


def test_a_line_is_stored_once_while_it_stays_even_if_it_moves(store):
    add_read_frames(store, [["moving"], ["new", "moving"], ["gone"], ["moving"]])
    found = lines_with(store, "moving")
    assert [(line.first_frame, line.last_frame) for line in found] == [(1, 2), (4, 4)]


def test_a_deletion_reaches_every_table_and_index(store):
    [frame_id] = add_read_frames(store, [["marmalade 发票"]], caption=Caption("App", "Quince"))
    store.vectors.put(frame_id, Maker("weights"), [np.ones(8, np.float32)])
    store.passages.put(frame_id, Maker("encoder"), [np.ones(8, np.float32)], ["[0]"])
    store.eraser.delete_frames([frame_id])
    store.db.execute("INSERT INTO line_words (line_words, rank) VALUES ('integrity-check', 1)")
    store.db.execute("INSERT INTO word_parts (word_parts, rank) VALUES ('integrity-check', 1)")
    vectors = [f"{kind}_{table}" for kind in ("frame", "passage") for table in ("vectors", "signs")]
    for table in (
        "runs",
        "captions",
        "pictures",
        "sheets",
        "lines",
        "line_boxes",
        "vocabulary",
        "jobs",
        *vectors,
    ):
        assert store.db.execute(f"SELECT count(*) FROM {table}").get == 0
    blocks = store.db.execute("SELECT block FROM line_words_data UNION ALL SELECT block FROM word_parts_data")
    assert not any(b"mar" in block for (block,) in blocks)


def test_a_thread_that_waits_to_write_lets_the_one_that_is_writing_finish(home, store):
    def write():
        with Store.open(home) as other:
            other.db.set_busy_timeout(5000)
            is_about_to_wait.set()
            add_read_frames(other, [["second"]], 10)

    is_about_to_wait = threading.Event()
    with ThreadPoolExecutor() as threads, store.transaction():
        second = threads.submit(write)
        is_about_to_wait.wait()
        time.sleep(0.3)
        add_read_frames(store, [["first"]])
    second.result()
    assert [line.first_frame for word in ("first", "second") for line in lines_with(store, word)] == [1, 2]


def test_a_failure_undoes_only_the_innermost_transaction(store):
    with store.transaction():
        add_read_frames(store, [["kept"]])
        with suppress(KeyError), store.transaction():
            add_read_frames(store, [["undone"]], 10)
            raise KeyError
    assert (store.frames.count(), lines_with(store, "undone"), store.db.in_transaction) == (1, [], False)
