"""The two operations that differ between devices: the matrix product and attention."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

Linear = Callable[[Tensor], Tensor]


class Kernels:
    """The portable path: eager `F.linear` and SDPA, on any device."""

    name = "portable"
    uses_stored_matrices = False

    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        self.device = device
        self.dtype = dtype  # of activations and caches

    def __str__(self) -> str:
        return f"{self.device}, {self.name}, {str(self.dtype).removeprefix('torch.')}"

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype)

    def linear(self, matrices: Sequence[Tensor], bias: Tensor | None) -> Linear:
        """The product with these [outputs, inputs] matrices, stacked."""
        weight = self.place(torch.cat(list(matrices)))
        return lambda rows: F.linear(rows, weight, bias)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        """Each is [heads, rows, head_dim]; the mask is added to the scores."""
        # Only inputs with a batch dimension reach SDPA's fused kernels.
        return F.scaled_dot_product_attention(queries[None], keys[None], values[None], mask)[0]


class CudaKernels(Kernels):
    """The portable path without cuDNN's attention, which plans each new shape, as nearly every frame has."""

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            return super().attend(queries, keys, values, mask)


class PackedKernels(Kernels):
    """For CPUs with bf16 instructions: weights laid out once for oneDNN, and attention as plain products."""

    name = "packed"
    _TYPICAL_ROWS = 256

    def linear(self, matrices: Sequence[Tensor], bias: Tensor | None) -> Linear:
        onednn = torch.ops.mkldnn
        packed = onednn._reorder_linear_weight(self.place(torch.cat(list(matrices))), self._TYPICAL_ROWS)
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


class WidenedKernels(Kernels):
    """For other CPUs: weights stay as the file maps them, and become fp32 a cache-sized strip at a time."""

    name = "widened"
    uses_stored_matrices = True
    STRIP_VALUES = 2**21
    FEW_ROWS = 512

    def __init__(self) -> None:
        super().__init__(torch.device("cpu"), torch.float32)

    def linear(self, matrices: Sequence[Tensor], bias: Tensor | None) -> Linear:
        inputs = matrices[0].shape[1]
        strips = [strip for matrix in matrices for strip in matrix.split(self.STRIP_VALUES // inputs)]
        heights = [len(strip) for strip in strips]

        def multiply(rows: Tensor) -> Tensor:
            widened = rows.new_empty(max(heights), inputs)
            # This layout makes the weights BLAS's left operand, which is much faster for few rows.
            if len(rows) < self.FEW_ROWS:
                product = rows.new_empty(sum(heights), len(rows)).T
            else:
                product = rows.new_empty(len(rows), sum(heights))
            for strip, columns in zip(strips, product.split(heights, dim=1), strict=True):
                torch.mm(rows, widened[: len(strip)].copy_(strip).T, out=columns)
            return product if bias is None else product.add_(bias)

        return multiply
