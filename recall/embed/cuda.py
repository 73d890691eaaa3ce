"""CUDA. A pass is thousands of small operations, so launching them one by one would take most of its time."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from recall.embed.image import Pixels, model_size, to_rgb
from recall.embed.kernels import BetweenLayers, Kernels, Launcher, Pass

_MOST_PIXELS_RESIZED = 5120 * 2880  # on the card, where more would not fit within the memory limit


class CudaKernels(Kernels):
    """The portable path without cuDNN's attention, which plans each new shape, as nearly every frame has."""

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            return super().attend(queries, keys, values, mask)


class GraphKernels(CudaKernels):
    name = "graphs"
    pads = True

    def launcher(self) -> Launcher:
        return GraphLauncher()

    def upload(self, array: NDArray[np.generic]) -> Tensor:
        # So that the host prepares the next pass while the card is on this one.
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def as_model_sees(self, image: Image.Image) -> Pixels:
        """On the card, since Pillow would take longer than the model. Only their rounding differs."""
        width, height = model_size(*image.size)
        if image.size == (width, height) or image.width * image.height > _MOST_PIXELS_RESIZED:
            return super().as_model_sees(image)
        packed = np.frombuffer(bytearray(to_rgb(image).tobytes("raw", "RGBX")), np.uint8)
        planes = self.upload(packed).view(1, image.height, image.width, 4)[..., :3].permute(0, 3, 1, 2)
        for size in ((image.height, width), (height, width)):  # Pillow rounds to bytes after each direction
            exact = F.interpolate(planes.float().contiguous(), size, mode="bicubic", antialias=True)
            planes = exact.add_(0.5).clamp_(0, 255).byte()
        return planes[0].permute(1, 2, 0).contiguous().cpu().numpy()


class GraphLauncher(Launcher):
    """Runs a shape eagerly the first time, which is also its warm-up, and from then on as one graph."""

    def __init__(self) -> None:
        self._warm: set[object] = set()
        self._graphs: dict[object, tuple[Callable[[], object], Sequence[Tensor]]] = {}
        self._pool: Any = None

    def __call__(self, run: Pass, between_layers: BetweenLayers, *inputs: Tensor) -> None:
        shape = (run.__name__, *(tensor.shape for tensor in inputs))
        if shape not in self._warm:
            self._warm.add(shape)
            run(between_layers, *inputs)
            return
        between_layers()  # a graph cannot be interrupted, and other work must not be recorded into it
        if shape not in self._graphs:
            fixed = [tensor.clone() for tensor in inputs]
            self._graphs[shape] = self._record(lambda: run(lambda: None, *fixed), fixed[0].device), fixed
        replay, fixed_inputs = self._graphs[shape]
        for fixed_input, given in zip(fixed_inputs, inputs, strict=True):
            fixed_input.copy_(given)
        replay()

    def _record(self, operations: Callable[[], None], device: torch.device) -> Callable[[], object]:
        # No result lives in the pool, so the graphs can share it whatever order they run in.
        graph = torch.cuda.CUDAGraph()
        # Not `torch.cuda.graph`, which first empties the allocator, and so takes longer than the rest.
        with torch.cuda.stream(_recording_stream(device)):
            graph.capture_begin(self._pool)
            try:
                operations()
            finally:
                graph.capture_end()
        self._pool = graph.pool()
        return graph.replay


@cache  # cuBLAS keeps a workspace for each stream
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
