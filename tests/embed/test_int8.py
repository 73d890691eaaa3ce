import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from make_model import make_config

from recall.embed import Engine, int8, int8_check
from recall.embed.config import ModelConfig
from recall.embed.cpu import WidenedKernels
from recall.embed.memory import footprint
from recall.embed.source import ModelFiles
from recall.errors import ModelError
from tests.support import busy_picture, rewrite

pytestmark = pytest.mark.skipif(not int8.largest_weight(), reason="torch has no int8 kernels here")


def relative_error(weight, rows, bias=None):
    right = torch.nn.functional.linear(rows, weight, bias)
    return ((int8.quantised_linear(weight, bias)(rows) - right).norm(dim=1) / right.norm(dim=1)).max()


@given(st.integers(1, 40), st.sampled_from([48, 64, 200, 1024]), st.integers(32, 90), st.floats(0, 4))
def test_products_are_close_whatever_the_shape_and_the_rows_sizes(rows, inputs, outputs, spread):
    torch.manual_seed(rows)
    sizes = 10 ** (spread * torch.randn(rows, 1).clamp(-1, 1))
    assert (
        relative_error(torch.randn(outputs, inputs), sizes * torch.randn(rows, inputs), torch.randn(outputs))
        < 0.04
    )


def test_the_rotation_saves_the_small_channels_from_an_outlier(monkeypatch):
    torch.manual_seed(0)
    weight, rows = torch.randn(64, 1024), torch.randn(8, 1024)
    rows[:, 7], weight[:, 7] = 200, 0
    assert relative_error(weight, rows) < 0.15
    monkeypatch.setattr(int8, "GROUP", 1)
    assert relative_error(weight, rows) > 0.4


@given(st.floats(-1e4, 1e4).filter(lambda value: abs(value) > 1e-4))
def test_a_peak_of_either_sign_does_not_wrap_around(value):
    rows = torch.zeros(1, 64)
    rows[0, 0] = value  # which the rotation makes the peak of every channel
    assert int8.quantised_linear(torch.eye(64), None)(rows)[0, 0] == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize("broken", [torch.nan, torch.inf])
def test_a_row_that_is_not_finite_stays_so(broken):
    rows = torch.ones(2, 64)
    rows[1, 5] = broken
    assert int8.quantised_linear(torch.ones(4, 64), None)(rows).isfinite().any(dim=1).tolist() == [
        True,
        False,
    ]


def test_rows_of_zeros_give_the_bias():
    assert int8.quantised_linear(torch.ones(4, 64), torch.ones(4))(torch.zeros(2, 64)).eq(1).all()


@pytest.fixture
def calm_model(tiny_model, tmp_path):
    """With ordinary attention. The tiny model's sharp attention puts it on the very edge of passing."""

    def calm(tensors):
        for name in tensors:
            tensors[name] /= 3 if "q_norm" in name else 1

    return rewrite(shutil.copytree(tiny_model, tmp_path / "calm"), calm)


@pytest.fixture
def touchy_model(calm_model):
    """The same function, but one product's input has channels too large for eight bits."""

    def add_outliers(tensors):
        tensors["model.visual.merger.norm.weight"][::8] *= 1024
        tensors["model.visual.merger.norm.bias"][::8] *= 1024
        tensors["model.visual.merger.linear_fc1.weight"][:, ::8] /= 1024

    return rewrite(calm_model, add_outliers)


def test_auto_takes_int8_after_one_check_and_stays_close(calm_model, tmp_path, monkeypatch, either_cpu):
    assert isinstance(Engine.load(calm_model, "cpu", verdicts=tmp_path).kernels, int8.Int8Kernels)
    monkeypatch.delattr(int8_check, "check")
    again, frame = Engine.load(calm_model, "cpu", verdicts=tmp_path), busy_picture(0)
    assert isinstance(again.kernels, int8.Int8Kernels)
    assert (
        again.stream().embed(frame) @ Engine.load(calm_model, "cpu", "float32").stream().embed(frame) > 0.99
    )


def test_a_sensitive_product_is_found_and_kept_in_16_bits(touchy_model):
    verdict = int8_check.check(ModelFiles(touchy_model), WidenedKernels(), lambda _: True)
    assert verdict.passed
    assert "model.visual.merger.linear_fc1" in verdict.spared
    assert len(verdict.spared) < 12


def test_no_more_is_spared_than_fits(touchy_model):
    def fits(kernels):
        return len(kernels._spared) <= 1

    verdict = int8_check.check(ModelFiles(touchy_model), WidenedKernels(), fits)
    assert verdict.spared == {"model.visual.merger.linear_fc1"}


def test_auto_stays_in_16_bits_when_the_check_fails(touchy_model, monkeypatch):
    monkeypatch.setattr(int8_check, "SPARED_SHARES", (0.0,))
    assert not isinstance(Engine.load(touchy_model, "cpu").kernels, int8.Int8Kernels)
    barely = footprint(ModelConfig.read(touchy_model / "config.json"), lambda _: 1, 2)
    with pytest.raises(ModelError, match=r"since int8 failed its check \(cosine 0\.\d+\)"):
        Engine.load(touchy_model, "cpu", memory_limit=barely.fixed + barely.per_stream)


def test_the_real_model_fits_the_default_limit_of_an_8_gb_laptop_only_in_int8():
    config = ModelConfig.model_validate(make_config("full"))
    assert footprint(config, lambda _: 1, 2).streams_within(4 * 10**9) == 1
    assert footprint(config, lambda _: 2, 4).streams_within(6 * 10**9) == 1
    with pytest.raises(ModelError, match=r"needs 5\.\d GB of memory in bf16, and its limit is 4.0 GB"):
        footprint(config, lambda _: 2, 2).require(4 * 10**9, "in bf16")
