import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageDraw

from recall import RecallError
from recall.indexing.reel import Reel
from recall.pictures import layout, patcher
from recall.pictures.cells import in_long_runs, to_pixels
from recall.pictures.sheets import Sheet
from tests.screens import Screen, actions
from tests.support import add_frames, at, busy_picture, photo


def costs(store, images):
    reel = Reel(store, "screen")
    return [reel.add(at(2 * number), to_pixels(image)).picture_bytes for number, image in enumerate(images)]


def stored_colours(store):
    """All that the store holds, whether or not any frame shows it."""
    sheets = [
        Sheet(*row).cells() for row in store.db.execute("SELECT number, first_column, data FROM sheets")
    ]
    layouts = [layout.unpack(packed) for (packed,) in store.db.execute("SELECT layout FROM pictures")]
    values = [*(cells & 0xFFFFFF for cells in sheets), *(~one[one < 0] for one in layouts)]
    return {int(colour) for some in values for colour in np.unique(some)}


@given(actions, st.randoms(use_true_random=True))
def test_pictures_come_back_exact_and_deleted_ones_leave_no_pixel_of_their_own(store, actions, rng):
    screen, reel, shown, own_colour = Screen(), Reel(store, "screen"), {}, {}
    for number, action in enumerate(actions):
        picture, colour = screen.act(*action), 0x00FE01 + number
        x, y = rng.randrange(400), rng.randrange(180)
        picture.paste(tuple(colour.to_bytes(3)), (x, y, x + rng.randint(1, 90), y + rng.randint(1, 60)))
        frame_id = reel.add(at(2 * number), to_pixels(picture)).frame_id
        shown[frame_id], own_colour[frame_id] = picture, colour
        if rng.random() < 0.3:  # while the run is still being written
            doomed = rng.choice(list(shown))
            rng.choice([store.eraser.delete_frames, store.eraser.delete_pictures])([doomed])
            del shown[doomed]
    for frame_id, picture in shown.items():
        assert store.pictures.get(frame_id) == picture
    assert stored_colours(store) & set(own_colour.values()) == {own_colour[frame_id] for frame_id in shown}
    counted = "SELECT (SELECT total(length(data)) FROM sheets) + (SELECT total(length(layout)) FROM pictures)"
    assert store.db.execute("SELECT total(picture_bytes) FROM runs").get == store.db.execute(counted).get
    store.eraser.delete_frames(list(own_colour))


@pytest.mark.parametrize("size", [(1, 1), (31, 33), (33, 31), (16_383, 90), (90, 16_383)])
def test_any_shape_comes_back(store, size):
    first = Image.new("RGB", size, "teal")
    first.paste(busy_picture(0), (size[0] - 600, size[1] - 300))
    second = ImageChops.offset(first, 0, -41)
    assert [store.pictures.get(one) for one in add_frames(store, [first, second])] == [first, second]


def dense_page(seed):
    rng, image = random.Random(seed), Image.new("RGB", (800, 2000), "white")
    for top in range(0, 2000, 16):
        ImageDraw.Draw(image).text((10, top), rng.randbytes(60).hex(), "black")
    return image


PAGE = dense_page(0)


def test_scrolling_typing_and_coming_back_cost_a_fraction_of_a_new_screen(store):
    first, other = PAGE, dense_page(1).crop((0, 0, 800, 600))
    top, scrolled = first.crop((0, 0, 800, 600)), first.crop((0, 37, 800, 637))
    typed = scrolled.copy()
    ImageDraw.Draw(typed).text((745, 300), "hello", "black")
    whole, scrolling, typing, switching, back, up = costs(store, [top, scrolled, typed, other, typed, top])
    assert switching > whole * 0.9
    assert scrolling < whole / 6
    assert max(typing, back, up) < whole / 20


def test_no_frame_draws_on_more_than_a_few_screens_of_sheets(store):
    # Each picture is mostly new, and keeps for good a sliver of every one before it.
    pictures = [dense_page(seed).crop((0, 0, 800, 300)) for seed in range(12)]
    for number, picture in enumerate(pictures[1:], start=1):
        picture.paste(pictures[number - 1].crop((0, 0, 32 * number, 300)))
    last = add_frames(store, pictures)[-1]
    numbers = layout.sheets_in(layout.unpack(store.db.execute("SELECT layout FROM pictures").get[-1]))
    decoded = sum(store.pictures._sheet(1, number).cells().size for number in numbers)
    assert decoded <= (patcher.MAX_SCREENS_TO_DECODE + 0.5) * 800 * 300
    assert store.pictures.get(last) == pictures[-1]


@settings(max_examples=20)
@given(st.integers(0, 40), st.integers(0, 40))
def test_a_photo_is_lossy_and_everything_around_it_exact(store, left, top):
    picture, place = PAGE.crop((0, 0, 500, 380)), (left + 50, top + 50, left + 350, top + 270)
    picture.paste(photo(0, (300, 220)), place)
    error = np.array(ImageChops.difference(store.pictures.get(add_frames(store, [picture])[0]), picture))
    inside = error[place[1] : place[3], place[0] : place[2]]
    assert 0 < inside.mean() < 6
    inside[:] = 0
    assert not error.any()


def test_a_screen_full_of_photo_costs_no_more_than_one_lossy_picture(store):
    assert costs(store, [photo(0, (640, 360))])[0] < 640 * 360 / 8


def test_soft_video_is_lossy_and_text_that_never_rests_is_not(store):
    soft = (
        photo(0, (40, 24)).resize((1280, 720), Image.Resampling.BICUBIC).point(lambda level: level // 3 * 3)
    )
    still, playing = (Reel(store).add(at(0), to_pixels(soft), restless=one) for one in (False, True))
    assert playing.picture_bytes < still.picture_bytes / 4
    log = PAGE.crop((0, 0, 700, 380))
    assert store.pictures.get(Reel(store).add(at(0), to_pixels(log), restless=True).frame_id) == log


def test_deleting_a_frame_leaves_a_neighbours_photo_as_it_was(store):
    covered = photo(0)
    covered.paste("white", (0, 0, 300, 352))
    first, second = add_frames(store, [photo(0), covered])
    before = store.pictures.get(second)
    store.eraser.delete_frames([first])
    assert store.pictures.get(second) == before
    assert not (store.pictures._sheet(1, 0).cells()[:, :9] & 0xFFFFFF).any()


def test_deleting_a_frame_whose_photo_still_shows_rewrites_nothing(store):
    ids, sheets = add_frames(store, [photo(0)] * 3), "SELECT data FROM sheets"
    before = store.db.execute(sheets).fetchall()
    store.eraser.delete_frames(ids[:1])
    assert store.db.execute(sheets).fetchall() == before


def test_a_picture_that_was_let_go_says_so(store):
    store.eraser.delete_pictures(add_frames(store, [busy_picture(0)]))
    with pytest.raises(RecallError, match="let go to save space"):
        store.pictures.get(1)


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(1, 12))
def test_long_runs_are_those_of_the_definition(marks, length):
    windows = [range(start, start + length) for start in range(len(marks) - length + 1)]
    expected = {row for window in windows if all(marks[row] for row in window) for row in window}
    assert set(np.flatnonzero(in_long_runs(np.array(marks)[:, None], length))) == expected
