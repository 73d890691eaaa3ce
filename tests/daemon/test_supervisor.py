import time

import pytest

from recall.daemon.budget import Budget
from recall.daemon.supervisor import Supervisor
from recall.daemon.worker import SEARCH, Assignment
from recall.filters import Filter
from recall.search.messages import Request
from recall.settings import VisualSettings
from recall.store.jobs import Backlog, Stage
from tests.support import add_read_frames, add_read_pictures, at, busy_picture, wait_for


@pytest.fixture
def visual(home, store, tiny_model):
    return Assignment(Stage.VISUAL, home, store.key, VisualSettings(model=str(tiny_model)))


def test_a_worker_that_outgrows_the_limit_is_replaced_and_no_frame_is_lost(store, visual):
    add_read_pictures(store, [busy_picture(0)])
    supervisor = Supervisor(visual, Budget())
    try:
        # Lowered behind the engine's back, as if its estimate were wrong.
        roomy, supervisor._memory_limit = supervisor._memory_limit, 100_000_000
        assert "outgrew its memory limit of 100.0 MB" in wait_for(lambda: supervisor.problem)
        supervisor._memory_limit = roomy
        wait_for(lambda: not store.jobs.any_ready(Backlog(Stage.VISUAL)))
        assert (supervisor.problem, store.jobs.is_pending(Stage.VISUAL, 1)) == (None, False)
    finally:
        supervisor.stop()


def test_on_battery_queries_are_answered_but_frames_wait_until_someone_is_in_a_hurry(store, visual):
    add_read_pictures(store, [busy_picture(0)])
    budget = Budget()
    budget.follow(0.5, idle_seconds=9999, on_battery=True)
    supervisor = Supervisor(visual, budget)
    try:
        assert supervisor.ask("a red chart").result(120).values
        time.sleep(1)
        assert store.jobs.is_pending(Stage.VISUAL, 1)
        wait_for(lambda: budget.hurry() or not store.jobs.is_pending(Stage.VISUAL, 1))
    finally:
        supervisor.stop()


def test_withdrawn_searches_leave_the_next_one_its_own_answer(store, home):
    add_read_frames(store, [["marmalade"], ["telescope"]])
    supervisor = Supervisor(Assignment(SEARCH, home, store.key), Budget())
    try:
        for pause in (0, 0.001, 0.003, 0.01):
            withdrawn = supervisor.ask(Request("marmalade", Filter(), 10, at(0)))
            time.sleep(pause)
            withdrawn.cancel()
            [hit] = supervisor.ask(Request("telescope", Filter(), 10, at(0))).result(120).hits
            assert hit.snippet == "telescope"
    finally:
        supervisor.stop()
