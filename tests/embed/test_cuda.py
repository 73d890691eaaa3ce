"""Buckets, padding and replay. Where there is no GPU, a tape of torch's operations stands in for a graph."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from recall.embed import Engine, Method
from recall.embed.cuda import GraphKernels
from recall.embed.image import as_model_sees
from recall.embed.source import ModelFiles
from tests.embed.oracle import ROUNDING, distance
from tests.embed.test_stream import edited_frames
from tests.support import busy_picture, photo

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Tape(TorchDispatchMode):
    """Like a graph, it repeats the same operations on the same buffers, and runs no Python of the pass."""

    replays = 0

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        assert all(isinstance(leaf, torch.Tensor) for leaf in tree_leaves(result)), "a value went to the host"
        self.steps.append((operation, args, kwargs or {}, result))
        return result

    def replay(self):
        Tape.replays += 1
        fresh = {}
        for operation, args, kwargs, recorded in self.steps:
            args, kwargs = tree_map(lambda leaf: fresh.get(id(leaf), leaf), (args, kwargs))
            result = operation(*args, **kwargs)
            fresh.update(zip(map(id, tree_leaves(recorded)), tree_leaves(result), strict=True))


@pytest.fixture
def graphs(tiny_model, monkeypatch):
    def record(self, operations):
        with Tape() as tape:
            operations()
        return tape.replay

    if DEVICE.type == "cpu":
        monkeypatch.setattr(GraphKernels, "_record", record)
        monkeypatch.setattr(Tape, "replays", 0)
    return Engine(ModelFiles(tiny_model), GraphKernels(DEVICE, torch.float32))


@pytest.mark.parametrize("method", [Method(), Method(reuse_language="prefix"), Method(reuse_vision=False)])
def test_padding_and_replay_change_neither_the_vectors_nor_the_count_of_work(graphs, engine, method):
    ours, eager = graphs.stream(method=method), engine.stream(method=method)
    for frame in edited_frames(3, 24):
        assert distance(ours.embed(frame), eager.embed(frame)) < ROUNDING
        assert ours.work == eager.work
    assert DEVICE.type == "cuda" or Tape.replays > 20


def test_a_query_between_passes_is_right_and_stays_out_of_the_graph(graphs, engine):
    ours, eager, answers = graphs.stream(), engine.stream(), []
    for frame in edited_frames(4, 8):
        vector = ours.embed(frame, lambda: answers.append(graphs.embed_text("a red chart")))
        assert distance(vector, eager.embed(frame)) < ROUNDING
    expected = engine.embed_text("a red chart")
    assert max(distance(answer, expected) for answer in answers) < ROUNDING


@given(st.integers(1, 900))
def test_a_bucket_holds_its_rows_with_little_waste(count):
    assert count <= GraphKernels(DEVICE, torch.float32).padded(count, 900) <= max(count + 15, 1.5 * count)


def test_the_buckets_are_few():
    buckets = {GraphKernels(DEVICE, torch.float32).padded(count, 880) for count in range(1, 881)}
    assert sorted(buckets) == [16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 880]


@pytest.mark.parametrize(
    "size", [(1920, 1080), (3840, 2160), (1366, 768), (1080, 1920), (20, 30), (640, 352)]
)
def test_resizing_on_the_card_is_pillows_but_for_rounding(size):
    picture = busy_picture(1, size).convert("RGBA")
    picture.paste(photo(1, (320, 176)), (7, 9))
    ours = GraphKernels(DEVICE, torch.float32).as_model_sees(picture).cpu().numpy()
    errors = np.abs(ours.astype(int) - np.asarray(as_model_sees(picture)))
    assert (errors.max() <= 2, errors.mean() < 0.005) == (True, True)


def test_queries_of_any_length_in_any_order_are_unchanged_by_padding_and_replay(graphs, engine):
    for length in (0, 3, 40, 5, 5, 2000, 41, 1, 2000, 39, 2000):
        text = ("a red chart " * 200)[:length]
        assert distance(graphs.embed_text(text), engine.embed_text(text)) < ROUNDING
