"""CUDA. A pass is thousands of small operations, so launching them one by one would take most of its time."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from recall.embed.image import model_size, to_rgb
from recall.embed.kernels import BetweenLayers, Kernels, Launcher, Pass

_MOST_PIXELS_RESIZED = 5120 * 2880  # on the card, where more would not fit within the memory limit

type Operations = Callable[[], object]


class GraphKernels(Kernels):
    name = "graphs"
    pads = True  # which also suits cuDNN's attention, the fastest, since it plans each new shape
    _last_graph: torch.cuda.CUDAGraph | None = None  # keeps the pool alive when every stream is gone

    def launcher(self) -> Launcher:
        return GraphLauncher(self._record)

    def upload(self, array: NDArray[np.generic]) -> Tensor:
        # So that the host prepares the next pass while the card is on this one.
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def as_model_sees(self, image: Image.Image) -> Tensor:
        """On the card, since Pillow would take longer than the model. Only their rounding differs."""
        if image.width * image.height > _MOST_PIXELS_RESIZED:
            return super().as_model_sees(image)
        width, height = model_size(*image.size)
        planes = self._upload_picture(to_rgb(image)).permute(2, 0, 1)[None]
        for size in ((image.height, width), (height, width)):  # Pillow rounds to bytes after each direction
            levels = planes.to(torch.float32, memory_format=torch.contiguous_format)
            planes = (
                F.interpolate(levels, size, mode="bicubic", antialias=True).add_(0.5).clamp_(0, 255).byte()
            )
        return planes[0].permute(1, 2, 0)

    def _upload_picture(self, image: Image.Image) -> Tensor:
        """Pillow writes straight into memory that the card can read. Its `tobytes` would take far longer."""
        shape = (image.height, image.width, 4)
        staged = torch.empty(shape, dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        image.load()
        canvas = Image.frombuffer("RGBX", image.size, staged.numpy(), "raw", "RGBX", 0, 1)
        canvas.im.paste(image.im, (0, 0, *image.size))  # `canvas.paste` would first leave that memory
        return staged.to(self.device, non_blocking=True)[..., :3]

    def _record(self, operations: Operations) -> Operations:
        # No result lives in the pool, so the graphs of all streams can share it whatever order they run in.
        graph, pool = torch.cuda.CUDAGraph(), self._last_graph.pool() if self._last_graph else None
        with torch.cuda.device(self.device), torch.cuda.graph(graph, pool):
            operations()
        self._last_graph = graph
        return graph.replay


class GraphLauncher(Launcher):
    """Runs a shape eagerly the first time, which is also its warm-up, and from then on as one graph."""

    def __init__(self, record: Callable[[Operations], Operations]) -> None:
        self._record = record
        self._warm: set[object] = set()
        self._graphs: dict[object, tuple[Operations, Sequence[Tensor]]] = {}

    def __call__(self, run: Pass, between_layers: BetweenLayers, *inputs: Tensor) -> None:
        shape = (run.__name__, *(tensor.shape for tensor in inputs))
        if shape not in self._warm:
            self._warm.add(shape)
            run(between_layers, *inputs)
            return
        between_layers()  # a graph cannot be interrupted, and other work must not be recorded into it
        if shape not in self._graphs:
            fixed = [tensor.clone() for tensor in inputs]
            self._graphs[shape] = self._record(lambda: run(lambda: None, *fixed)), fixed
        replay, fixed_inputs = self._graphs[shape]
        for fixed_input, given in zip(fixed_inputs, inputs, strict=True):
            fixed_input.copy_(given)
        replay()
