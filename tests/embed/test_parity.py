"""The engine against stock transformers, and proof that the comparison can fail."""

import itertools
from functools import partial
from unittest import mock

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

from recall.embed import Engine, Method, language, vision
from recall.embed.cpu import MappedKernels, PackedKernels, StreamedKernels, WidenedKernels
from recall.embed.devices import choose_kernels
from recall.embed.kernels import Kernels
from recall.embed.source import ModelFiles
from recall.embed.stock import Stock
from tests.embed.conftest import Bf16WithPlainProducts
from tests.embed.oracle import ROUNDING, OracleStream, distance
from tests.support import busy_picture, text_picture

CPU = torch.device("cpu")
FRAME = busy_picture(0, (384, 224))
HAS_ONEDNN = torch.backends.mkldnn.is_available()


@pytest.mark.parametrize("size", [(1920, 1080), (1024, 768), (600, 1000), (333, 97), (20, 30)])
def test_exact_mode_matches_stock(engine, stock, size):
    frame = busy_picture(1, size)
    vector = engine.stream(exact=True).embed(frame)
    assert vector.dtype == np.float32
    assert distance(vector, stock.embed(frame)) < ROUNDING


def test_transparency_is_laid_on_white_as_stock_does(engine, stock):
    frame = FRAME.copy()
    frame.putalpha(Image.linear_gradient("L").resize(frame.size))
    assert distance(engine.stream(exact=True).embed(frame), stock.embed(frame)) < ROUNDING


@pytest.mark.parametrize("text", ["a red chart", "", "\nnaïve 发票 $61.66", "word " * 150])
def test_text_matches_stock(engine, stock, text):
    assert distance(engine.embed_text(text), stock.embed_text(text)) < ROUNDING


def test_a_query_is_untouched_by_those_before_it(engine, stock):
    engine.embed_text("x" * 5000)
    engine.embed_text("other", "Another instruction")
    for text in ("a much longer query than the next", "short"):
        assert distance(engine.embed_text(text), stock.embed_text(text)) < ROUNDING


def test_the_test_model_tells_frames_apart(engine):
    frames = [busy_picture(seed) for seed in range(4)]
    frames += [text_picture("quarterly invoice", "total due"), text_picture("flight to Lisbon", "gate", "14")]
    vectors = [engine.stream(exact=True).embed(frame) for frame in frames]
    assert max(a @ b for a, b in itertools.combinations(vectors, 2)) < 0.95


def no_deepstack(patch):
    run = language.LanguageModel.__call__
    patch.setattr(
        language.LanguageModel, "__call__", lambda self, inputs, *rest: run(self, inputs[:1], *rest)
    )


def rows_and_columns_swapped_in_the_vision_tower(patch):
    coordinates = vision._patch_coordinates
    patch.setattr(vision, "_patch_coordinates", lambda *size: coordinates(*size).flip(0))


def rows_and_columns_swapped_in_the_language_model(patch):
    rotations = language.LanguageModel.rotations
    patch.setattr(language.LanguageModel, "rotations", lambda self, at: rotations(self, at[:, [0, 2, 1]]))


def patches_renumbered_after_pruning(patch):
    select = vision.PatchPositions.__getitem__
    patch.setattr(vision.PatchPositions, "__getitem__", lambda self, at: select(self, torch.arange(len(at))))


def tokens_renumbered_after_pruning(patch):
    run = language.LanguageModel.__call__

    def renumbered(self, inputs, _, *rest):
        every = self.rotations(language.image_prompt_positions(44, 7, 12, 15))
        return run(self, inputs, torch.cat([every[: inputs.shape[1] - 15], every[-15:]]), *rest)

    patch.setattr(language.LanguageModel, "__call__", renumbered)


def exact_gelu_in_the_blocks(patch, gelu=F.gelu):
    patch.setattr(F, "gelu", lambda x, approximate="none": gelu(x))


def tanh_gelu_in_the_mergers(patch, gelu=F.gelu):
    patch.setattr(F, "gelu", lambda x, approximate="none": gelu(x, approximate="tanh"))


def pooling_before_the_norm(patch):
    build = language.LanguageModel.__init__

    def without_final_norm(self, *arguments):
        build(self, *arguments)
        self._final_norm = lambda rows: rows

    patch.setattr(language.LanguageModel, "__init__", without_final_norm)


@pytest.mark.parametrize(
    "mistake",
    [
        no_deepstack,
        rows_and_columns_swapped_in_the_vision_tower,
        rows_and_columns_swapped_in_the_language_model,
        exact_gelu_in_the_blocks,
        tanh_gelu_in_the_mergers,
        pooling_before_the_norm,
    ],
)
def test_parity_catches(mistake, tiny_model, engine, stock, monkeypatch):
    expected = stock.embed(FRAME)
    assert distance(engine.stream(exact=True).embed(FRAME), expected) < ROUNDING
    mistake(monkeypatch)
    mistaken = Engine.load(tiny_model, "cpu", "float32")
    assert distance(mistaken.stream(exact=True).embed(FRAME), expected) > 2 * ROUNDING


@pytest.mark.parametrize("mistake", [patches_renumbered_after_pruning, tokens_renumbered_after_pruning])
def test_pruned_parity_catches(mistake, engine, stock, monkeypatch):
    whole, pruned = stock.embed(FRAME), OracleStream(stock, Method()).embed(FRAME)
    assert distance(engine.stream().embed(FRAME), pruned) < ROUNDING
    mistake(monkeypatch)
    assert distance(engine.stream(exact=True).embed(FRAME), whole) < ROUNDING  # harmless with nothing pruned
    assert distance(engine.stream().embed(FRAME), pruned) > 2 * ROUNDING


def where(available, reason, make_kernels, name):
    return pytest.param(make_kernels, id=name, marks=pytest.mark.skipif(not available, reason=f"no {reason}"))


def widened_without_onednn():
    with mock.patch.object(torch.backends.mkldnn, "is_available", return_value=False):
        return WidenedKernels()


def mean_error(embed, stock):
    return np.mean([distance(embed(frame), stock.embed(frame)) for frame in map(busy_picture, range(6))])


@pytest.fixture(scope="module")
def stock_errors(tiny_model, stock):
    """How far stock itself strays in each precision."""
    rough = {
        dtype: mean_error(Stock(tiny_model, dtype).embed, stock) for dtype in (torch.bfloat16, torch.float16)
    }
    return rough | {torch.float32: ROUNDING / 2}


@pytest.mark.parametrize(
    "make_kernels",
    [
        pytest.param(WidenedKernels, id="widened"),
        pytest.param(widened_without_onednn, id="widened-blas"),
        pytest.param(StreamedKernels, id="streamed"),
        pytest.param(lambda: MappedKernels(CPU, torch.bfloat16), id="mapped"),
        pytest.param(lambda: Kernels(CPU, torch.bfloat16), id="portable-bf16"),
        pytest.param(lambda: Kernels(CPU, torch.float16), id="portable-fp16"),
        pytest.param(lambda: Bf16WithPlainProducts(CPU, torch.bfloat16), id="packed-attention-bf16"),
        where(HAS_ONEDNN, "oneDNN", lambda: PackedKernels(CPU, torch.float32), "packed-fp32"),
        where(
            HAS_ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported(),
            "bf16 in oneDNN on this CPU",
            lambda: PackedKernels(CPU, torch.bfloat16),
            "packed-bf16",
        ),
        *(
            where(available, device, partial(choose_kernels, device, dtype, 0), f"{device}-{dtype}")
            for device, available in [("cuda", torch.cuda.is_available()), ("mps", torch.mps.is_available())]
            for dtype in ("auto", "float32")
        ),
    ],
)
def test_each_set_of_kernels_is_as_right_as_its_precision_allows(
    make_kernels, stock_errors, tiny_model, engine, stock, monkeypatch
):
    monkeypatch.setattr(WidenedKernels, "STRIP_VALUES", 5000)  # several uneven strips to a matrix
    monkeypatch.setattr(PackedKernels, "SCORES_AT_ONCE", 50_000)
    other = Engine(ModelFiles(tiny_model), make_kernels())
    other.kernels.batch_rows = 200  # and several uneven batches to a frame
    dtype = other.kernels.dtype
    assert mean_error(other.stream(exact=True).embed, stock) < 1.5 * stock_errors[dtype]

    # A pruned frame has fewer rows to average its rounding over.
    tolerance = {torch.float32: ROUNDING, torch.float16: 0.01, torch.bfloat16: 0.08}[dtype]
    ours, reference, frame = other.stream(), engine.stream(), busy_picture(2)
    for patch in (
        busy_picture(3, (96, 64)),
        busy_picture(4, (96, 64)),
        Image.new("RGB", (400, 200), "white"),
    ):
        frame.paste(patch, (200, 100))
        assert distance(ours.embed(frame), reference.embed(frame)) < tolerance
    assert ours.work.kind == "update"
    assert distance(other.embed_text("a red chart"), engine.embed_text("a red chart")) < tolerance
