import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageDraw, ImageFont

from recall.capture.change import has_changed


def pixels(image):
    return np.asarray(image.convert("RGBX")).view(np.uint32)[..., 0]


def terminal(text, size, caret=None, back=0):
    """A line of monospaced text, with a caret after it or `back` cells into it."""
    font = ImageFont.truetype("DejaVuSansMono.ttf", size)
    cell, height = round(font.getlength("m")), sum(font.getmetrics())
    image = Image.new("RGB", (900, 120), "white")
    for column, char in enumerate(text):
        ImageDraw.Draw(image).text((10 + column * cell, 10), char, "black", font)
    x, bottom = 10 + (len(text) - back) * cell, 10 + height
    boxes = {"bar": (x, 10, x + 1, bottom), "block": (x, 10, x + cell, bottom)}
    if box := (boxes | {"underline": (x, bottom - 2, x + cell, bottom)}).get(caret):
        image.paste(ImageChops.invert(image.crop(box)), box)
    return pixels(image)


sizes = st.integers(11, 40)
carets = st.sampled_from(["bar", "block", "underline"])


@given(sizes, carets, st.integers(0, 5))
def test_a_blinking_caret_is_no_change(size, caret, back):
    assert not has_changed(terminal("$ make", size, caret, back), terminal("$ make", size))


@given(sizes, carets | st.none(), st.booleans(), st.booleans(), st.text("abilmot1", min_size=1, max_size=9))
def test_a_typed_word_is_a_change(size, caret, lit_before, lit_after, word):
    before = terminal("$ ", size, caret if lit_before else None)
    assert has_changed(before, terminal(f"$ {word}", size, caret if lit_after else None))


@pytest.mark.parametrize(("before", "after"), [("3 left", "8 left"), ("ok", "ok."), ("1", "7")])
def test_one_altered_character_is_a_change(before, after):
    assert has_changed(terminal(before, 14), terminal(after, 14))


def test_the_same_screen_is_no_change_and_a_new_size_is():
    screen = terminal("$", 14)
    assert not has_changed(screen, screen.copy())
    assert has_changed(screen, screen[1:])
