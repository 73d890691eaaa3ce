from types import SimpleNamespace

import psutil
import pytest

from recall.daemon.budget import Budget, is_on_battery
from recall.store.jobs import Stage

STEP, CORES = 0.1, 4


def cores_used(text_backlog, idle_seconds=0, on_battery=False, hurried=False):
    """Over ten minutes, by workers that take every core whenever they may. Looks always have work."""
    now, used = 0.0, dict.fromkeys([Stage.TEXT, Stage.VISUAL], 0.0)
    budget = Budget(lambda: now)
    while (now := now + STEP) < 600:
        budget.follow(0.5, idle_seconds, on_battery)
        if hurried:
            budget.hurry()
        for stage in used:
            if budget.allows(stage) and (stage == Stage.VISUAL or used[stage] < text_backlog(now)):
                used[stage] += STEP * CORES
                budget.charge(stage, STEP * CORES)
    return pytest.approx([seconds / 600 for seconds in used.values()], abs=0.015)


def test_looks_get_what_words_leave_of_half_a_core():
    assert cores_used(lambda now: 0) == [0, 0.46]
    assert cores_used(lambda now: 2 * (now // 10)) == [0.2, 0.26]
    assert cores_used(lambda now: 1e9) == [0.46, 0]


def test_an_idle_machine_on_mains_catches_up_with_words_first():
    assert cores_used(lambda now: 1e9, idle_seconds=600) == [CORES, 0]
    assert cores_used(lambda now: 0, idle_seconds=600) == [0, CORES]


def test_on_battery_words_keep_to_their_share_and_looks_wait_unless_someone_is_waiting():
    assert cores_used(lambda now: 1e9, idle_seconds=600, on_battery=True) == [0.46, 0]
    assert cores_used(lambda now: 0, idle_seconds=600, on_battery=True) == [0, 0]
    assert cores_used(lambda now: 0, on_battery=True, hurried=True) == [0, CORES]


def test_a_heavy_frame_for_looks_never_holds_up_words():
    budget = Budget(lambda: 0)
    budget.follow(0.5, 0, False)
    budget.charge(Stage.VISUAL, 500)
    assert (budget.allows(Stage.TEXT), budget.allows(Stage.VISUAL)) == (True, False)


@pytest.mark.parametrize(("plugged", "expected"), [(False, True), (True, False), (None, False)])
def test_only_a_battery_known_to_be_unplugged_counts(monkeypatch, plugged, expected):
    monkeypatch.setattr(psutil, "sensors_battery", lambda: SimpleNamespace(power_plugged=plugged))
    assert is_on_battery() == expected
