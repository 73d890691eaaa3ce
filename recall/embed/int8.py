"""Matrix products in eight bits on the CPU, with no calibration data.

Trained transformers have a few huge activation channels, which would leave the others one or two levels
each. So inputs and weights are both turned by a Hadamard rotation: the product is unchanged, but each
outlier is spread over a whole group of channels.
"""

import math
from functools import cache

import torch
from torch import Tensor

from recall.embed.kernels import CPU_BATCH_ROWS, Kernels, Linear, Matrices

GROUP = 64
_ZERO_POINT = 128
_STRIP = 256


class Int8Kernels(Kernels):
    """Leaves attention, and the modules named in `spared`, to the 16-bit kernels."""

    batch_rows = CPU_BATCH_ROWS

    def __init__(self, sixteen_bit: Kernels, spared: frozenset[str] = frozenset()) -> None:
        super().__init__(sixteen_bit.device, sixteen_bit.dtype)
        self._sixteen_bit = sixteen_bit
        self._spared = spared
        self.cache_dtype = torch.bfloat16

    def __str__(self) -> str:
        spared = f" but for {len(self._spared)} matrices" if self._spared else ""
        return f"{self._sixteen_bit}, products in int8{spared}"

    def bytes_per_weight(self, module: str) -> int:
        return self._sixteen_bit.bytes_per_weight(module) if module in self._spared else 1

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        if matrices.modules[0] in self._spared:
            return self._sixteen_bit.linear(matrices, bias)
        multiply = quantised_linear(torch.cat(matrices.read()), bias)
        return lambda rows: multiply(rows).to(rows.dtype)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        return self._sixteen_bit.attend(queries, self.place(keys), self.place(values), mask)


def quantised_linear(weight: Tensor, bias: Tensor | None) -> Linear:
    """A scale for each output of the weight and for each row of the input. The result is fp32."""
    group = math.gcd(weight.shape[1], GROUP)
    whole, weight_scales = torch.empty_like(weight, dtype=torch.int8), torch.empty(len(weight), 1)
    for start in range(0, len(weight), _STRIP):  # a strip stays in cache, and needs no large temporaries
        strip = slice(start, start + _STRIP)
        levels, weight_scales[strip] = _rotate_and_scale(weight[strip].float(), group, largest_weight())
        whole[strip] = levels.round_()
    product = _integer_linear(whole, weight_scales.flatten() / group)  # the rotations' gain

    def multiply(rows: Tensor) -> Tensor:
        levels, row_scales = _rotate_and_scale(rows, group, 127)
        result = product(levels.add_(_ZERO_POINT + 0.5).to(torch.uint8)).mul_(row_scales)
        return result if bias is None else result.add_(bias)

    return multiply


@cache
def largest_weight() -> int:
    """127, or 63 where the CPU adds pairs of products in 16 bits, or 0 where neither comes out right."""
    brightest = torch.full((32, 256), 255, dtype=torch.uint8)
    for largest in (127, 63):
        try:
            product = _integer_linear(torch.full((64, 256), largest, dtype=torch.int8), torch.ones(64))
            if (product(brightest) == 256 * largest * (255 - _ZERO_POINT)).all():
                return largest
        except (AttributeError, RuntimeError):  # this build of torch has no such kernel
            break
    return 0


def _integer_linear(levels: Tensor, scales: Tensor) -> Linear:
    onednn = torch.ops.onednn
    packed = onednn.qlinear_prepack(levels, None)
    zero_points = torch.zeros(len(scales), dtype=torch.long)
    return lambda rows: onednn.qlinear_pointwise(
        rows, 1.0, _ZERO_POINT, packed, scales, zero_points, None, 1.0, 0, torch.float32, "none", [], ""
    )


def _rotate_and_scale(rows: Tensor, group: int, largest: int) -> tuple[Tensor, Tensor]:
    rotated = (rows.reshape(-1, group) @ _hadamard(group, rows.dtype)).view(rows.shape).float()
    peaks = torch.maximum(rotated.amax(dim=1, keepdim=True), -rotated.amin(dim=1, keepdim=True))
    scales = peaks.clamp_min(1e-20) / largest
    return rotated.div_(scales), scales


@cache
def _hadamard(size: int, dtype: torch.dtype) -> Tensor:
    """Orthogonal rows of 1 and -1, which any precision holds exactly. The size is a power of two."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix.to(dtype)
