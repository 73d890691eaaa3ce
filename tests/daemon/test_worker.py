import multiprocessing

from recall.daemon import worker
from recall.indexing.visual import QueryVector
from recall.settings import VisualSettings
from recall.store import pictures
from recall.store.jobs import Backlog, Stage
from tests.support import at, busy_picture


def test_a_query_is_answered_in_the_middle_of_a_frame_and_then_the_idle_worker_ends(
    store, tiny_model, monkeypatch
):
    store.frames.add(at(0), pictures.encode(busy_picture(0)), (640, 352))
    ours, theirs = multiprocessing.Pipe()
    compute, answered_meanwhile = worker.VisualIndexer.compute, []

    def compute_with_a_query_arriving(self, *arguments):
        assert [type(ours.recv()), type(ours.recv())] == [worker.Loading, worker.Ready]
        ours.send("a red chart")
        vector = compute(self, *arguments)
        answered_meanwhile.append(ours.poll() and ours.recv())
        return vector

    monkeypatch.setattr(worker.VisualIndexer, "compute", compute_with_a_query_arriving)
    monkeypatch.setitem(worker.IDLE_SECONDS, Stage.VISUAL, 0.3)
    worker._work_on_looks(store, VisualSettings(model=str(tiny_model)), theirs, has_query=False)
    assert [type(answer) for answer in answered_meanwhile] == [QueryVector]
    assert not store.jobs.any_waiting(Backlog(Stage.VISUAL))
