from contextlib import closing

import pytest

from recall.capture.session import Session
from tests.services import service


def test_a_desktop_with_no_bus_is_unlocked():
    assert not Session().is_locked()


@pytest.mark.parametrize(
    ("name", "method", "answer"),
    [
        ("org.gnome.ScreenSaver", "GetActive", lambda locked: ("b", locked)),
        ("org.freedesktop.ScreenSaver", "GetActive", lambda locked: ("b", locked)),
        ("org.freedesktop.login1", "Get", lambda locked: ("v", ("b", locked))),
    ],
)
def test_any_service_can_say_that_the_screen_is_locked(session_bus, monkeypatch, name, method, answer):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", session_bus)
    with closing(Session()) as session:
        assert not session.is_locked()
        for locked in (True, False):
            with service(name, **{method: lambda *_, locked=locked: answer(locked)}):
                assert session.is_locked() == locked
        with service(name):
            assert not session.is_locked()
