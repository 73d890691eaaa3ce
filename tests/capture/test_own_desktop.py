import sys
from contextlib import closing

import pytest

from recall.capture.desktop import open_desktop


@pytest.mark.skipif(sys.platform == "linux", reason="Linux has test desktops of its own.")
def test_every_call_into_the_system_works(tmp_path):
    with closing(open_desktop(tmp_path)) as desktop:
        assert desktop.idle_seconds() >= 0
        assert desktop.is_locked() in (False, True)
        assert all(one.extent.contains(one.window.box) for one in desktop.windows())
