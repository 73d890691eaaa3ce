import subprocess
import sys

import pytest

from recall import RecallError
from recall.indexing.backlog import Consumer
from recall.store.jobs import Backlog, Stage
from tests.support import DOT, add_frames

TEXT = Backlog(Stage.TEXT)
CLAIM_AND_WAIT = """
from recall.home import Home
from recall.store import Store
from recall.store.jobs import Backlog, Stage
print(Store.open(Home.find()).jobs.take(Backlog(Stage.TEXT)), flush=True)
input()
"""


def add_run(store, start, monitor="screen"):
    return add_frames(store, [DOT, DOT], start, monitor)


class Noting:
    def __init__(self, fails_on=()):
        self.saved, self.fails_on = [], fails_on

    def compute(self, frame):
        if frame.id in self.fails_on:
            raise ValueError("text from the screen")

    def save(self, frame, result):
        self.saved.append(frame.id)


def drain(store, indexer, backlog=TEXT):
    consumer = Consumer(store, indexer, backlog)
    while consumer.index_next():
        pass
    return indexer.saved


def test_the_newest_run_goes_first_and_forwards(store):
    middle, newest, oldest = add_run(store, 100), add_run(store, 200), add_run(store, 0, monitor=None)
    store.db.execute("UPDATE frames SET import_key = randomblob(9) WHERE id >= ?", oldest[:1])
    assert drain(store, Noting()) == newest + middle + oldest
    assert drain(store, Noting(), Backlog(Stage.VISUAL, imported_only=True)) == oldest
    assert drain(store, Noting(), Backlog(Stage.VISUAL, last_frame=2)) == middle


def test_a_claimed_run_is_left_alone_until_its_worker_dies(store):
    older, newer = add_run(store, 0), add_run(store, 100)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CLAIM_AND_WAIT], **pipes) as worker:
        assert int(worker.stdout.readline()) == newer[0]
        assert drain(store, Noting()) == older
        worker.kill()
    assert drain(store, Noting()) == newer


def test_a_frame_that_keeps_failing_is_set_aside_until_retried(store):
    first, second = add_run(store, 0)
    assert drain(store, Noting(fails_on=[first])) == [second]
    assert store.jobs.set_aside(Stage.TEXT) == (1, "Unexpected ValueError.")
    store.jobs.retry_failed()
    assert drain(store, Noting()) == [first]


def test_a_fault_of_the_stage_does_not_burn_through_the_backlog(store):
    ids = [frame for start in range(10) for frame in add_run(store, 10 * start)]
    with pytest.raises(RecallError, match="frame after frame"):
        drain(store, Noting(fails_on=ids))
    assert store.jobs.count_waiting(TEXT) == 16


def test_hurried_frames_go_ahead_of_newer_runs(store):
    older = add_run(store, 0)
    store.jobs.hurry(Backlog(Stage.TEXT, last_frame=older[-1]))
    newer = add_run(store, 100)
    assert drain(store, Noting()) == older + newer


def test_running_out_of_memory_ends_the_worker_and_keeps_the_frame(store):
    class Starved(Noting):
        def compute(self, frame):
            raise RuntimeError("CUDA out of memory. Tried to allocate 20.00 MiB")

    ids = add_run(store, 0)
    for _ in range(5):
        with pytest.raises(RecallError, match="ran out of memory"):
            drain(store, Starved())
    assert drain(store, Noting()) == ids
