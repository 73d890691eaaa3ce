"""The visual model's vector of a query."""

from PIL import Image

from recall.embed.memory import return_freed_memory
from recall.embed.plan import ONE_OFF
from recall.home import Home
from recall.indexing.visual import VisualModel, locate_visual_model, maker_of
from recall.search.messages import LooksVector
from recall.settings import VisualSettings, load_settings

type Query = str | Image.Image


def embed_query(model: VisualModel, query: Query) -> LooksVector:
    if isinstance(query, str):
        return LooksVector(model.maker, model.engine.embed_text(query).tolist())
    vector = model.engine.stream(method=ONE_OFF).embed(query)
    return_freed_memory()
    return LooksVector(model.maker, vector.tolist())


class QueryEmbedder:
    """Loads the model in this process, for when no daemon can be asked."""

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
            return embed_query(VisualModel.for_one_query(visual, files), query)
        if not self._model or self._model.maker != maker_of(files) or self._model_settings != visual:
            self._model = None  # so that two are never held at once
            self._model, self._model_settings = VisualModel.load(visual, files, self._home.data), visual
        return embed_query(self._model, query)
