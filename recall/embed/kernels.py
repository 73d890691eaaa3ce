"""The two operations that differ between devices: the matrix product and attention."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from recall.errors import ModelError

Linear = Callable[[Tensor], Tensor]

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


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
            if len(rows) < self.FEW_ROWS:
                product = rows.new_empty(sum(heights), len(rows)).T
            else:
                product = rows.new_empty(len(rows), sum(heights))
            for strip, columns in zip(strips, product.split(heights, dim=1), strict=True):
                torch.mm(rows, widened[: len(strip)].copy_(strip).T, out=columns)
            return product if bias is None else product.add_(bias)

        return multiply


def choose_kernels(device: str, dtype: str) -> Kernels:
    if dtype != "auto" and dtype not in _DTYPES:
        raise ModelError(f"The dtype must be auto, {', '.join(_DTYPES)}; not {dtype!r}.")
    chosen = _choose_device(device)
    if chosen.type == "cpu" and dtype in ("auto", "bfloat16"):
        return PackedKernels(chosen, torch.bfloat16) if cpu_has_bf16() else WidenedKernels()
    if dtype == "auto":
        native_bf16 = chosen.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        dtype = "bfloat16" if native_bf16 else "float16"
    return Kernels(chosen, _DTYPES[dtype])


def cpu_has_bf16() -> bool:
    # oneDNN alone also says yes where it merely emulates bf16, which is slower than fp32.
    return torch.cpu._is_avx512_bf16_supported() and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    if name == "auto":
        name = next(kind for kind, is_present in present.items() if is_present())
    kind = name.partition(":")[0]
    if kind not in present or not present[kind]():
        raise ModelError(f"This machine has no {name!r} device that torch can use.")
    return torch.device(name)
