import apsw
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall.errors import StoreError
from recall.scene import Box, Caption, Line, Window
from recall.store import Store, pictures, schema
from recall.store.frames import MAX_RUN_FRAMES, Filter
from recall.store.keys import Key
from recall.store.vectors import Maker
from tests.support import DOT, add_read_frames, at, busy_picture


def test_files_are_private_and_hold_nothing_readable(store, home):
    add_read_frames(store, [["marmalade"]], caption=Caption("App", "Quince"))
    for path in [home.data, home.config, *home.data.iterdir(), *home.config.iterdir()]:
        assert path.stat().st_mode & 0o077 == 0, path
        if path.is_file():
            assert not any(
                word in path.read_bytes() for word in (b"marmalade", b"Quince", b"SQLite", b"WEBP")
            )


def test_a_wrong_key_is_named(store):
    with pytest.raises(StoreError, match="does not open with its key"):
        Store(store.path, Key("0" * 64, None))


def test_a_frame_comes_back_whole(store):
    picture = busy_picture(0)
    windows = [
        Window(Caption("Panel", ""), Box(0, 0, 640, 20)),
        Window(Caption("A", "b"), Box(1, 2, 3, 4), True),
    ]
    frame_id = store.frames.add(
        at(0), pictures.encode(picture), picture.size, monitor="DP-1", windows=windows
    )
    frame = store.frames.get(frame_id)
    assert store.pictures.get(frame_id).tobytes() == picture.tobytes()
    assert store.frames.windows(frame_id) == windows
    assert (frame.monitor, frame.start, frame.caption) == ("DP-1", at(0), Caption("A", "b"))


def test_a_run_ends_when_it_is_full_or_the_size_changes(store):
    ids = add_read_frames(store, [[]] * (MAX_RUN_FRAMES + 1))
    ids.append(store.frames.add(at(999), DOT, (9, 9), after=ids[-1]))
    assert [frame.run_id for frame in store.frames.get_many(ids)] == [1] * MAX_RUN_FRAMES + [2, 3]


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


def test_a_line_is_stored_once_while_it_stays_even_if_it_moves(store):
    add_read_frames(store, [["moving"], ["new", "moving"], ["gone"], ["moving"]])
    found = store.words.matching("moving", prefix=False, within=Filter())
    assert [(line.first_frame, line.last_frame) for line in found] == [(1, 2), (4, 4)]


def test_the_schema_carries_a_deletion_through_to_the_indexes(store):
    [frame_id] = add_read_frames(store, [["marmalade 发票"]])
    store.vectors.put(frame_id, Maker("weights"), np.ones(8, np.float32))
    store.db.execute("DELETE FROM frames; DELETE FROM runs")
    store.db.execute("INSERT INTO line_words (line_words, rank) VALUES ('integrity-check', 1)")
    for table in ("pictures", "lines", "line_boxes", "vectors", "vector_signs", "jobs"):
        assert store.db.execute(f"SELECT count(*) FROM {table}").get == 0
    assert not any(
        b"marmalade" in block for (block,) in store.db.execute("SELECT block FROM line_words_data")
    )
