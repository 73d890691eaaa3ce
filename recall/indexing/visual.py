"""The visual stage: frames through the stream engine, and queries through the same model."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from recall.embed import source
from recall.store import Store
from recall.store.frames import Frame
from recall.store.vectors import Maker, Vector

if TYPE_CHECKING:
    from recall.embed.stream import Stream

Query = str | Image.Image


@dataclass(frozen=True)
class QueryVector:
    maker: Maker
    vector: Vector


def maker_of(folder: Path) -> Maker:
    return Maker(source.fingerprint(folder))


class VisualModel:
    def __init__(self, folder: Path, device: str) -> None:
        from recall.embed import Engine

        self.maker = maker_of(folder)
        self.engine = Engine.load(folder, device)

    def embed_query(self, query: Query) -> QueryVector:
        vector = (
            self.engine.embed_text(query) if isinstance(query, str) else self.engine.stream().embed(query)
        )
        return QueryVector(self.maker, vector)


class VisualIndexer:
    def __init__(
        self, store: Store, model: VisualModel, between_layers: Callable[[], object] = lambda: None
    ) -> None:
        self._store = store
        self._maker = model.maker
        self._streams: dict[str | None, Stream] = defaultdict(model.engine.stream)  # by monitor
        self._between_layers = between_layers

    def compute(self, frame: Frame, picture: Image.Image) -> Vector:
        return self._streams[frame.monitor].embed(picture, self._between_layers)

    def save(self, frame: Frame, vector: Vector) -> None:
        self._store.vectors.put(frame.id, self._maker, vector)
