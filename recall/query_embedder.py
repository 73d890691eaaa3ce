"""Gets a query's vector: from the daemon's worker if there is one, and otherwise in this process."""

from recall.daemon.client import RunningDaemon
from recall.daemon.protocol import LOADING
from recall.errors import ModelError
from recall.home import Home
from recall.indexing.visual import Query, QueryVector, VisualModel, maker_of
from recall.settings import VisualSettings
from recall.store import Store


class QueryEmbedder:
    def __init__(self, home: Home) -> None:
        self._home = home
        # Loading the model is worth its cost only from the second query on.
        self._has_queried = False
        self._model: VisualModel | None = None
        self._model_settings: VisualSettings | None = None

    def embed(self, store: Store, visual: VisualSettings, query: Query) -> QueryVector:
        if not visual.enabled:
            raise ModelError("Searching by a picture needs the visual model, and visual.model is off.")
        if not (files := visual.source.locate()):
            raise ModelError("The visual model has not been downloaded yet; `recall status` says more.")
        if not store.vectors.count(maker := maker_of(files)):
            raise ModelError("The visual model has embedded no frame yet; `recall index` does it now.")
        if daemon := RunningDaemon.find(self._home):
            self._model = None
            if isinstance(query, str) and daemon.report().engine == LOADING:
                return VisualModel.for_one_query(visual, files).embed_query(query)
            return daemon.embed_query(query)
        is_first, self._has_queried = not self._has_queried, True
        if is_first and isinstance(query, str):
            return VisualModel.for_one_query(visual, files).embed_query(query)
        if not self._model or self._model.maker != maker or self._model_settings != visual:
            self._model = None  # so that two are never held at once
            self._model, self._model_settings = VisualModel.load(visual, files, store), visual
        return self._model.embed_query(query)
