"""What differs between devices: resizing, the matrix product, attention, and how a pass is launched."""

import math
import sys
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from recall.embed.image import as_model_sees

type Linear = Callable[[Tensor], Tensor]
type BetweenLayers = Callable[[], object]
# Takes a `BetweenLayers` and then its inputs, and leaves its results in buffers that outlive it.
type Pass = Callable[..., None]


class Matrices(Protocol):
    """The [outputs, inputs] weights of one product, which are stacked in it."""

    @property
    def modules(self) -> tuple[str, ...]: ...

    def read(self, mapped: bool = False) -> list[Tensor]:
        """As the file has them. Mapped ones are not copied, and stay resident once they are used."""


def tanh_gelu(rows: Tensor) -> Tensor:
    return F.gelu(rows, approximate="tanh")


class Launcher:
    """Runs the passes of one stream, an operation at a time."""

    def __call__(self, run: Pass, between_layers: BetweenLayers, *inputs: Any) -> None:
        run(between_layers, *inputs)


class Kernels:
    """The portable path: eager `F.linear` and SDPA, on any device."""

    name = "portable"
    pads = False  # whether passes must keep to a few shapes
    batch_rows = sys.maxsize

    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        self.device = device
        self.dtype = dtype  # of activations
        self.cache_dtype = dtype  # of stored keys and values

    def __str__(self) -> str:
        return f"{self.device}, {self.name}, {str(self.dtype).removeprefix('torch.')}"

    def bytes_per_weight(self, module: str) -> int:
        return self.dtype.itemsize

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype)

    def upload(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def as_model_sees(self, image: Image.Image) -> Tensor:
        """[height, width, 3] bytes."""
        return self.upload(np.array(as_model_sees(image)))

    def padded(self, count: int, most: int) -> int:
        """The number of rows or seats that stand for this many: at most half as many again."""
        if not self.pads:
            return count
        step = max(16, 2 ** count.bit_length() // 4)
        return min(most, -(-count // step) * step)

    def padded_rows(self, rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
        """Padding repeats the last row, so it only writes again what that row writes."""
        return np.pad(rows, (0, self.padded(len(rows), most) - len(rows)), "edge")

    def launcher(self) -> Launcher:
        return Launcher()

    def row_wise(self, step: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """Runs a step that treats each row alone in batches, whose temporaries stay in a CPU's cache."""
        if len(inputs[0]) <= self.batch_rows:
            return step(*inputs)
        batches = math.ceil(len(inputs[0]) / self.batch_rows)  # of one size: a short one would waste a pass
        return torch.cat(list(map(step, *(rows.tensor_split(batches) for rows in inputs), strict=True)))

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        weight = self.place(torch.cat(matrices.read()))
        return lambda rows: F.linear(rows, weight, bias)

    def with_tanh_gelu(self, product: Linear) -> Linear:
        return lambda rows: tanh_gelu(product(rows))

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        """Each is [heads, rows, head_dim]; the mask is added to the scores."""
        # Only inputs with a batch dimension reach SDPA's fused kernels.
        return F.scaled_dot_product_attention(queries[None], keys[None], values[None], mask)[0]
