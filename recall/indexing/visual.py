"""The visual stage: frames through the stream engine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from recall.embed.source import ModelFiles, OnProgress
from recall.errors import ModelError
from recall.settings import VisualSettings
from recall.store import Store
from recall.store.frames import Frame
from recall.store.jobs import Stage
from recall.store.vectors import Maker, Vector

if TYPE_CHECKING:
    from recall.embed import Engine


def maker_of(files: ModelFiles) -> Maker:
    weights, frame_adapter, _ = files.fingerprints
    return Maker(weights, frame_adapter)


def adopt(store: Store, files: ModelFiles) -> None:
    """Queues every frame that this model has not embedded."""
    store.jobs.require_vectors_of(Stage.VISUAL, store.vectors.register(maker_of(files)))


def locate_visual_model(visual: VisualSettings) -> ModelFiles:
    if not visual.enabled:
        raise ModelError("Searching by a picture needs the visual model, and visual.model is off.")
    if not (files := visual.source.locate()):
        raise ModelError("The visual model has not been downloaded yet; `recall status` says more.")
    return files


def require_looks(store: Store, visual: VisualSettings) -> None:
    if not store.vectors.has_any(_maker(locate_visual_model(visual), tuple(visual.source.stamp()))):
        raise ModelError("The visual model has embedded no frame yet; `recall index` does it now.")


@lru_cache(1)  # a fingerprint reads 4 MB, from all over the file
def _maker(files: ModelFiles, _stamp: object) -> Maker:
    return maker_of(files)


def fetch_model(settings: VisualSettings, on_progress: OnProgress | None = None) -> ModelFiles:
    return settings.source.fetch(on_progress, settings.memory_limit_bytes, settings.dtype)


def load_engine(settings: VisualSettings, verdicts: Path) -> Engine:
    from recall.embed import Engine

    return Engine.load(
        settings.model,
        settings.device,
        settings.dtype,
        frame_adapter=settings.frame_adapter,
        query_adapter=settings.query_adapter,
        memory_limit=settings.memory_limit_bytes,
        verdicts=verdicts,
    )


@dataclass(frozen=True)
class VisualModel:
    maker: Maker
    engine: Engine

    @classmethod
    def load(cls, settings: VisualSettings, files: ModelFiles, verdicts: Path) -> Self:
        return cls(maker_of(files), load_engine(settings, verdicts))

    @classmethod
    def for_one_query(cls, settings: VisualSettings, files: ModelFiles) -> Self:
        from recall.embed import Engine

        return cls(maker_of(files), Engine.unprepared(files, settings.memory_limit_bytes))


class VisualIndexer:
    def __init__(
        self, store: Store, model: VisualModel, between_layers: Callable[[], object] = lambda: None
    ) -> None:
        self._store = store
        self._maker = model.maker
        self._between_layers = between_layers
        # As many monitors as there is memory for keep a stream; one that lost its own starts afresh.
        self._stream_of = lru_cache(model.engine.max_streams)(lambda monitor: model.engine.stream())

    def compute(self, frame: Frame) -> Vector:
        return self._stream_of(frame.monitor).embed(self._store.pictures.get(frame.id), self._between_layers)

    def save(self, frame: Frame, vector: Vector) -> None:
        self._store.vectors.put(frame.id, self._maker, [vector])
