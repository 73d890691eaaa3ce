"""The tensors that a checkpoint must hold, and checked access to them."""

from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor

from recall.embed.config import ModelConfig, TextConfig, VisionConfig
from recall.embed.image import PATCH, PATCHES_PER_BLOCK
from recall.embed.kernels import Kernels, Linear
from recall.errors import ModelError

Shapes = dict[str, tuple[int, ...]]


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


class Weights:
    """One module's view of a checkpoint, handing out tensors in the form that the kernels want."""

    def __init__(self, read: Callable[[str, bool], Tensor], kernels: Kernels, prefix: str) -> None:
        self.kernels = kernels
        self._read = read
        self._prefix = prefix

    @classmethod
    def open(cls, path: Path, config: ModelConfig, kernels: Kernels) -> "Weights":
        """Refuses a file with any missing, unexpected or misshapen tensor."""
        try:
            mapping = safe_open(path, "pt")
            # Pages that were read through a mapping stay resident beside the copy made of them.
            copying = safe_open(path, "pt", backend="pread")
        except SafetensorError as error:
            raise ModelError(f"{path} is damaged ({error}).") from None
        names = mapping.keys()
        found = {name: tuple(mapping.get_slice(name).get_shape()) for name in names}
        _require_same_tensors(path, found, tensor_shapes(config))
        return cls(lambda name, mapped: (mapping if mapped else copying).get_tensor(name), kernels, "model")

    def __truediv__(self, module: str) -> "Weights":
        return Weights(self._read, self.kernels, f"{self._prefix}.{module}")

    def stored(self, name: str, mapped: bool = False) -> Tensor:
        """The tensor as the file has it. A mapped one takes memory only for the pages that are used."""
        return self._read(f"{self._prefix}.{name}", mapped)

    def placed(self, name: str) -> Tensor:
        return self.kernels.place(self.stored(name))

    def linear(self, *modules: str, bias: bool = False) -> Linear:
        """One matrix product that gives the outputs of these modules side by side."""
        matrices = [self.stored(f"{module}.weight", self.kernels.uses_stored_matrices) for module in modules]
        return self.kernels.linear(matrices, self.placed(f"{modules[0]}.bias") if bias else None)


def _require_same_tensors(path: Path, found: Shapes, expected: Shapes) -> None:
    faults = {
        "missing": expected.keys() - found.keys(),
        "unexpected": found.keys() - expected.keys(),
        "misshapen": {name for name in found.keys() & expected.keys() if found[name] != expected[name]},
    }
    if listed := [f"{len(names)} {fault} (such as {min(names)})" for fault, names in faults.items() if names]:
        raise ModelError(f"The tensors in {path} do not fit its config: {', '.join(listed)}.")
