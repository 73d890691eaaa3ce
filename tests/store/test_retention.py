import pytest

from recall.scene import Line
from recall.store import retention
from recall.store.jobs import Backlog, Stage
from recall.times import to_ms
from tests.support import DOT, add_frames, add_read_frames, at, busy_picture, lines_with, photo

DAY = 86_400


def settle(store, max_bytes=10**12, keep_since=None):
    while store.retention.step(max_bytes, None if keep_since is None else to_ms(keep_since)):
        pass


def add_day(store, day, read=True):
    ids = add_frames(store, [photo(10 * day + number) for number in range(5)], start=day * DAY)
    for frame in store.frames.get_many(ids) if read else ():
        store.words.put(frame, [Line(f"day{day} marmalade", None)])
        store.jobs.finish(Stage.TEXT, frame.id)
    return ids


def with_pictures(store):
    return [frame_id for (frame_id,) in store.db.execute("SELECT frame_id FROM pictures")]


def days_found(store):
    return sorted(line.text[:4] for line in lines_with(store, "marmalade"))


def test_the_oldest_pictures_go_first_their_text_stays_and_the_file_shrinks(store):
    newest, oldest, middle = add_day(store, 2), add_day(store, 0), add_day(store, 1)
    before, limit = {one: store.pictures.get(one) for one in newest}, store.size_in_bytes() - 100_000
    settle(store, limit)
    kept = with_pictures(store)
    assert limit * 0.9 < store.path.stat().st_size == store.size_in_bytes() <= limit
    assert sorted(kept) == sorted([*oldest, *middle, *newest][-len(kept) :])
    assert {one: store.pictures.get(one) for one in newest} == before
    assert days_found(store) == ["day0", "day1", "day2"]
    assert store.retention.outlook(limit).pictures_since == at(DAY * (1 if middle[-1] in kept else 2))


def test_the_oldest_pictures_are_read_before_they_go_and_newer_ones_do_not_go_instead(store, monkeypatch):
    newer, unread = add_day(store, 1), add_day(store, 0, read=False)
    add_day(store, 2, read=False)
    settle(store, limit := store.size_in_bytes() - 20_000)
    assert (len(with_pictures(store)), store.jobs.take(Backlog(Stage.TEXT))) == (15, unread[0])
    monkeypatch.setattr(retention, "OVERDRAFT_BYTES", 0)
    settle(store, limit)
    assert set(newer) <= set(with_pictures(store))
    assert store.frames.count() == len(with_pictures(store)) < 15


def test_when_text_fills_the_store_the_oldest_goes_and_new_pictures_keep_a_place(store):
    for day in range(4):
        add_read_frames(
            store, [[f"day{day} marmalade", *(f"{day} {n} " * 40 for n in range(400))]], day * DAY
        )
    newest = add_frames(store, [busy_picture(0), busy_picture(1)], start=9 * DAY)
    settle(store, store.size_in_bytes() * 3 // 4)
    assert days_found(store) == ["day2", "day3"]
    assert with_pictures(store)[-2:] == newest


def test_steps_grow_until_they_catch_up_and_then_start_small_again(store):
    add_read_frames(store, [["marmalade"]] * 100)
    left = []
    for max_bytes in (1, 1, 1, 1, 10**12, 1):
        store.retention.step(max_bytes, None)
        left.append(len(with_pictures(store)))
    assert left == [99, 97, 93, 85, 85, 84]


def test_a_limit_that_nothing_fits_leaves_the_newest_frame(store):
    ids = add_day(store, 0)
    settle(store, 1)
    assert (with_pictures(store), store.frames.count()) == (ids[-1:], 1)


def test_expired_frames_go_whole_and_to_the_frame(store):
    add_day(store, 0)
    ids = add_day(store, 1)
    last = store.pictures.get(ids[-1])
    settle(store, keep_since=at(DAY + 5))
    assert (with_pictures(store), store.frames.count(), days_found(store)) == (ids[2:], 3, ["day1"])
    assert store.pictures.get(ids[-1]) == last


@pytest.mark.parametrize("monitors", [["left"], ["left", "right"]])
def test_the_outlook_is_in_working_days_at_the_rate_so_far(store, monitors):
    add_frames(store, [DOT], 20 * DAY, monitor=None)  # an import says nothing of what recording takes
    count = 200 // len(monitors)  # frames a day, so that only the two days together tell a rate
    for day in (0, 7):
        assert store.retention.outlook(10**9).days_that_fit is None
        for monitor in monitors:
            add_frames(store, [photo(day)] + [DOT] * (count - 1), day * DAY, monitor)
    per_day = store.size_in_bytes() * 8 * 3600 / (4 * count)
    assert store.retention.outlook(round(100.5 * per_day)).days_that_fit == 100
