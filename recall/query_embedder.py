"""Gets the visual model's vector of a query in this process, for when no daemon can give it."""

from recall.home import Home
from recall.indexing.visual import Query, VisualModel, locate_visual_model, maker_of
from recall.search.messages import LooksVector
from recall.settings import VisualSettings, load_settings


class QueryEmbedder:
    def __init__(self, home: Home) -> None:
        self._home = home
        # Loading the model is worth its cost only from the second query on.
        self._has_queried = False
        self._model: VisualModel | None = None
        self._model_settings: VisualSettings | None = None

    def embed(self, query: Query) -> LooksVector:
        visual = load_settings(self._home.settings_file).visual
        files = locate_visual_model(visual)
        is_first, self._has_queried = not self._has_queried, True
        if is_first and isinstance(query, str):
            return VisualModel.for_one_query(visual, files).embed_query(query)
        if not self._model or self._model.maker != maker_of(files) or self._model_settings != visual:
            self._model = None  # so that two are never held at once
            self._model, self._model_settings = VisualModel.load(visual, files, self._home.data), visual
        return self._model.embed_query(query)
