import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from PIL import Image

from recall.embed.image import model_size, to_rgb
from recall.embed.stock import stock_size
from recall.errors import ModelError


@pytest.mark.parametrize("size", [(1280, 704), (1280, 720), (1920, 1080), (3840, 2160)])
def test_a_wide_screen_becomes_1280_by_704(size):
    assert model_size(*size) == (1280, 704)


@settings(max_examples=500)
@example(47, 7000)
@given(st.integers(1, 9000), st.integers(1, 9000))
def test_sizes_follow_the_reference_and_then_stay_put(width, height):
    assume(max(width, height) < 150 * min(width, height))
    size = model_size(width, height)
    assert size == stock_size(width, height)
    assert model_size(*size) == size


def test_a_sliver_is_refused():
    with pytest.raises(ModelError, match="too narrow"):
        model_size(2, 50_000)


def test_sixteen_bit_grey_keeps_its_tone():
    assert to_rgb(Image.fromarray(np.full((4, 4), 0x8000, np.uint16))).getpixel((0, 0)) == (128, 128, 128)
