import time

from recall.daemon.budget import Budget
from recall.daemon.supervisor import Supervisor
from recall.daemon.worker import Assignment
from recall.settings import VisualSettings
from recall.store.jobs import Backlog, Stage
from tests.support import add_frames, busy_picture, wait_for


def test_a_worker_that_outgrows_the_limit_is_replaced_and_no_frame_is_lost(store, tiny_model):
    add_frames(store, [busy_picture(0)])
    supervisor = Supervisor(
        Assignment(store.path, store.key, VisualSettings(model=str(tiny_model))), Budget()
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


def test_on_battery_queries_are_answered_but_frames_wait_until_someone_is_in_a_hurry(store, tiny_model):
    add_frames(store, [busy_picture(0)])
    budget = Budget()
    budget.follow(0.5, idle_seconds=9999, on_battery=True)
    supervisor = Supervisor(Assignment(store.path, store.key, VisualSettings(model=str(tiny_model))), budget)
    try:
        assert supervisor.ask("a red chart").result(120).vector.any()
        time.sleep(1)
        assert store.jobs.is_pending(Stage.VISUAL, 1)
        wait_for(lambda: budget.hurry() or not store.jobs.is_pending(Stage.VISUAL, 1))
    finally:
        supervisor.stop()
