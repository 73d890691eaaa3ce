import pytest
from hypothesis import given, settings
from PIL import Image, ImageDraw, ImageFont

from recall.indexing.backlog import Consumer
from recall.indexing.text import TextIndexer
from recall.ocr.models import load_model
from recall.ocr.reader import Reader
from recall.scene import Box, Caption, Line, Window
from recall.store.jobs import Backlog, Stage
from tests.screens import PITCH, Screen, actions
from tests.support import add_frames, photo, text_picture


class Counting:
    def __init__(self, model):
        self.model, self.pieces = model, 0

    def read(self, pieces):
        self.pieces += len(pieces)
        return self.model.read(pieces)


@pytest.fixture(scope="module")
def model():
    return load_model("default")


@pytest.fixture
def reader(model):
    return Reader(Counting(model))


def texts(lines):
    return [line.text for line in lines]


def written(text, font, size, background, ink):
    image = Image.new("RGB", (30 * size, 3 * size), background)
    ImageDraw.Draw(image).text((size, size), text, ink, ImageFont.truetype(font, size))
    return image


@pytest.mark.parametrize("colours", [{}, {"background": "#1e1e2e", "ink": "#e0e0e0"}])
def test_lines_come_with_their_boxes(reader, colours):
    first, second = reader.read(text_picture("Invoice number 48213", "due on Friday", **colours))
    assert (first.text, second.text) == ("Invoice number 48213", "due on Friday")
    assert first.box.holds_centre_of(Box(24, 24, 220, 28))
    assert second.box.holds_centre_of(Box(24, 68, 150, 28))


@pytest.mark.parametrize("size", [(640, 352), (1, 1), (20, 3000), (3000, 20)])
def test_a_blank_picture_of_any_shape_has_no_lines(reader, size):
    assert reader.read(Image.new("RGB", size, "white")) == []


@pytest.mark.parametrize("size", [14, 28])
@pytest.mark.parametrize(
    ("background", "ink"), [("white", "black"), ("#1e1e2e", "#a0a0b0"), ("#c33", "#3a3")]
)
@pytest.mark.parametrize(
    ("text", "font"),
    [
        ("Meeting notes: mini budget 2027", "DejaVuSans.ttf"),
        ("git rebase --onto main feature_x", "DejaVuSansMono.ttf"),
        ("Crème brûlée für señor Gonçalves", "LiberationSans-Regular.ttf"),
        ("请在周五之前提交发票", "wqy-microhei.ttc"),
    ],
)
def test_the_default_scripts_are_read_in_any_theme_and_at_twice_the_scale(
    reader, text, font, size, background, ink
):
    assert texts(reader.read(written(text, font, size, background, ink))) == [text]


@pytest.mark.parametrize(("size", "pitch"), [(14, 17), (16, 19), (16, 20)])
def test_underscores_in_the_row_above_are_no_accents(reader, size, pitch):
    picture, font = Image.new("RGB", (500, 80), "#1e1e2e"), ImageFont.truetype("DejaVuSansMono.ttf", size)
    rows = ["test_a_b__gy_print_/tmp/_jq__a_b_test_", "recall forget --matching 4133 8832", "The_last_row"]
    for number, row in enumerate(rows):
        ImageDraw.Draw(picture).text((4, 8 + pitch * number), row, "#e0e0e0", font)
    assert rows[1] in texts(reader.read(picture))


@pytest.mark.parametrize("size", [90, 200])
def test_a_huge_heading_is_not_taken_for_borders(reader, size):
    assert texts(
        reader.read(
            written("HILL", "DejaVuSans.ttf", size, "white", "black").crop((0, 0, 5 * size, 3 * size))
        )
    ) == ["HILL"]


def test_text_on_a_photo_is_read(reader):
    picture = photo(0)
    ImageDraw.Draw(picture).text((90, 150), "Harbour at dawn", "white", ImageFont.load_default(30))
    assert texts(reader.read(picture)) == ["Harbour at dawn"]


def test_a_line_belongs_to_the_window_that_shows_it_and_never_runs_across_two(reader):
    picture, left, right = Image.new("RGB", (640, 120), "white"), Caption("A", "left"), Caption("B", "right")
    font = ImageFont.load_default(20)
    ImageDraw.Draw(picture).text((297, 30), "ends here", "black", font, anchor="ra")
    ImageDraw.Draw(picture).text((303, 30), "starts there", "black", font)
    ImageDraw.Draw(picture).text((200, 92), "on the desktop", "black", font)
    lines = reader.read(picture, [Window(right, Box(300, 0, 340, 80)), Window(left, Box(0, 0, 500, 80))])
    assert {line.text: line.caption for line in lines} == {
        "ends here": left,
        "starts there": right,
        "on the desktop": None,
    }


@settings(max_examples=25)
@given(actions)
def test_no_line_is_lost_or_left_stale(reader, store, actions):
    screen, pictures, expected = Screen(), [], []
    for action in actions:
        pictures.append(screen.act(*action))
        expected.append(screen.lines())
    ids = add_frames(store, pictures)
    for frame, picture, truth in zip(store.frames.get_many(ids), pictures, expected, strict=True):
        store.words.put(frame, reader.read(store.pictures.get(frame.id)))
        found = {
            (line.box.top + line.box.height // 2, line.text)
            for line in store.words.on_frame(frame)
            if line.box.left > 75
        }
        for top, text in truth:
            on_its_row = {one for one in found if top <= one[0] < top + PITCH}
            if 0 <= top <= picture.height - PITCH:  # the edge may cut the others
                assert [one[1] for one in on_its_row] == [text]
            found -= on_its_row
        assert found == set()


def test_only_new_lines_reach_the_model(reader):
    screen, counts = Screen(pages=[[f"line {number}" for number in range(60)], ["elsewhere"]]), []
    for action in [("nothing", 0), ("scroll", 2 * PITCH), ("type", 1), ("switch", 0), ("switch", 0)]:
        before = reader._model.pieces
        reader.read(screen.act(*action))
        counts.append(reader._model.pieces - before)
    assert counts == [12, 2, 1, 0, 0]


def test_what_was_read_as_another_script_is_read_again(store, model, monkeypatch):
    monkeypatch.setattr("recall.indexing.text.load_model", lambda script: model)
    first, second = add_frames(store, [text_picture("marmalade")] * 2)
    store.words.put(store.frames.get(first), [Line("garbage", Box(30, 34, 50, 8))])
    store.jobs.finish(Stage.TEXT, first)
    Consumer(store, TextIndexer(store, "thai"), Backlog(Stage.TEXT)).index_next()
    assert texts(store.words.on_frame(store.frames.get(second))) == ["marmalade"]


def test_a_new_worker_takes_the_last_frames_lines_from_the_store(store, model, monkeypatch):
    counting, screen = Counting(model), Screen()
    monkeypatch.setattr("recall.indexing.text.load_model", lambda script: counting)
    add_frames(store, [screen.picture(), screen.act("type", 2)])
    for _ in range(2):
        counting.pieces = 0
        Consumer(store, TextIndexer(store, "default"), Backlog(Stage.TEXT)).index_next()
    assert counting.pieces == 1
    assert sorted(texts(store.words.on_frame(store.frames.get(2)))) == sorted(
        ["Menu", *(text for _, text in screen.lines())]
    )
