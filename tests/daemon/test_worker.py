import multiprocessing.util
import signal
import weakref

import pytest

from recall.daemon import worker
from recall.daemon.shift import Answered, Permit
from recall.settings import VisualSettings
from recall.store.jobs import Backlog, Stage
from tests.support import add_read_pictures, busy_picture


def test_a_query_is_answered_in_the_middle_of_a_frame_and_then_the_idle_worker_ends(
    store, tiny_model, monkeypatch
):
    add_read_pictures(store, [busy_picture(0)])
    ours, theirs = multiprocessing.Pipe()
    ours.send(Permit(True))
    compute, answered_meanwhile = worker.VisualIndexer.compute, []

    def compute_with_a_query_arriving(self, *arguments):
        assert [type(ours.recv()), type(ours.recv())] == [worker.Loading, worker.Ready]
        ours.send("a red chart")
        vector = compute(self, *arguments)
        answered_meanwhile.append(ours.poll() and ours.recv())
        return vector

    monkeypatch.setattr(worker.VisualIndexer, "compute", compute_with_a_query_arriving)
    monkeypatch.setitem(worker.IDLE_SECONDS, Stage.VISUAL, 0.3)
    worker._work_on_looks(
        store, VisualSettings(model=str(tiny_model)), theirs, has_query=False, may_index=True
    )
    assert [type(answer) for answer in answered_meanwhile] == [Answered]
    assert not store.jobs.any_ready(Backlog(Stage.VISUAL))


def test_a_worker_that_is_held_up_in_a_frame_for_too_long_gives_it_back_and_ends(
    store, tiny_model, monkeypatch
):
    add_read_pictures(store, [busy_picture(0)])
    ours, theirs = multiprocessing.Pipe()
    ours.send(Permit(True))
    compute = worker.VisualIndexer.compute
    monkeypatch.setattr(
        worker.VisualIndexer,
        "compute",
        lambda *arguments: ours.send(Permit(False)) or compute(*arguments),
    )
    monkeypatch.setitem(worker.IDLE_SECONDS, Stage.VISUAL, 0.3)
    worker._work_on_looks(
        store, VisualSettings(model=str(tiny_model)), theirs, has_query=False, may_index=True
    )
    assert store.db.execute("SELECT worker, failures FROM jobs WHERE stage = 'visual'").get == (None, 0)


def terminate_self(*_):
    signal.raise_signal(signal.SIGTERM)


def stopped_while_exiting(*_):
    multiprocessing.util.Finalize(None, terminate_self, exitpriority=0)


def stopped_in_a_destructor(*_):
    weakref.finalize(set(), terminate_self)


def stopped_in_an_import(*_):
    try:
        terminate_self()
    except KeyboardInterrupt as interruption:
        raise ImportError("initialization failed") from interruption


def stopped_twice(store, _):
    try:
        terminate_self()
    finally:
        terminate_self()
        store.path.with_name("cleaned up").touch()


def run_viewing_worker(work, assignment, pipe):
    worker._answer_views = work
    worker.run_worker(assignment, pipe, has_query=True, may_index=False)


@pytest.mark.parametrize(
    "work", [stopped_while_exiting, stopped_in_a_destructor, stopped_in_an_import, stopped_twice]
)
def test_a_worker_logs_nothing_wherever_its_stop_finds_it(work, store, home, capfd):
    _, theirs = multiprocessing.Pipe()
    arguments = work, worker.Assignment(worker.VIEWING, home, store.key), theirs
    process = multiprocessing.get_context("spawn").Process(target=run_viewing_worker, args=arguments)
    process.start()
    process.join()
    assert capfd.readouterr().err == ""
    assert store.path.with_name("cleaned up").exists() == (work is stopped_twice)
