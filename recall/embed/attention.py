"""Attention of some rows against a cache of slots, for both towers."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from recall.embed.kernels import Kernels
from recall.embed.plan import Mask

# (layer, queries, keys, values) -> attended. Inputs are [rows, heads, head_dim]; the result joins the heads.
type Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]


def rotation(angles: Tensor) -> Tensor:
    """[rows, head_dim / 2] angles as the [rows, 2, head_dim / 2] cosines and sines that `rotate` takes."""
    return torch.stack([angles.cos(), angles.sin()], dim=1)


def rotate(heads: Tensor, rotations: Tensor, out: Tensor) -> None:
    """Rotary position embedding of [rows, heads, head_dim], computed in fp32. `out` may be the input."""
    cos, sin = rotations.chunk(2, dim=1)
    first, second = heads.float().chunk(2, dim=-1)
    turned = (first * cos).addcmul_(second, sin, value=-1), (second * cos).addcmul_(first, sin)
    for half, result in zip(out.chunk(2, dim=-1), turned, strict=True):
        half.copy_(result)


class SlotCache:
    """One tower's keys and values for a sequence whose slots come and go.

    A key carries its position, so its place in memory is free. The slots in use sit together in the
    first seats, and every layer attends over a plain slice with nothing to gather. A cache that is
    never reused needs one layer only, which then serves each in turn.
    """

    def __init__(self, kernels: Kernels, layers: int, heads: int, slots: int, head_dim: int) -> None:
        self._kernels = kernels
        shape = (layers, 2, heads, slots, head_dim)
        # Padding attends to unused seats with a weight of zero, which must not meet a stray NaN.
        allocate = torch.zeros if kernels.pads else torch.empty
        self._memory = allocate(shape, dtype=kernels.cache_dtype, device=kernels.device)
        self._slot_in_seat = np.empty(0, np.int64)

    def seat(
        self, rows: NDArray[np.intp], present: Mask, causal_group: int | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """Prepares a pass in which the slots in `rows` attend over the `present` ones: its seats and mask.

        `causal_group` makes the pass causal, and gives the number of query heads per key head.
        """
        self._reseat(present)
        kernels, taken = self._kernels, len(self._slot_in_seat)
        seat_of_slot = np.empty(len(present), np.int64)
        seat_of_slot[self._slot_in_seat] = np.arange(taken)
        seats = kernels.upload(seat_of_slot[rows])
        if not causal_group and not kernels.pads:
            return seats, None
        # A seat of padding counts as a slot later than any.
        slots = np.full(kernels.padded(taken, len(present)), len(present))
        slots[:taken] = self._slot_in_seat
        last_visible = rows.repeat(causal_group) if causal_group else np.array([len(present) - 1])
        hidden = kernels.upload(slots) > kernels.upload(last_visible)[:, None]
        return seats, kernels.place(torch.where(hidden, -torch.inf, 0.0))

    def attention(self, seats: Tensor, mask: Tensor | None) -> Attend:
        seated = self._memory[:, :, :, : len(self._slot_in_seat) if mask is None else mask.shape[1]]

        def attend(layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            """Stores every row's key and value. The queries may be those of the last rows alone."""
            all_keys, all_values = seated[layer % len(seated)]
            all_keys.index_copy_(1, seats, keys.transpose(0, 1).to(seated.dtype))
            all_values.index_copy_(1, seats, values.transpose(0, 1).to(seated.dtype))
            # Query heads that share a key head become extra rows, so keys are never repeated.
            rows, (key_heads, _, head_dim) = len(queries), all_keys.shape
            folded = queries.reshape(rows, key_heads, -1, head_dim).transpose(0, 1).flatten(1, 2)
            last_rows_mask = None if mask is None else mask[-folded.shape[1] :]
            attended = self._kernels.attend(folded, all_keys, all_values, last_rows_mask)
            return torch.unflatten(attended, 1, (rows, -1)).transpose(0, 1).flatten(1)

        return attend

    def _reseat(self, present: Mask) -> None:
        """Fills the seats that were given up: with slots stranded past the new end, then with newcomers."""
        before, count = self._slot_in_seat, int(present.sum())
        staying = np.flatnonzero(present[before])
        settled, stranded = staying[staying < count], staying[staying >= count]
        free = np.delete(np.arange(count), settled)
        if len(stranded):
            targets, sources = map(self._kernels.upload, (free[: len(stranded)], stranded))
            self._memory.index_copy_(3, targets, self._memory.index_select(3, sources))

        self._slot_in_seat = np.empty(count, np.int64)
        self._slot_in_seat[settled] = before[settled]
        newcomers = np.setdiff1d(np.flatnonzero(present), before, assume_unique=True)
        self._slot_in_seat[free] = np.concatenate([before[stranded], newcomers])
