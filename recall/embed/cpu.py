"""The CPU's kernels for 16-bit weights."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from recall.embed.kernels import Kernels, Linear, Matrices, tanh_gelu

# oneDNN and torch each keep code for the last 1,024 shapes, half a GB of it, and each frame has new ones.
for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(cache, "64")

BATCH_ROWS = 512


@dataclass(frozen=True)
class _FusingProduct:
    """A product that can apply a GELU as it writes its result, at a quarter of the cost of torch's own."""

    multiply: Callable[[Tensor, bool], Tensor]
    gelu: bool = False

    def __call__(self, rows: Tensor) -> Tensor:
        return self.multiply(rows, self.gelu)


class _FusingKernels(Kernels):
    def with_tanh_gelu(self, product: Linear) -> Linear:
        if isinstance(product, _FusingProduct):  # not so under an adapter, whose update must come first
            return replace(product, gelu=True)
        return super().with_tanh_gelu(product)


class PackedKernels(_FusingKernels):
    """For CPUs with bf16 instructions: weights laid out once for oneDNN, and attention as plain products."""

    name = "packed"
    batch_rows = BATCH_ROWS
    SCORES_AT_ONCE = 2**21

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        packed = torch.ops.mkldnn._reorder_linear_weight(self.place(torch.cat(matrices.read())), BATCH_ROWS)
        return _FusingProduct(partial(_onednn_linear, packed, bias))

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        # In bf16 these products outrun SDPA's CPU kernel, with one buffer of scores that stays in cache.
        (heads, rows, head_dim), seats = queries.shape, keys.shape[1]
        scaled = (queries * head_dim**-0.5).contiguous()
        attended = torch.empty_like(scaled)
        height = math.ceil(rows / math.ceil(rows * seats / PackedKernels.SCORES_AT_ONCE))
        buffer = scaled.new_empty(height, seats)
        for start in range(0, rows, height):
            band, scores = slice(start, start + height), buffer[: rows - start]
            for head in range(heads):
                torch.mm(scaled[head, band], keys[head].T, out=scores)
                if mask is not None:
                    scores += mask[band]
                torch.mm(torch.softmax(scores, -1, out=scores), values[head], out=attended[head, band])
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


class WidenedKernels(_FusingKernels):
    """For other CPUs: weights stay as the file maps them, and become fp32 a cache-sized strip at a time."""

    name = "widened"
    STRIP_VALUES = 2**21
    MANY_ROWS = 256  # these are read again for each strip, so they get strips of twice the size

    def __init__(self) -> None:
        super().__init__(torch.device("cpu"), torch.float32)
        # On x86 oneDNN's product is faster than that of torch's BLAS. Builds for macOS have only the latter.
        self._linear = _onednn_linear if _is_x86_with_onednn() else _blas_linear

    def bytes_per_weight(self, module: str) -> int:
        return 2

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        return _FusingProduct(partial(self.multiply, matrices.read(mapped=True), bias))

    def multiply(self, matrices: list[Tensor], bias: Tensor | None, rows: Tensor, gelu: bool) -> Tensor:
        inputs = rows.shape[1]
        height = self.STRIP_VALUES // inputs * (2 if len(rows) >= self.MANY_ROWS else 1)
        strips = [strip for matrix in matrices for strip in matrix.split(height)]
        heights = [len(strip) for strip in strips]
        biases = [None] * len(strips) if bias is None else bias.split(heights)
        widened = rows.new_empty(max(heights), inputs)
        columns = [
            self._linear(widened[: len(strip)].copy_(strip), its_bias, rows, gelu)
            for strip, its_bias in zip(strips, biases, strict=True)
        ]
        return columns[0] if len(columns) == 1 else torch.cat(columns, dim=1)


class StreamedKernels(WidenedKernels):
    """Reads each product's weights from the file whenever it is used, so that hardly any are in memory."""

    name = "streamed"

    def bytes_per_weight(self, module: str) -> int:
        return 0

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        return _FusingProduct(lambda rows, gelu: self.multiply(matrices.read(), bias, rows, gelu))


def _is_x86_with_onednn() -> bool:
    return torch.cpu._is_avx2_supported() and bool(torch.backends.mkldnn.is_available())


def _onednn_linear(weight: Tensor, bias: Tensor | None, rows: Tensor, gelu: bool) -> Tensor:
    activation, form = ("gelu", "tanh") if gelu else ("none", "")
    product: Tensor = torch.ops.mkldnn._linear_pointwise(
        rows.contiguous(), weight, bias, activation, [], form
    )
    return product


def _blas_linear(weight: Tensor, bias: Tensor | None, rows: Tensor, gelu: bool) -> Tensor:
    product = F.linear(rows, weight, bias)
    return tanh_gelu(product) if gelu else product
