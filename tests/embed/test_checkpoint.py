import math
import shutil

import pytest
import torch
from make_model import make_config

from recall.embed import Engine, source
from recall.embed.config import ModelConfig
from recall.embed.layout import tensor_shapes
from recall.embed.source import ModelFiles
from recall.errors import ModelError
from tests.embed.oracle import distance
from tests.support import rewrite

NORM = "model.language_model.norm.weight"


@pytest.fixture
def copy(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "copy")


def test_the_full_layout_has_the_published_size():
    shapes = tensor_shapes(ModelConfig.model_validate(make_config("full")))
    header_bytes = source.DEFAULT_MODEL_BYTES - 2 * sum(map(math.prod, shapes.values()))
    assert (len(shapes), header_bytes) == (625, 76_248)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors: tensors.pop(NORM), f"1 missing .such as {NORM}"),
        (lambda tensors: tensors.update({"lm_head.weight": torch.ones(1)}), "1 unexpected .such as lm_head"),
        (lambda tensors: tensors.update({NORM: torch.ones(3)}), "1 misshapen"),
    ],
)
def test_a_wrong_tensor_is_an_error(copy, change, message):
    rewrite(copy, change)
    with pytest.raises(ModelError, match=message):
        Engine.load(copy, "cpu")


@pytest.mark.parametrize("name", source.FILES)
def test_a_cut_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:200])
    with pytest.raises(ModelError, match=name):
        Engine.load(copy, "cpu")
    (copy / name).unlink()
    with pytest.raises(ModelError, match=f"has no {name}"):
        Engine.load(copy, "cpu")


def test_a_config_saved_by_transformers_loads_too(copy, stock, engine):
    stock.model.config.save_pretrained(copy)
    assert "rope_parameters" in (copy / source.CONFIG).read_text()
    assert distance(Engine.load(copy, "cpu", "float32").embed_text("chart"), engine.embed_text("chart")) == 0


@pytest.mark.parametrize("dtype", ["auto", "int8", "bfloat16"])
def test_a_vector_that_is_not_finite_is_an_error(copy, dtype):
    rewrite(
        copy, lambda tensors: tensors["model.language_model.layers.1.input_layernorm.weight"].fill_(torch.nan)
    )
    with pytest.raises(ModelError, match="not finite"):
        Engine.load(copy, "cpu", dtype).embed_text("chart")


def test_the_fingerprint_follows_the_weights_and_not_the_folder(copy, tiny_model):
    assert ModelFiles(copy).fingerprints == ModelFiles(tiny_model).fingerprints
    rewrite(copy, lambda tensors: tensors["model.language_model.layers.1.mlp.up_proj.weight"].neg_())
    assert ModelFiles(copy).fingerprints != ModelFiles(tiny_model).fingerprints


@pytest.mark.parametrize(
    ("options", "message"), [({"device": "tpu"}, "no 'tpu'"), ({"dtype": "int3"}, "'int3'")]
)
def test_an_impossible_choice_is_named(tiny_model, options, message):
    with pytest.raises(ModelError, match=message):
        Engine.load(tiny_model, **options)
