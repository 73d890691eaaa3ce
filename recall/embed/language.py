"""The language model: rows of a prompt in, the pooled unit vector out."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from recall.embed.attention import Attend, SlotCache, rotate, rotation
from recall.embed.checkpoint import Weights
from recall.embed.config import TextConfig
from recall.embed.kernels import BetweenLayers
from recall.errors import ModelError

type Vector = NDArray[np.float32]


def text_positions(start: int, count: int) -> Tensor:
    """[count, 3]: text moves along time, row and column at once."""
    return torch.arange(start, start + count)[:, None].expand(-1, 3)


def image_prompt_positions(head: int, rows: int, columns: int, tail: int) -> Tensor:
    """[head + blocks + tail, 3]. A block's position is its place in the full grid, whatever is pruned."""
    grid = torch.cartesian_prod(torch.arange(1), torch.arange(rows), torch.arange(columns))
    return torch.cat([text_positions(0, head), head + grid, text_positions(head + max(rows, columns), tail)])


class LanguageModel:
    def __init__(self, config: TextConfig, weights: Weights) -> None:
        self._config = config
        self.kernels = weights.kernels
        self._token_table = weights.stored("embed_tokens.weight", mapped=True)
        self._layers = [_Layer(config, weights / f"layers.{i}") for i in range(config.num_hidden_layers)]
        self._final_norm = _RmsNorm(config, weights / "norm")
        self.group = config.num_attention_heads // config.num_key_value_heads

    def new_cache(self, slots: int, reused: bool = True) -> SlotCache:
        config = self._config
        return SlotCache(
            self.kernels,
            len(self._layers) if reused else 1,
            config.num_key_value_heads,
            slots,
            config.head_dim,
        )

    def embed_tokens(self, ids: Sequence[int]) -> Tensor:
        return self.kernels.place(self._token_table[list(ids)])

    def rotations(self, positions: Tensor) -> Tensor:
        """Interleaved M-RoPE: frequencies take turns at time, row and column, and time gets the rest."""
        half = self._config.head_dim // 2
        axes = torch.zeros(half, dtype=torch.long)
        for axis in (1, 2):
            axes[axis : 3 * self._config.mrope_section[axis] : 3] = axis
        frequencies = 1 / self._config.rope_theta ** (torch.arange(half) / half)
        return rotation(positions[:, axes] * frequencies).to(self.kernels.device)

    def __call__(
        self, inputs: Tensor, rotations: Tensor, attend: Attend, between_layers: BetweenLayers
    ) -> Tensor:
        """[1 + DeepStack levels, rows, width], embeddings first -> the last row, normalised."""
        hidden, *deepstack = inputs
        for index, layer in enumerate(self._layers):
            between_layers()
            # Only the last row is pooled, so the last layer needs no more than keys and values of the rest.
            outputs = 1 if layer is self._layers[-1] else len(hidden)
            hidden = layer(hidden, rotations, attend, index, outputs)
            if index < len(deepstack):
                hidden = hidden + deepstack[index][-outputs:]
        return self._final_norm(hidden)[-1]

    def unit_vector(self, pooled: Tensor) -> Vector:
        pooled = pooled.float().cpu()
        vector = pooled / pooled.norm()
        if not vector.isfinite().all():
            raise ModelError(f"The visual model gave a vector that is not finite ({self.kernels}).")
        return np.asarray(vector.numpy(), np.float32)


class _RmsNorm:
    def __init__(self, config: TextConfig, weights: Weights) -> None:
        self._weight, self._eps = weights.placed("weight"), config.rms_norm_eps

    def __call__(self, rows: Tensor) -> Tensor:
        return F.rms_norm(rows, self._weight.shape, self._weight, self._eps)


class _Layer:
    def __init__(self, config: TextConfig, weights: Weights) -> None:
        self._heads = [config.num_attention_heads, config.num_key_value_heads, config.num_key_value_heads]
        self._kernels = weights.kernels
        self._attention_norm = _RmsNorm(config, weights / "input_layernorm")
        self._qkv = weights.linear("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
        self._query_norm = _RmsNorm(config, weights / "self_attn.q_norm")
        self._key_norm = _RmsNorm(config, weights / "self_attn.k_norm")
        self._project = weights.linear("self_attn.o_proj")
        self._mlp_norm = _RmsNorm(config, weights / "post_attention_layernorm")
        self._gate_and_up = weights.linear("mlp.gate_proj", "mlp.up_proj")
        self._down = weights.linear("mlp.down_proj")

    def __call__(self, hidden: Tensor, rotations: Tensor, attend: Attend, index: int, outputs: int) -> Tensor:
        """Every row leaves its key and value in the cache; the last `outputs` rows are returned."""
        heads = self._kernels.row_wise(self._before_attention, hidden, rotations)
        queries, keys, values = heads.split(self._heads, dim=1)
        attended = attend(index, queries[-outputs:], keys, values)
        return self._kernels.row_wise(self._after_attention, hidden[-outputs:], attended)

    def _before_attention(self, hidden: Tensor, rotations: Tensor) -> Tensor:
        """[rows, query, key and value heads, head_dim]."""
        heads = self._qkv(self._attention_norm(hidden)).contiguous().view(len(hidden), sum(self._heads), -1)
        queries, keys, _ = heads.split(self._heads, dim=1)
        rotate(self._query_norm(queries), rotations, out=queries)
        rotate(self._key_norm(keys), rotations, out=keys)
        return heads

    def _after_attention(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden = hidden + self._project(attended)
        gate, up = self._gate_and_up(self._mlp_norm(hidden)).chunk(2, dim=1)
        return hidden + self._down(F.silu(gate) * up)
