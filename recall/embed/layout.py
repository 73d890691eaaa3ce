"""The names and shapes of the tensors that a checkpoint must hold."""

from recall.embed.config import ModelConfig, TextConfig, VisionConfig
from recall.embed.image import PATCH, PATCHES_PER_BLOCK

type Shapes = dict[str, tuple[int, ...]]


def tensor_shapes(config: ModelConfig) -> Shapes:
    return _under("model.visual", _vision_shapes(config.vision_config)) | _under(
        "model.language_model", _language_shapes(config.text_config)
    )


def _under(prefix: str, shapes: Shapes) -> Shapes:
    return {f"{prefix}.{name}": shape for name, shape in shapes.items()}


def _vision_shapes(config: VisionConfig) -> Shapes:
    width, inner = config.hidden_size, config.intermediate_size
    merged = width * PATCHES_PER_BLOCK
    layer: Shapes = {
        "norm1": (width,),
        "attn.qkv": (3 * width, width),
        "attn.proj": (width, width),
        "norm2": (width,),
        "mlp.linear_fc1": (inner, width),
        "mlp.linear_fc2": (width, inner),
    }
    merger: Shapes = {"linear_fc1": (merged, merged), "linear_fc2": (config.out_hidden_size, merged)}
    modules: Shapes = {"patch_embed.proj": (width, 3, config.temporal_patch_size, PATCH, PATCH)}
    modules |= _under("merger", merger | {"norm": (width,)})
    for index in range(config.depth):
        modules |= _under(f"blocks.{index}", layer)
    for index in range(len(config.deepstack_visual_indexes)):
        modules |= _under(f"deepstack_merger_list.{index}", merger | {"norm": (merged,)})

    shapes: Shapes = {"pos_embed.weight": (config.num_position_embeddings, width)}
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def _language_shapes(config: TextConfig) -> Shapes:
    width, inner = config.hidden_size, config.intermediate_size
    queries = config.num_attention_heads * config.head_dim
    keys = config.num_key_value_heads * config.head_dim
    layer: Shapes = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (queries, width),
        "self_attn.k_proj": (keys, width),
        "self_attn.v_proj": (keys, width),
        "self_attn.q_norm": (config.head_dim,),
        "self_attn.k_norm": (config.head_dim,),
        "self_attn.o_proj": (width, queries),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }
    modules: Shapes = {"embed_tokens": (config.vocab_size, width), "norm": (width,)}
    for index in range(config.num_hidden_layers):
        modules |= _under(f"layers.{index}", layer)
    return {f"{name}.weight": shape for name, shape in modules.items()}


def product_shapes(config: ModelConfig) -> Shapes:
    """The [outputs, inputs] of each module that is a matrix product, and not a table or a norm."""
    return {
        name.removesuffix(".weight"): shape
        for name, shape in tensor_shapes(config).items()
        if len(shape) == 2 and "embed" not in name
    }
