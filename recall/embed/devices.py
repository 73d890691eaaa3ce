"""Chooses the device, the precision, and so the kernels."""

import torch

from recall.embed.cpu import MappedKernels, PackedKernels, WidenedKernels
from recall.embed.cuda import GraphKernels
from recall.embed.int8 import Int8Kernels, largest_weight
from recall.embed.kernels import Kernels
from recall.errors import ModelError

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def choose_kernels(device: str, dtype: str, checkpoint_bytes: int) -> Kernels:
    """For `auto`, the 16-bit kernels: int8 must be asked for, or earned by a check."""
    if dtype not in ("auto", "int8", *_DTYPES):
        raise ModelError(f"The dtype must be auto, int8, {', '.join(_DTYPES)}; not {dtype!r}.")
    if dtype == "int8":
        if device not in ("auto", "cpu") or not largest_weight():
            raise ModelError("int8 runs only on a CPU for which torch has oneDNN's integer kernels.")
        return Int8Kernels(choose_kernels("cpu", "bfloat16", checkpoint_bytes))
    chosen = _best_device(checkpoint_bytes) if device == "auto" else _require_device(device)
    if chosen.type == "cpu" and dtype in ("auto", "bfloat16"):
        return PackedKernels(chosen, torch.bfloat16) if cpu_has_bf16() else WidenedKernels()
    if chosen.type == "cuda":
        native = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        return GraphKernels(chosen, _DTYPES.get(dtype, native))
    return Kernels(chosen, _DTYPES.get(dtype, torch.float16))


def mapped_kernels() -> Kernels:
    return MappedKernels(torch.device("cpu"), torch.bfloat16) if cpu_has_bf16() else WidenedKernels()


def cap_accelerator(device: torch.device, limit: int) -> None:
    """Makes torch's allocator for the device fail rather than go past the limit."""
    if device.type == "cuda":
        total = torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(min(1.0, limit / total), device.index)
    elif device.type == "mps":
        torch.mps.set_per_process_memory_fraction(min(1.0, limit / torch.mps.recommended_max_memory()))


def cpu_has_bf16() -> bool:
    # oneDNN alone also says yes where it merely emulates bf16.
    return torch.cpu._is_avx512_bf16_supported() and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _best_device(checkpoint_bytes: int) -> torch.device:
    # The token table stays on the host, and the caches take about its place on the card.
    if _computes("cuda") and torch.cuda.mem_get_info()[0] > 1.1 * checkpoint_bytes:
        return torch.device("cuda")
    return torch.device("mps" if _computes("mps") else "cpu")


def _require_device(name: str) -> torch.device:
    if name.partition(":")[0] not in ("cpu", "cuda", "mps") or not _computes(name):
        raise ModelError(f"This machine has no {name!r} device that torch can use.")
    return torch.device(name)


def _computes(device: str) -> bool:
    """Asked by trying, since torch calls a card available even when it has no kernels for one so old."""
    try:
        return bool(torch.ones(1, device=device).add(1).item() == 2)
    except RuntimeError, AssertionError:
        return False
