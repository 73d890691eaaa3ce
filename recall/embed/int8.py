"""Matrix products in eight bits on the CPU, with no calibration data.

Trained transformers have a few huge activation channels, which would leave the others one or two levels
each. So inputs and weights are both turned by a Hadamard rotation: the product is unchanged, but each
outlier is spread over a whole group of channels.
"""

import math
from collections.abc import Callable
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from recall.embed.cpu import BATCH_ROWS
from recall.embed.kernels import Kernels, Linear, Matrices

GROUP = 64
_ZERO_POINT, _LARGEST_INPUT = 128, 127
_STRIP = 256
# From 2**23 up fp32 holds only whole numbers, so adding this rounds a level and leaves it in the lowest byte.
_TO_LOWEST_BYTE = 2**23 + _ZERO_POINT


class Int8Kernels(Kernels):
    """Leaves attention, and the modules named in `spared`, to the 16-bit kernels."""

    batch_rows = BATCH_ROWS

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
        return quantised_linear(torch.cat(matrices.read()), bias)

    def with_tanh_gelu(self, product: Linear) -> Linear:
        # The exact form is four times as fast here, and differs by under 0.0005: far less than a level.
        return lambda rows: F.gelu(product(rows))

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        return self._sixteen_bit.attend(queries, self.place(keys), self.place(values), mask)


def quantised_linear(weight: Tensor, bias: Tensor | None) -> Linear:
    """A scale for each output of the weight and for each row of the input."""
    group, largest = math.gcd(weight.shape[1], GROUP), largest_weight()
    levels, weight_peaks = torch.empty_like(weight, dtype=torch.int8), torch.empty(len(weight), 1)
    for start in range(0, len(weight), _STRIP):  # a strip stays in cache, and needs no large temporaries
        strip = slice(start, start + _STRIP)
        rotated, weight_peaks[strip] = _rotated_with_peaks(weight[strip].float(), group)
        levels[strip] = rotated.mul_(largest / weight_peaks[strip]).round_()
    gain = group * largest * _LARGEST_INPUT  # of the two rotations and the two scalings
    product = _integer_linear(levels, weight_peaks.flatten() / gain)

    def multiply(rows: Tensor) -> Tensor:
        rotated, peaks = _rotated_with_peaks(rows, group)
        rotated.mul_(_LARGEST_INPUT / peaks).add_(_TO_LOWEST_BYTE)
        result = product(rotated.view(torch.int32).to(torch.uint8), rows.dtype)
        scales = peaks.to(rows.dtype)  # exact, since each peak was of that type
        return result.mul_(scales) if bias is None else torch.addcmul(bias, result, scales, out=result)

    return multiply


@cache
def largest_weight() -> int:
    """127, or 63 where the CPU adds pairs of products in 16 bits, or 0 where neither comes out right."""
    brightest = torch.full((32, 256), 255, dtype=torch.uint8)
    for largest in (127, 63):
        try:
            product = _integer_linear(torch.full((64, 256), largest, dtype=torch.int8), torch.ones(64))
            if (product(brightest, torch.float32) == 256 * largest * _LARGEST_INPUT).all():
                return largest
        except AttributeError, RuntimeError:  # this build of torch has no such kernel
            break
    return 0


def _integer_linear(levels: Tensor, scales: Tensor) -> Callable[[Tensor, torch.dtype], Tensor]:
    onednn = torch.ops.onednn
    packed = onednn.qlinear_prepack(levels, None)
    zero_points = torch.zeros(len(scales), dtype=torch.long)
    return lambda rows, result_type: onednn.qlinear_pointwise(
        rows, 1.0, _ZERO_POINT, packed, scales, zero_points, None, 1.0, 0, result_type, "none", [], ""
    )


def _rotated_with_peaks(rows: Tensor, group: int) -> tuple[Tensor, Tensor]:
    """The rotated rows in fp32, and each one's largest magnitude."""
    rotated = (rows.reshape(-1, group) @ _hadamard(group, rows.dtype)).view(rows.shape).float()
    peaks = torch.maximum(rotated.amax(dim=1, keepdim=True), -rotated.amin(dim=1, keepdim=True))
    return rotated, peaks.clamp_min_(1e-20)


@cache
def _hadamard(size: int, dtype: torch.dtype) -> Tensor:
    """Orthogonal rows of 1 and -1, which any precision holds exactly. The size is a power of two."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix.to(dtype)
