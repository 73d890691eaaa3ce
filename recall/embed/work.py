"""Counts the multiply-accumulates of a pass. Masked attention scores are not work."""

from dataclasses import dataclass

import numpy as np

from recall.embed.config import TextConfig, VisionConfig
from recall.embed.image import PATCH, PATCHES_PER_BLOCK
from recall.embed.plan import Mask


@dataclass(frozen=True)
class Work:
    """What one frame cost."""

    kind: str  # refresh, update or skip
    computed_blocks: int
    kept_blocks: int
    macs: int


def vision_macs(config: VisionConfig, computed_blocks: int, kept_blocks: int) -> int:
    width, merged = config.hidden_size, config.hidden_size * PATCHES_PER_BLOCK
    attention = 2 * width * kept_blocks * PATCHES_PER_BLOCK
    layer = 4 * width * width + 2 * width * config.intermediate_size + attention
    patch = 3 * PATCH * PATCH * width + config.depth * layer
    mergers = (1 + len(config.deepstack_visual_indexes)) * merged * (merged + config.out_hidden_size)
    return computed_blocks * (PATCHES_PER_BLOCK * patch + mergers)


def language_macs(config: TextConfig, computed: Mask, present: Mask) -> int:
    queries = config.num_attention_heads * config.head_dim
    qkv = config.hidden_size * (queries + 2 * config.num_key_value_heads * config.head_dim)
    visible_slots = np.cumsum(present)[computed]
    after_qkv = 2 * queries * visible_slots + config.hidden_size * (queries + 3 * config.intermediate_size)
    layers = config.num_hidden_layers
    # The last layer goes past its keys and values for the pooled row alone.
    return int(layers * qkv * len(visible_slots) + (layers - 1) * after_qkv.sum() + after_qkv[-1])
