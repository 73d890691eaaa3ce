"""The vision tower: blocks of pixels in, one token and its DeepStack features per block out."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from recall.embed.attention import Attend, SlotCache, rotate, rotation
from recall.embed.checkpoint import Weights
from recall.embed.config import VisionConfig
from recall.embed.image import PATCH, PATCHES_PER_BLOCK
from recall.embed.kernels import BetweenLayers

ROPE_THETA = 10_000.0
NORM_EPS = 1e-6


@dataclass(frozen=True)
class PatchPositions:
    """What the tower knows of where patches are. Both are indexed by block, then by patch."""

    embeddings: Tensor
    rotations: Tensor

    def __getitem__(self, blocks: Tensor) -> PatchPositions:
        return PatchPositions(self.embeddings[blocks], self.rotations[blocks])


class VisionTower:
    def __init__(self, config: VisionConfig, weights: Weights) -> None:
        self._config = config
        self._kernels = weights.kernels
        # The convolution's two time slices see the same frame, so it is one product with their sum.
        # It stays in fp32: rounding that sum to 16 bits would be the largest error in the whole model.
        kernel = weights.stored("patch_embed.proj.weight").float().sum(dim=2).flatten(1)
        self._patch_kernel = kernel.to(self._kernels.device)
        self._patch_bias = weights.stored("patch_embed.proj.bias").float().to(self._kernels.device)
        self._position_table = weights.stored("pos_embed.weight")
        self._layers = [_Layer(config, weights / f"blocks.{index}") for index in range(config.depth)]
        self._merger = _Merger(weights / "merger")
        self._deepstack_mergers = {
            layer: _Merger(weights / f"deepstack_merger_list.{index}")
            for index, layer in enumerate(config.deepstack_visual_indexes)
        }

    def new_cache(self, blocks: int, reused: bool) -> SlotCache:
        config = self._config
        slots = blocks * PATCHES_PER_BLOCK
        return SlotCache(
            self._kernels, config.depth if reused else 1, config.num_heads, slots, config.head_dim
        )

    def positions(self, rows: int, columns: int) -> PatchPositions:
        """For a grid of this many blocks."""
        height, width = 2 * rows, 2 * columns
        side = math.isqrt(len(self._position_table))
        table = self._position_table.float().T.reshape(1, -1, side, side)
        embeddings = F.interpolate(table, (height, width), mode="bilinear", align_corners=True)[0]
        quarter = self._config.head_dim // 4
        frequencies = 1 / ROPE_THETA ** (torch.arange(quarter) / quarter)
        angles = (_by_block(_patch_coordinates(height, width))[..., None] * frequencies).flatten(2)
        rotations = rotation(angles.flatten(0, 1)).unflatten(0, (-1, PATCHES_PER_BLOCK))
        return PatchPositions(self._kernels.place(_by_block(embeddings)), rotations.to(self._kernels.device))

    def __call__(
        self, blocks: Tensor, positions: PatchPositions, attend: Attend, between_layers: BetweenLayers
    ) -> Tensor:
        """[blocks, 32, 32, 3] bytes -> [1 + DeepStack levels, blocks, language width], tokens first."""
        patches = blocks.view(-1, 2, PATCH, 2, PATCH, 3).permute(0, 1, 3, 5, 2, 4).reshape(-1, 3 * PATCH**2)
        embedded = F.linear(patches / 127.5 - 1, self._patch_kernel, self._patch_bias)
        hidden = self._kernels.place(embedded + positions.embeddings.flatten(0, 1))
        rotations = positions.rotations.flatten(0, 1)
        deepstack = []
        for index, layer in enumerate(self._layers):
            between_layers()
            hidden = layer(hidden, rotations, attend, index)
            if merger := self._deepstack_mergers.get(index):
                deepstack.append(merger(hidden))
        return torch.stack([self._merger(hidden), *deepstack])


def _patch_coordinates(height: int, width: int) -> Tensor:
    return torch.stack(torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij"))


def _by_block(grid: Tensor) -> Tensor:
    """[channels, patch rows, patch columns] -> [blocks, patches of the block, channels]."""
    channels, height, width = grid.shape
    split = grid.reshape(channels, height // 2, 2, width // 2, 2)
    return split.permute(1, 3, 2, 4, 0).reshape(-1, PATCHES_PER_BLOCK, channels)


class _LayerNorm:
    def __init__(self, weights: Weights) -> None:
        self._weight, self._bias = weights.placed("weight"), weights.placed("bias")

    def __call__(self, rows: Tensor) -> Tensor:
        """Normalises runs as long as the weight, whatever the rows' own width."""
        runs = rows.reshape(-1, len(self._weight))
        return F.layer_norm(runs, self._weight.shape, self._weight, self._bias, NORM_EPS).view(rows.shape)


class _Layer:
    def __init__(self, config: VisionConfig, weights: Weights) -> None:
        self._heads = config.num_heads
        self._kernels = weights.kernels
        self._attention_norm = _LayerNorm(weights / "norm1")
        self._qkv = weights.linear("attn.qkv", bias=True)
        self._project = weights.linear("attn.proj", bias=True)
        self._mlp_norm = _LayerNorm(weights / "norm2")
        self._activated = weights.kernels.with_tanh_gelu(weights.linear("mlp.linear_fc1", bias=True))
        self._down = weights.linear("mlp.linear_fc2", bias=True)

    def __call__(self, hidden: Tensor, rotations: Tensor, attend: Attend, index: int) -> Tensor:
        heads = self._kernels.row_wise(self._before_attention, hidden, rotations)
        return self._kernels.row_wise(self._after_attention, hidden, attend(index, *heads.chunk(3, dim=1)))

    def _before_attention(self, hidden: Tensor, rotations: Tensor) -> Tensor:
        """[rows, query, key and value heads, head_dim]."""
        heads = self._qkv(self._attention_norm(hidden)).contiguous().view(len(hidden), 3 * self._heads, -1)
        queries_and_keys = heads[:, : 2 * self._heads]
        rotate(queries_and_keys, rotations, out=queries_and_keys)
        return heads

    def _after_attention(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden = hidden + self._project(attended)
        return hidden + self._down(self._activated(self._mlp_norm(hidden)))


class _Merger:
    """Four patches to one token. The main merger normalises each patch; DeepStack's, all four as one."""

    def __init__(self, weights: Weights) -> None:
        self._norm = _LayerNorm(weights / "norm")
        self._up = weights.linear("linear_fc1", bias=True)
        self._down = weights.linear("linear_fc2", bias=True)

    def __call__(self, patches: Tensor) -> Tensor:
        blocks = patches.reshape(len(patches) // PATCHES_PER_BLOCK, -1)
        return self._down(F.gelu(self._up(self._norm(blocks))))
