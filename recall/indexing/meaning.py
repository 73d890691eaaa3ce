"""The meaning stage: the lines that a frame was the first to show, gathered into passages and embedded."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from recall.embed.source import EncoderFiles, OnProgress, fetch_encoder, fetch_script_encoder, locate_encoder
from recall.errors import ModelError
from recall.indexing.passages import passages, with_parts
from recall.settings import MeaningSettings
from recall.store import Store
from recall.store.facts import Fact
from recall.store.frames import Frame
from recall.store.jobs import Stage
from recall.store.vectors import Maker, Vector
from recall.tokens import is_in_other_script

if TYPE_CHECKING:
    from recall.embed.text_encoder import SentenceEncoder

_FEWEST_LETTERS = 3  # in a line; fewer are icons and numbers


class _Embedded(NamedTuple):
    vectors: dict[str, Vector]  # by the JSON that names each passage's lines
    lacked_script_encoder: bool


class MeaningIndexer:
    def __init__(self, store: Store, files: EncoderFiles, settings: MeaningSettings) -> None:
        self._store, self._settings = store, settings
        self._encoder = _load(files)

    def compute(self, frame: Frame) -> _Embedded:
        words = self._store.words
        lines = [line for line in words.new_on(frame) if _is_wordy(line.text)]
        lacked = any(is_in_other_script(line.text) for line in lines) and not self._has_script_encoder()
        boxes = words.boxes([line.id for line in lines], frame.id)
        vectors = {
            # Without the commas, a column of labels would be read as one sentence.
            name: self._encoder.embed(", ".join(line.text for line in its_lines))
            for passage in passages(lines, boxes, self._encoder.is_for_script_encoder)
            for name, its_lines in with_parts(passage)
        }
        return _Embedded(vectors, lacked)

    def save(self, frame: Frame, embedded: _Embedded) -> None:
        maker, vectors = passage_maker(self._encoder.files), embedded.vectors
        self._store.passages.put(frame.id, maker, list(vectors.values()), list(vectors))
        if embedded.lacked_script_encoder:
            self._store.facts.discard(Fact.OTHER_SCRIPTS_EMBEDDED)

    def _has_script_encoder(self) -> bool:
        """Another process may have fetched it since this one began."""
        with suppress(ModelError):  # which `recall status` names
            if not self._encoder.files.other_scripts:
                files = locate_encoder(self._settings.model, self._settings.script_model)
                self._encoder = _load(files) if files and files.other_scripts else self._encoder
        return bool(self._encoder.files.other_scripts)


def passage_maker(files: EncoderFiles) -> Maker:
    """The encoder for other scripts has no part in it, since its vectors are in the other's space."""
    return Maker(files.fingerprint)


def adopt_encoders(
    store: Store,
    settings: MeaningSettings,
    on_progress: OnProgress,
    on_failure: Callable[[ModelError], object],
) -> EncoderFiles:
    """Fetches them, and queues the frames that they have yet to embed. The second may be lacking."""
    files = fetch_encoder(settings.model, on_progress)
    store.jobs.require_vectors_of(Stage.MEANING, store.passages.register(passage_maker(files)))
    try:
        if settings.script_model:
            files = fetch_script_encoder(files, settings.script_model, on_progress)
    except ModelError as error:
        on_failure(error)
    if files.other_scripts and Fact.OTHER_SCRIPTS_EMBEDDED not in store.facts:
        frame_ids = store.words.first_frames_beyond_ascii(
            lambda text: _is_wordy(text) and is_in_other_script(text)
        )
        with store.transaction():
            for frame_id in frame_ids:
                store.jobs.redo(Stage.MEANING, frame_id)
            store.facts.add(Fact.OTHER_SCRIPTS_EMBEDDED)
    return files


def _load(files: EncoderFiles) -> SentenceEncoder:
    from recall.embed.text_encoder import SentenceEncoder

    return SentenceEncoder(files)


def _is_wordy(text: str) -> bool:
    return sum(map(str.isalpha, text)) >= _FEWEST_LETTERS
