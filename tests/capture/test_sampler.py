import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageDraw, ImageFont

from recall.capture import unrest
from recall.capture.sampler import Sampler
from recall.pictures.cells import to_pixels
from recall.scene import Box, Caption, Window
from tests.support import photo


def sampled(looks, interval=2, windows=(), had_input=False, cost=0, start=0):
    """The samples that these looks give, by their second."""
    sampler, samples = Sampler(), {}
    for number, pixels in enumerate(looks):
        if sample := sampler.offer(pixels, windows, start + number * interval, had_input):
            samples[number * interval] = sample
            sampler.charge(cost)
    return samples


def has_changed(before, after):
    return len(sampled([before, after])) == 2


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
    return to_pixels(image)


ELSEWHERE = [Window(Caption("Editor", ""), Box(800, 100, 20, 20), focused=True)]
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


@pytest.mark.parametrize("size", [12, 28])
@pytest.mark.parametrize(("interval", "form"), [(60, "{0}:{1:02}"), (2, "{0}:{1:02}:{2:02}")])
def test_a_clock_stops_making_frames_even_at_the_turn_of_an_hour(size, interval, form):
    seconds = range(36_000 - 20 * interval, 36_000 + 20 * interval, interval)
    faces = [form.format(f"{second // 3600:02}", second // 60 % 60, second % 60) for second in seconds]
    assert list(sampled([terminal(face, size) for face in faces], interval, ELSEWHERE, start=seconds[0])) == [
        0,
        interval,
    ]


@pytest.mark.parametrize("start", [0, 1])
def test_a_clock_in_a_tiny_bitmap_font_stops_making_frames(start):
    def face(second):
        image = Image.new("RGB", (900, 120), "white")
        text = f"14:{second // 60:02}:{second % 60:02}"
        ImageDraw.Draw(image).text((9, 9), text, "black", ImageFont.load_default_imagefont())
        return to_pixels(image)

    assert max(sampled(map(face, range(start, 1300, 2)), windows=ELSEWHERE, start=start + 1)) < 20


def test_a_spinner_makes_no_frames_and_hides_neither_a_message_nor_what_it_ends_on():
    phases = [
        terminal(f"{'◐◓◑◒'[look % 4]} {'' if look < 50 else '    new mail'}", 16) for look in range(100)
    ]
    assert list(sampled([*phases, *[terminal("✓     new mail", 16)] * 20], windows=ELSEWHERE)) == [
        0,
        2,
        100,
        212,
    ]


def test_what_the_user_changes_again_and_again_is_never_a_ticker():
    digits = [terminal(str(number), 16) for number in [*range(10)] * 9]
    assert len(sampled(digits, had_input=True)) == len(digits)


@pytest.mark.parametrize("form", ["{spin} {word}", "{word}"])
def test_words_at_a_ticker_are_all_kept(form):
    counting = [terminal(str(number), 16) for number in range(5)]
    words = ["Compiling", "Linking", "Testing", "Packing"] * 6
    then = [terminal(form.format(spin=number % 4, word=word), 16) for number, word in enumerate(words)]
    assert len(sampled(counting + then, windows=ELSEWHERE)) == 2 + len(then)


def test_a_counter_in_the_focused_window_is_kept_for_most_of_a_minute():
    assert list(sampled([terminal(f"step {number}", 16) for number in range(90)])) == list(range(0, 54, 2))


def test_words_that_replace_each_other_are_never_a_ticker():
    words = [terminal(word, 16) for word in ["pear", "plum", "kiwi", "lime", "date"] * 3]
    assert len(sampled(words, windows=ELSEWHERE)) == len(words)


def test_short_output_at_a_blinking_caret_is_a_change():
    blinks = [terminal("$ ", 16, "block" if look % 2 else None) for look in range(9)]
    assert list(sampled([*blinks, terminal("$ ok", 16)])) == [0, 18]


def test_a_clock_in_a_title_is_no_new_title():
    sampler, screen = Sampler(), terminal("", 12)
    titles = ["◐ song 0:01", "◓ song 0:03", "◑ other 0:05"]
    taken = [
        sampler.offer(screen, [Window(Caption("App", one), Box(0, 0, 9, 9))], 0, False) for one in titles
    ]
    assert list(map(bool, taken)) == [True, False, True]


VIDEO = [to_pixels(photo(seed, (192, 120))) for seed in range(7)]
HOUR_OF_VIDEO = [VIDEO[look % len(VIDEO)] for look in range(1800)]


@pytest.mark.parametrize("had_input", [False, True])
@pytest.mark.parametrize("cost", [200_000, 1_500_000])
def test_an_hour_of_video_or_of_a_game_is_rationed_by_its_cost(had_input, cost):
    samples = sampled(HOUR_OF_VIDEO, had_input=had_input, cost=cost)
    assert 20e6 < len(samples) * cost < 80e6
    assert max(samples) > 3500


def test_video_is_sampled_twice_a_minute_and_its_last_picture_at_once():
    samples = sampled([*HOUR_OF_VIDEO, HOUR_OF_VIDEO[-1]])
    late = [second for second in samples if 600 < second < 3590]
    assert set(np.diff(late)) == {unrest.LONGEST_GAP_SECONDS}
    assert all(samples[second].restless for second in late)
    assert (samples[max(samples)].pixels == HOUR_OF_VIDEO[-1]).all()


def test_typing_beside_a_video_is_all_kept_and_the_video_is_still_rationed():
    windows = [
        Window(Caption("A", ""), Box(0, 0, 900, 120), True),
        Window(Caption("B", ""), Box(900, 0, 192, 120)),
    ]
    texts = [terminal("typed" * (look % 5), 16) for look in range(200)]
    looks = [np.hstack(pair) for pair in zip(texts, HOUR_OF_VIDEO, strict=False)]
    samples = list(sampled(looks, windows=windows, had_input=True).values())
    assert all((sample.pixels[:, :900] == text).all() for sample, text in zip(samples, texts, strict=True))
    assert not any(sample.restless for sample in samples)
    assert len({sample.pixels[:, 900:].tobytes() for sample in samples[-30:]}) <= 3


@pytest.mark.parametrize("width", [192, 4000])
def test_news_beside_an_animation_in_the_same_window_is_taken_at_once(width):
    video = [np.resize(picture, (120, width)) for picture in VIDEO]
    looks = [
        np.hstack([terminal("a new message has come" * (look > 151), 16), video[look % 7]])
        for look in range(160)
    ]
    assert 304 in sampled(looks)
