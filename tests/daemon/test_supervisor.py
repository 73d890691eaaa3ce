from recall.daemon.supervisor import Supervisor
from recall.daemon.worker import Assignment
from recall.settings import VisualSettings
from recall.store import pictures
from recall.store.jobs import Backlog, Stage
from tests.support import at, busy_picture, wait_for


def test_a_worker_that_outgrows_the_limit_is_replaced_and_no_frame_is_lost(store, tiny_model):
    store.frames.add(at(0), pictures.encode(busy_picture(0)), (640, 352))
    supervisor = Supervisor(
        Assignment(Stage.VISUAL, store.path, store.key, VisualSettings(model=str(tiny_model)))
    )
    try:
        # Lowered behind the engine's back, as if its estimate were wrong.
        roomy, supervisor._memory_limit = supervisor._memory_limit, 100_000_000
        assert "outgrew its memory limit of 100.0 MB" in wait_for(lambda: supervisor.problem)
        supervisor._memory_limit = roomy
        wait_for(lambda: not store.jobs.any_waiting(Backlog(Stage.VISUAL)))
        assert (supervisor.problem, store.jobs.is_pending(Stage.VISUAL, 1)) == (None, False)
    finally:
        supervisor.stop()
