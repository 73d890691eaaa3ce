import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recall.scene import Box, Caption, Window, visible_on

boxes = st.builds(Box, st.integers(0, 20), st.integers(0, 20), st.integers(0, 20), st.integers(0, 20))


@given(boxes, st.lists(boxes, max_size=6))
def test_visible_windows_are_those_that_would_paint_a_pixel(monitor, front_to_back):
    windows = [Window(Caption("App", str(number)), box) for number, box in enumerate(front_to_back)]
    canvas = np.full((40, 40), -1)
    for number, box in reversed(list(enumerate(front_to_back))):
        canvas[box.top : box.bottom, box.left : box.right] = number
    shown = canvas[monitor.top : monitor.bottom, monitor.left : monitor.right]

    repainted = np.full_like(shown, -1)
    visible = visible_on(monitor, windows)
    for window in reversed(visible):
        box = window.box
        repainted[box.top : box.bottom, box.left : box.right] = int(window.caption.title)
    assert [int(window.caption.title) for window in visible] == sorted(set(shown.flat) - {-1})
    assert (repainted == shown).all()
