import pytest
from PIL import Image

from recall.ocr.reader import Reader
from recall.scene import Box
from tests.support import text_picture


@pytest.fixture(scope="module")
def reader():
    return Reader()


@pytest.mark.parametrize("colours", [{}, {"background": "#1e1e2e", "ink": "#e0e0e0"}])
def test_lines_come_with_their_boxes(reader, colours):
    first, second = reader.read(text_picture("Invoice number 48213", "due on Friday", **colours))
    assert (first.text, second.text) == ("Invoice number 48213", "due on Friday")
    assert first.box.holds_centre_of(Box(24, 24, 220, 28))
    assert second.box.holds_centre_of(Box(24, 68, 150, 28))


@pytest.mark.parametrize("size", [(640, 352), (1, 1), (20, 3000), (3000, 20)])
def test_a_blank_picture_of_any_shape_has_no_lines(reader, size):
    assert reader.read(Image.new("RGB", size, "white")) == []
