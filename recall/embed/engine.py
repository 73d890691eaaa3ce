"""The engine's front door."""

import sys
from pathlib import Path
from typing import Self

import platformdirs

from recall.embed import int8, source
from recall.embed.config import ModelConfig
from recall.embed.cpu import StreamedKernels
from recall.embed.devices import cap_accelerator, choose_kernels, mapped_kernels
from recall.embed.int8_check import verdict_for
from recall.embed.kernels import Kernels
from recall.embed.language import Vector
from recall.embed.memory import Footprint, footprint
from recall.embed.model import Model
from recall.embed.plan import EXACT, Method
from recall.embed.prompt import QUERY_INSTRUCTION
from recall.embed.queries import TextEncoder
from recall.embed.source import ModelFiles, ModelSource
from recall.embed.stream import Stream


class Engine:
    """Qwen3-VL-Embedding for streams of frames and for text, used from one thread at a time.

    Vectors are float32, of unit length.
    """

    def __init__(self, files: ModelFiles, kernels: Kernels, memory_limit: int | None = None) -> None:
        """Refuses, before loading it, a model that cannot hold one stream within the limit."""
        needs = _footprint(files, kernels)
        needs.require(memory_limit, f"as it would run here ({kernels})")
        if memory_limit:
            cap_accelerator(kernels.device, memory_limit)
        self.kernels = kernels
        self.max_streams = needs.streams_within(memory_limit) if memory_limit else sys.maxsize
        self._model = Model(files, kernels)
        self._text: TextEncoder | None = None

    @classmethod
    def load(
        cls,
        model: str | Path = source.DEFAULT_MODEL,
        device: str = "auto",
        dtype: str = "auto",
        *,
        frame_adapter: str | Path = "",
        query_adapter: str | Path = "",
        memory_limit: int | None = None,
        verdicts: Path | None = None,
    ) -> Self:
        """Loads folders, or hub names, which are downloaded if need be.

        On a CPU, `auto` is int8 if that passes a check, whose verdict is kept in the folder `verdicts`.
        """
        named = ModelSource(str(model), str(frame_adapter), str(query_adapter))
        files = named.fetch(memory_limit=memory_limit, dtype=dtype)
        checkpoint_bytes = (files.folder / source.WEIGHTS).stat().st_size

        def fits(candidate: Kernels) -> bool:
            return _footprint(files, candidate).fits(memory_limit)

        kernels = choose_kernels(device, dtype, checkpoint_bytes)
        if device == "auto" and not fits(kernels):  # the CPU may yet hold it in int8
            kernels = choose_kernels("cpu", dtype, checkpoint_bytes)
        may_use_int8 = dtype == "auto" and kernels.device.type == "cpu" and int8.largest_weight()
        if may_use_int8 and fits(int8.Int8Kernels(kernels)):
            folder = verdicts or platformdirs.user_cache_path("recall", appauthor=False)
            verdict = verdict_for(files, kernels, fits, folder, memory_limit)
            if verdict.passed:
                kernels = int8.Int8Kernels(kernels, verdict.spared)
            else:
                why = f"since int8 failed its check (cosine {verdict.cosine:.3f})"
                _footprint(files, kernels).require(memory_limit, f"in 16 bits, {why}")
        return cls(files, kernels, memory_limit)

    @classmethod
    def unprepared(cls, files: ModelFiles, memory_limit: int | None = None) -> Self:
        """Ready at once, on the CPU: for a single query, which would not repay moving or packing weights."""
        mapped = mapped_kernels()
        return cls(files, mapped if _footprint(files, mapped).fits(memory_limit) else StreamedKernels())

    def stream(self, exact: bool = False, method: Method | None = None) -> Stream:
        """A new stream. An exact one computes every token of every frame, as the stock model does."""
        return Stream(self._model, EXACT if exact else method or Method())

    def embed_text(self, text: str, instruction: str = QUERY_INSTRUCTION) -> Vector:
        if not self._text or self._text.instruction != instruction:
            self._text = TextEncoder(self._model.query_language, self._model.prompts, instruction)
        return self._text.embed(text)


def _footprint(files: ModelFiles, kernels: Kernels) -> Footprint:
    config = ModelConfig.read(files.folder / source.CONFIG)
    return footprint(config, kernels.bytes_per_weight, kernels.cache_dtype.itemsize)
