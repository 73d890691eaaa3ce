import time
from datetime import timedelta

import numpy as np
import pytest

from recall.capture.camera import Shot
from recall.capture.desktop import Screen
from recall.daemon.pause import current_pause, pause, resume
from recall.daemon.recorder import Recorder
from recall.filters import Filter
from recall.scene import Box, Caption, Window
from tests.support import at

INTERVAL = timedelta(seconds=2)


def shot(colour, monitor="left", title="notes"):
    box = Box(0, 0, 32, 32)
    return Shot(
        Screen(monitor, box, np.full((32, 32), colour, np.uint32)), [Window(Caption("App", title), box)]
    )


@pytest.fixture
def record(store):
    def record(ticks):
        recorder = Recorder(store, lambda: False)
        for second, shots in ticks.items():
            recorder.record(shots, at(second), INTERVAL)
        return [(frame.run_id, frame.start, frame.end) for frame in store.frames.get_many(range(99))]

    return record


def test_each_monitor_has_its_own_run_and_a_still_one_only_lasts_longer(record):
    ticks = {0: [shot(1), shot(1, "right")], 2: [shot(2), shot(1, "right")], 4: [shot(2), shot(1, "right")]}
    assert record(ticks) == [(1, at(0), at(2)), (2, at(0), at(4)), (1, at(2), at(4))]


def test_a_new_title_is_a_new_frame(record):
    assert len(record({0: [shot(1)], 2: [shot(1, title="mail")]})) == 2


@pytest.mark.parametrize("then", [{3600: [shot(1)]}, {-60: [shot(1)]}, {3: [], 4: [shot(1)]}])
def test_no_frame_spans_a_sleep_a_clock_step_or_a_pause(record, then):
    assert record({0: [shot(1)], 2: [shot(1)]} | then) == [
        (1, at(0), at(2)),
        (2, at(max(then)), at(max(then))),
    ]


def test_a_real_blinking_caret_is_no_change_and_a_typed_word_is(store, desktop):
    desktop.open_terminal((50, 50, 600, 300), "Terminal", "-bc")
    recorder, pictures = Recorder(store, lambda: False), set()
    for _ in range(14):
        recorder.tick(INTERVAL)
        pictures.add(recorder._desktop.screens()[0].pixels.tobytes())
        time.sleep(0.07)
    assert (len(pictures), store.frames.count()) == (2, 1)
    desktop.type("ls")
    time.sleep(0.5)
    recorder.tick(INTERVAL)
    recorder.close()
    assert (recorder.problem, store.frames.count()) == (None, 2)


def test_a_pause_that_begins_during_the_grab_discards_it(store, desktop):
    recorder = Recorder(store, iter([False, True]).__next__)
    recorder.tick(INTERVAL)
    recorder.close()
    assert (recorder.problem, store.frames.count()) == (None, 0)


def test_a_pause_is_noted_for_the_timeline(store, desktop):
    recorder = Recorder(store, iter([True, True, False, False]).__next__)
    for _ in range(3):
        recorder.tick(INTERVAL)
    recorder.close()
    [(_, end_ms, _, reason)] = store.breaks.during(Filter())
    assert (reason, end_ms) == ("paused", store.frames.get(1).start_ms)


def test_a_timed_pause_ends_and_a_damaged_one_holds(home):
    assert pause(home, timedelta(hours=1)) == current_pause(home)
    pause(home, timedelta(microseconds=1))
    assert current_pause(home) is None
    (home.data / "paused").write_bytes(b"\xff\0")
    assert current_pause(home).until is None
    resume(home)
    assert current_pause(home) is None


def test_a_full_disk_is_named_and_recording_resumes(store, desktop):
    recorder = Recorder(store, lambda: False)
    store.db.pragma("max_page_count", store.db.pragma("page_count"))
    desktop.open_terminal((50, 50, 900, 600))
    desktop.type("ls -l /usr/bin\n")
    desktop.settled_screenshot()
    recorder.tick(INTERVAL)
    assert "disk is full" in recorder.problem
    store.db.pragma("max_page_count", 10**6)
    recorder.tick(INTERVAL)
    recorder.close()
    assert (recorder.problem, store.frames.count()) == (None, 1)


def test_on_a_nearly_full_disk_it_waits_and_says_so(store, desktop, monkeypatch):
    recorder = Recorder(store, lambda: False)
    with monkeypatch.context() as full:
        full.setattr("recall.store.store.MIN_FREE_BYTES", 10**18)
        recorder.tick(INTERVAL)
    assert ("nearly full" in recorder.problem, store.frames.count()) == (True, 0)
    recorder.tick(INTERVAL)
    recorder.close()
    assert (recorder.problem, store.frames.count()) == (None, 1)


def test_a_screen_whose_frame_was_erased_is_stored_again(store):
    recorder = Recorder(store, lambda: False)
    recorder.record([shot(7)], at(0), INTERVAL)
    store.eraser.delete_frames([1])
    recorder.record([shot(7)], at(2), INTERVAL)
    assert store.pictures.get(2).getpixel((0, 0)) == (0, 0, 7)


def test_the_users_idle_time_is_known_even_in_a_pause(store, desktop):
    recorder = Recorder(store, lambda: True)
    time.sleep(1.5)
    recorder.tick(INTERVAL)
    before = recorder.idle_seconds
    desktop.press("a")
    recorder.tick(INTERVAL)
    recorder.close()
    assert recorder.idle_seconds < before
    assert 1 < before < 600
