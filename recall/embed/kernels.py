"""What differs between devices: the matrix product, attention, and how a pass is launched."""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

# oneDNN and torch each keep code for the last 1,024 shapes, half a GB of it, and each frame has new ones.
for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(cache, "64")

CPU_BATCH_ROWS = 512

Linear = Callable[[Tensor], Tensor]
BetweenLayers = Callable[[], object]
# Takes a `BetweenLayers` and then its inputs, and leaves its results in buffers that outlive it.
Pass = Callable[..., None]


class Matrices(Protocol):
    """The [outputs, inputs] weights of one product, which are stacked in it."""

    @property
    def modules(self) -> tuple[str, ...]: ...

    def read(self, mapped: bool = False) -> list[Tensor]:
        """As the file has them. Mapped ones are not copied, and stay resident once they are used."""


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

    def padded(self, count: int, most: int) -> int:
        """The number of rows or seats that stand for this many: at most half as many again."""
        if not self.pads:
            return count
        step = max(16, 2 ** count.bit_length() // 4)
        return min(most, -(-count // step) * step)

    def launcher(self) -> Launcher:
        return Launcher()

    def row_wise(self, step: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """Runs a step that treats each row alone in batches, whose temporaries stay in a CPU's cache."""
        if len(inputs[0]) <= self.batch_rows:
            return step(*inputs)
        return torch.cat(list(map(step, *(rows.split(self.batch_rows) for rows in inputs))))

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        weight = self.place(torch.cat(matrices.read()))
        return lambda rows: F.linear(rows, weight, bias)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        """Each is [heads, rows, head_dim]; the mask is added to the scores."""
        # Only inputs with a batch dimension reach SDPA's fused kernels.
        return F.scaled_dot_product_attention(queries[None], keys[None], values[None], mask)[0]


class PackedKernels(Kernels):
    """For CPUs with bf16 instructions: weights laid out once for oneDNN, and attention as plain products."""

    name = "packed"
    batch_rows = CPU_BATCH_ROWS

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        onednn = torch.ops.mkldnn
        packed = onednn._reorder_linear_weight(self.place(torch.cat(matrices.read())), self.batch_rows)
        return lambda rows: onednn._linear_pointwise(rows.contiguous(), packed, bias, "none", [], "")

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        # In bf16 these products outrun SDPA's CPU kernel. A head at a time keeps the scores in cache.
        scaled = (queries * queries.shape[-1] ** -0.5).contiguous()
        attended = torch.empty_like(scaled)
        for head in range(len(scaled)):
            scores = scaled[head] @ keys[head].T
            if mask is not None:
                scores += mask
            torch.mm(scores.softmax(-1), values[head], out=attended[head])
        return attended


class MappedKernels(PackedKernels):
    """For a single query on such a CPU, which would not repay packing: weights stay as the file maps them."""

    name = "mapped"

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        weights = [self.place(weight) for weight in matrices.read(mapped=True)]

        def multiply(rows: Tensor) -> Tensor:
            product = torch.cat([F.linear(rows, weight) for weight in weights], dim=1)
            return product if bias is None else product.add_(bias)

        return multiply


class WidenedKernels(Kernels):
    """For other CPUs: weights stay as the file maps them, and become fp32 a cache-sized strip at a time."""

    name = "widened"
    STRIP_VALUES = 2**21
    FEW_ROWS = 512

    def __init__(self) -> None:
        super().__init__(torch.device("cpu"), torch.float32)

    def bytes_per_weight(self, module: str) -> int:
        return 2

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        return partial(self.multiply, matrices.read(mapped=True), bias)

    def multiply(self, matrices: list[Tensor], bias: Tensor | None, rows: Tensor) -> Tensor:
        inputs = rows.shape[1]
        strips = [strip for matrix in matrices for strip in matrix.split(self.STRIP_VALUES // inputs)]
        heights = [len(strip) for strip in strips]
        widened = rows.new_empty(max(heights), inputs)
        # This layout makes the weights BLAS's left operand, which is much faster for few rows.
        if len(rows) < self.FEW_ROWS:
            product = rows.new_empty(sum(heights), len(rows)).T
        else:
            product = rows.new_empty(len(rows), sum(heights))
        for strip, columns in zip(strips, product.split(heights, dim=1), strict=True):
            torch.mm(rows, widened[: len(strip)].copy_(strip).T, out=columns)
        return product if bias is None else product.add_(bias)


class StreamedKernels(WidenedKernels):
    """Reads each product's weights from the file whenever it is used, so that hardly any are in memory."""

    name = "streamed"

    def bytes_per_weight(self, module: str) -> int:
        return 0

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        return lambda rows: self.multiply(matrices.read(), bias, rows)
