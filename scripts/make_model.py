"""Writes a random-weight checkpoint in the layout of Qwen3-VL-Embedding-2B, offline.

Such a model proves arithmetic and speed. It knows nothing, so it says nothing about search quality.
"""

import json
import math
from pathlib import Path
from typing import Any

import click
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from recall.embed import prompt, source
from recall.embed.config import ModelConfig
from recall.embed.layout import tensor_shapes

IMAGE_TOKEN, VIDEO_TOKEN = 151655, 151656
SPECIAL_TOKENS = {
    "<|endoftext|>": prompt.END_OF_TEXT,
    "<|im_start|>": prompt.TURN_START,
    "<|im_end|>": prompt.TURN_END,
    "<|vision_start|>": prompt.VISION_START,
    "<|vision_end|>": prompt.VISION_END,
    "<|image_pad|>": IMAGE_TOKEN,
    "<|video_pad|>": VIDEO_TOKEN,
}
PREPROCESSOR = {
    "image_processor_type": "Qwen2VLImageProcessorFast",
    "processor_class": "Qwen3VLProcessor",
    "image_mean": [0.5] * 3,
    "image_std": [0.5] * 3,
    "patch_size": 16,
    "merge_size": 2,
    "temporal_patch_size": 2,
    "size": {"shortest_edge": 4096, "longest_edge": 1310720},
}


def make_config(size: str) -> dict[str, Any]:
    def pick(full: Any, tiny: Any) -> Any:
        return full if size == "full" else tiny

    return {
        "architectures": ["Qwen3VLForConditionalGeneration"],
        "model_type": "qwen3_vl",
        "dtype": "bfloat16",
        "tie_word_embeddings": True,
        "image_token_id": IMAGE_TOKEN,
        "video_token_id": VIDEO_TOKEN,
        "vision_start_token_id": prompt.VISION_START,
        "vision_end_token_id": prompt.VISION_END,
        "text_config": {
            "model_type": "qwen3_vl_text",
            "vocab_size": 151936,
            "num_hidden_layers": pick(28, 4),
            "hidden_size": pick(2048, 128),
            "intermediate_size": pick(6144, 192),
            "num_attention_heads": pick(16, 4),
            "num_key_value_heads": pick(8, 2),
            "head_dim": pick(128, 32),
            "hidden_act": "silu",
            "rms_norm_eps": 1e-6,
            "rope_theta": 5_000_000,
            "rope_scaling": {
                "rope_type": "default",
                "mrope_interleaved": True,
                "mrope_section": pick([24, 20, 20], [6, 5, 5]),
            },
        },
        "vision_config": {
            "model_type": "qwen3_vl",
            "depth": pick(24, 5),
            "hidden_size": pick(1024, 64),
            "intermediate_size": pick(4096, 128),
            "num_heads": pick(16, 2),
            "out_hidden_size": pick(2048, 128),
            "deepstack_visual_indexes": pick([5, 11, 17], [0, 2, 3]),
            "num_position_embeddings": 2304,
            "hidden_act": "gelu_pytorch_tanh",
            "in_channels": 3,
            "patch_size": 16,
            "spatial_merge_size": 2,
            "temporal_patch_size": 2,
        },
    }


def make_tensor(name: str, shape: tuple[int, ...], config: ModelConfig) -> torch.Tensor:
    """Scaled so that the input decides the vector. With the usual initialisation all inputs look alike."""
    noise = torch.randn(shape)
    if name.endswith("bias"):
        return 0.05 * noise
    if "norm" in name:
        # Sharper attention picks out some blocks, where flat attention would average the screen away.
        sharpness = 3 if "q_norm" in name else 1
        return sharpness * (1 + 0.2 * noise)
    if "pos_embed" in name or "embed_tokens" in name:
        return 0.1 * noise
    matrix = noise / math.sqrt(math.prod(shape[1:]))
    if "patch_embed" in name:
        # Edges count for more than the background's colour.
        return 6 * (matrix - 0.95 * matrix.mean(dim=(2, 3, 4), keepdim=True))
    # Each tower's layers together add no more than its input holds.
    if name.endswith(("attn.proj.weight", "mlp.linear_fc2.weight")):
        return 0.5 * matrix / math.sqrt(config.vision_config.depth)
    if name.endswith(("o_proj.weight", "down_proj.weight")):
        return (1 if "o_proj" in name else 0.5) * matrix / math.sqrt(config.text_config.num_hidden_layers)
    return matrix


def make_tokenizer() -> Tokenizer:
    """One token per byte, and the real special tokens at their real ids."""
    by_id = dict(enumerate(sorted(pre_tokenizers.ByteLevel.alphabet())))
    by_id |= {number: token for token, number in SPECIAL_TOKENS.items()}
    vocabulary = {by_id.get(number, f"<unused{number}>"): number for number in range(VIDEO_TOKEN + 1)}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges=[]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(list(SPECIAL_TOKENS))
    return tokenizer


def make_model(folder: Path, size: str, seed: int = 0) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / source.CONFIG).write_text(json.dumps(make_config(size), indent=2))
    (folder / "preprocessor_config.json").write_text(json.dumps(PREPROCESSOR, indent=2))
    make_tokenizer().save(str(folder / source.TOKENIZER))
    config = ModelConfig.read(folder / source.CONFIG)
    torch.manual_seed(seed)
    shapes = tensor_shapes(config)
    tensors = {name: make_tensor(name, shape, config).bfloat16() for name, shape in shapes.items()}
    save_file(tensors, folder / source.WEIGHTS, metadata={"format": "pt"})
    return folder


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--size", type=click.Choice(["tiny", "full"]), required=True, help="40 MB, or the real 4.3 GB.")
@click.option("--seed", default=0, show_default=True)
def main(folder: Path, size: str, seed: int) -> None:
    make_model(folder, size, seed)


if __name__ == "__main__":
    main()
