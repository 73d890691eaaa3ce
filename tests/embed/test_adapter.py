"""LoRA, against peft."""

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import Qwen3VLForConditionalGeneration

from recall.embed import Engine
from recall.embed.cpu import WidenedKernels
from recall.embed.source import ModelFiles
from recall.embed.stock import Stock
from recall.errors import ModelError
from recall.indexing.visual import maker_of
from tests.embed.oracle import ROUNDING, distance
from tests.support import busy_picture

FRAME = busy_picture(0, (384, 224))
KEY = "base_model.model.model.language_model.layers.0.self_attn.k_proj.lora_{}.weight"


def train(tiny_model, folder, **options):
    """Saves a random adapter as peft does, and gives stock with it applied."""
    torch.manual_seed(len(options))
    whole = Qwen3VLForConditionalGeneration.from_pretrained(tiny_model, dtype=torch.float32)
    get_peft_model(whole, LoraConfig(r=4, init_lora_weights=False, **options)).save_pretrained(folder)
    adapted = Stock(tiny_model, torch.float32)
    adapted.model = whole.model.eval()
    return adapted


@pytest.fixture(scope="module")
def trained(tiny_model, tmp_path_factory):
    frames, queries = tmp_path_factory.mktemp("frames"), tmp_path_factory.mktemp("queries")
    everywhere = ["qkv", "linear_fc1", "linear_fc2", "q_proj", "v_proj", "o_proj", "up_proj", "down_proj"]
    return (
        (frames, train(tiny_model, frames, lora_alpha=4, target_modules=everywhere)),
        (
            queries,
            train(tiny_model, queries, lora_alpha=3, use_rslora=True, target_modules=["k_proj", "gate_proj"]),
        ),
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", ROUNDING), ("bfloat16", 0.08), ("int8", 0.2)])
def test_frames_and_queries_each_get_their_own_adapter(
    tiny_model, trained, stock, dtype, tolerance, either_cpu
):
    (frames, for_frames), (queries, for_queries) = trained
    engine = Engine.load(tiny_model, "cpu", dtype, frame_adapter=frames, query_adapter=queries)
    frame, text = engine.stream(exact=True).embed(FRAME), engine.embed_text("a red chart")
    assert distance(frame, for_frames.embed(FRAME)) < tolerance < distance(frame, stock.embed(FRAME))
    assert distance(text, for_queries.embed_text("a red chart")) < tolerance
    assert distance(text, for_frames.embed_text("a red chart")) > tolerance


def test_the_update_comes_before_a_gelu_that_would_be_fused(tiny_model, trained):
    frames, for_frames = trained[0]
    engine = Engine(ModelFiles(tiny_model, frames / "adapter_model.safetensors"), WidenedKernels())
    assert distance(engine.stream(exact=True).embed(FRAME), for_frames.embed(FRAME)) < ROUNDING


def test_a_bare_pt_file_has_scale_one(tiny_model, trained, stock, tmp_path):
    frames, for_frames = trained[0]
    torch.save(load_file(frames / "adapter_model.safetensors"), tmp_path / "frames.pt")
    engine = Engine.load(tiny_model, "cpu", "float32", frame_adapter=tmp_path / "frames.pt")
    assert distance(engine.stream(exact=True).embed(FRAME), for_frames.embed(FRAME)) < ROUNDING
    assert distance(engine.embed_text("a red chart"), stock.embed_text("a red chart")) < ROUNDING


def test_only_the_frame_adapter_calls_for_new_vectors(tiny_model, trained):
    adapter = trained[0][0] / "adapter_model.safetensors"
    plain = maker_of(ModelFiles(tiny_model))
    assert maker_of(ModelFiles(tiny_model, query_adapter=adapter)) == plain
    assert maker_of(ModelFiles(tiny_model, frame_adapter=adapter)) != plain


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({KEY.format("A"): (4, 128)}, "incomplete"),
        ({KEY.format("A"): (4, 128), KEY.format("B"): (128, 4)}, "do not fit"),
        ({KEY.format("magnitude_vector"): (64,)}, "no LoRA factor"),
        ({KEY.format("A").replace("layers.0", "layers.99"): (4, 128)}, "no LoRA factor"),
        ({}, "damaged"),
    ],
)
def test_nothing_in_an_adapter_is_ignored(tiny_model, tmp_path, shapes, message):
    save_file({key: torch.ones(shape) for key, shape in shapes.items()}, file := tmp_path / "a.safetensors")
    with pytest.raises(ModelError, match=message):
        Engine.load(tiny_model, "cpu", "float32", query_adapter=file)


def test_a_pt_file_of_anything_but_tensors_is_refused(tiny_model, tmp_path):
    torch.save({"path": tmp_path}, file := tmp_path / "a.pt")
    with pytest.raises(ModelError, match="something other than named tensors"):
        Engine.load(tiny_model, "cpu", "float32", query_adapter=file)
