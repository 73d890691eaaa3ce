"""Pruning and reuse, against the oracle."""

import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageChops, ImageDraw

from recall.embed import Method
from recall.embed.blocks import likeness, to_blocks
from recall.embed.plan import ONE_OFF, prune
from tests.embed.oracle import ROUNDING, OracleStream, cut, distance, kept_blocks
from tests.support import busy_picture

SIZE = (256, 160)


def edited_frames(seed, count):
    rng = random.Random(seed)
    frame = busy_picture(seed, SIZE)
    for _ in range(count):
        yield frame
        frame = frame.copy()
        x, y = 32 * rng.randrange(8), 32 * rng.randrange(5)
        match rng.choice(["type", "type", "wipe", "wipe", "paste", "fade", "fade", "scroll", "nothing"]):
            case "type":
                ImageDraw.Draw(frame).text((x + 3, y + 9), rng.randbytes(4).hex(), "red")
            case "wipe":
                frame.paste("white", (x, y, x + 96, y + 64))
            case "paste":
                frame.paste(busy_picture(rng.random(), (96, 64)), (x, y))
            case "fade":
                frame.paste(frame.crop((0, 0, 96, 96)).point(lambda level: max(level - 5, 0)))
            case "scroll":
                frame = ImageChops.offset(frame, 0, -rng.randrange(5, 40))


METHODS = [
    Method(),
    Method(reuse_language="prefix"),
    Method(reuse_language="off"),
    Method(reuse_vision=False),
    Method(prune=False),
    Method(skip=False, refresh_every=4),
    Method(refresh_every=None, refresh_above=1.0),
]


@pytest.mark.parametrize(("seed", "method"), [*enumerate(METHODS), (11, Method()), (12, Method())])
def test_random_edits_match_the_oracle(engine, stock, seed, method):
    stream, oracle = engine.stream(method=method), OracleStream(stock, method)
    for frame in edited_frames(seed, 24):
        assert distance(stream.embed(frame), oracle.embed(frame)) < ROUNDING
        assert (stream.work.computed_blocks, stream.work.kept_blocks) == (
            len(oracle.computed),
            len(oracle.kept),
        )


def pruned(image):
    blocks = to_blocks(torch.from_numpy(np.array(image)))
    return prune(likeness(blocks, blocks))


@given(
    arrays(np.uint8, st.tuples(st.integers(2, 8), st.integers(2, 8)), elements=st.sampled_from([0, 8, 9, 99]))
)
def test_pruning_matches_the_oracle(levels):
    image = Image.fromarray(levels.repeat(32, 0).repeat(32, 1)).convert("RGB")
    assert set(map(tuple, np.argwhere(pruned(image)))) == kept_blocks(cut(image))


def test_a_blank_screen_keeps_its_corner_and_one_block_a_tile():
    assert pruned(Image.new("RGB", (1280, 704), "white")).sum() == 1 + 14 * 8


def test_a_slow_fade_is_noticed_once_it_adds_up(engine):
    stream, kinds = engine.stream(), []
    for level in (100, 104, 108, 112):
        stream.embed(Image.new("RGB", SIZE, (level,) * 3))
        kinds.append(stream.work.kind)
    assert kinds == ["refresh", "skip", "skip", "refresh"]


def test_every_tenth_computed_frame_is_a_refresh(engine):
    stream, frame, refreshed = engine.stream(), busy_picture(0, SIZE), []
    for number in range(21):
        frame.paste((255 * (number % 2), 0, 9), (4, 4, 12, 12))
        stream.embed(frame)
        if stream.work.kind == "refresh":
            refreshed.append(number)
        stream.embed(frame)
        assert (stream.work.kind, stream.work.macs) == ("skip", 0)
    assert refreshed == [0, 10, 20]


def test_a_block_that_only_leaves_still_changes_the_vector(engine, stock):
    stream, oracle = engine.stream(), OracleStream(stock, Method())
    blank = Image.new("RGB", SIZE, "white")
    marked = blank.copy()
    marked.paste("black", (230, 134, 250, 154))
    before = stream.embed(marked), oracle.embed(marked)
    after = stream.embed(blank)
    assert (stream.work.kind, stream.work.computed_blocks) == ("update", 0)
    assert distance(after, oracle.embed(blank)) < ROUNDING < distance(after, before[0])


def test_a_new_size_starts_afresh(engine):
    stream, other = engine.stream(), busy_picture(1, (320, 192))
    stream.embed(busy_picture(0, SIZE))
    assert distance(stream.embed(other), engine.stream().embed(other)) < ROUNDING


def test_other_work_between_layers_leaves_the_frame_alone(engine):
    frame, answers = busy_picture(0, SIZE), []
    vector = engine.stream().embed(
        frame, lambda: answers.append(engine.stream().embed(busy_picture(1, SIZE)))
    )
    assert len(answers) == 5 + 4
    assert distance(vector, engine.stream().embed(frame)) < ROUNDING


def test_an_interrupted_frame_does_not_poison_the_next(engine):
    stream, first, second = engine.stream(), busy_picture(0, SIZE), busy_picture(1, SIZE)
    stream.embed(first)
    with pytest.raises(ZeroDivisionError):
        stream.embed(second, lambda: 1 / 0)
    assert distance(stream.embed(second), engine.stream().embed(second)) < ROUNDING


def test_a_one_off_is_the_first_vector_of_a_stream(engine):
    frame = busy_picture(0, SIZE)
    assert distance(engine.stream(method=ONE_OFF).embed(frame), engine.stream().embed(frame)) < ROUNDING
