"""CUDA. A pass is thousands of small operations, so launching them one by one would take most of its time."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from recall.embed.kernels import BetweenLayers, Kernels, Launcher, Pass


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
        with torch.cuda.device(device), torch.cuda.graph(graph, self._pool):
            operations()
        self._pool = graph.pool()
        return graph.replay
