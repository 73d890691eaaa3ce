import pytest

from recall.privacy.badge import Verdict
from recall.privacy.browsers import Browsers
from recall.scene import Box, Caption, LiveWindow, Window


@pytest.mark.parametrize(
    ("app", "title", "verdict"),
    [
        ("firefox", "News — Mozilla Firefox", Verdict.ORDINARY),
        ("firefox", "About Private Browsing — Mozilla Firefox", Verdict.ORDINARY),
        ("firefox", "Mozilla Firefox", Verdict.ORDINARY),
        ("firefox", "News — Mozilla Firefox — Mozilla Firefox Private Browsing", Verdict.PRIVATE),
        ("firefox", "News — Приватний перегляд Mozilla Firefox", Verdict.PRIVATE),
        ("firefox", "News — Mozilla Firefox — tryb prywatny", Verdict.PRIVATE),
        ("firefox", "Picture-in-Picture", Verdict.UNKNOWN),
        ("Google-chrome", "News - Google Chrome", Verdict.UNKNOWN),
        ("Brave-browser", "News - Brave", Verdict.UNKNOWN),
        ("msedge", "News - [InPrivate] - Microsoft\u200b Edge", Verdict.PRIVATE),
        ("Operations", "News", Verdict.ORDINARY),
    ],
)
def test_what_a_title_alone_can_prove(app, title, verdict):
    box = Box(0, 0, 9, 9)
    assert Browsers().judge(LiveWindow(Window(Caption(app, title), box), 1, 1, box), list, age=9) == verdict
