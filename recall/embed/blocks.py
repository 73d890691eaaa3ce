"""Compares blocks of pixels, on the device that holds them."""

import torch
from torch import Tensor

from recall.embed.image import BLOCK
from recall.embed.plan import Likeness

TOLERANCE = 8  # grey levels within which two pixels count as the same


def to_blocks(pixels: Tensor) -> Tensor:
    """[height, width, 3] bytes -> [grid rows, grid columns, BLOCK, BLOCK, 3]."""
    height, width, _ = pixels.shape
    return pixels.reshape(height // BLOCK, BLOCK, width // BLOCK, BLOCK, 3).swapaxes(1, 2).contiguous()


def likeness(blocks: Tensor, as_computed: Tensor) -> Likeness:
    others = blocks.roll(1, dims=1), blocks.roll(1, dims=0), as_computed
    left, above, before = torch.stack([_alike(blocks, other) for other in others]).cpu().numpy()
    left[:, 0] = above[0] = False  # these were rolled in from the far edge
    return Likeness(left, above, before)


def _alike(ours: Tensor, theirs: Tensor) -> Tensor:
    distance = torch.maximum(ours, theirs) - torch.minimum(ours, theirs)
    return distance.flatten(2).amax(dim=2) <= TOLERANCE
