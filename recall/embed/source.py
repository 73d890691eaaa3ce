"""Finds a model's files on disk or fetches them from the hub. Nothing here imports torch."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import xxhash

from recall.errors import ModelError

DEFAULT_MODEL = "Qwen/Qwen3-VL-Embedding-2B"
DEFAULT_MODEL_BYTES = 4_255_140_312
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
SCRIPT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PINNED_REVISIONS = {
    DEFAULT_MODEL: "9f2f7e710d6d81056aa5c0a4f04764fec6bb7bda",
    DEFAULT_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9",
    SCRIPT_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}

CONFIG, TOKENIZER, WEIGHTS = FILES = "config.json", "tokenizer.json", "model.safetensors"
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_FILES = ADAPTER_CONFIG, "adapter_model.safetensors"
ENCODER_FILES = TOKENIZER, "onnx/model_quantized.onnx"
PIECES = "sentencepiece.bpe.model"
SCRIPT_ENCODER_FILES = CONFIG, PIECES, WEIGHTS

type OnProgress = Callable[[int, int], None]  # bytes done, bytes in all

# The fingerprints of the two encoders between which the bridge was fitted.
_BRIDGED = "257d061b4a470730d0921d9421d6a7cb", "7290f2a35399688b13c50b9358b27fba"
_SAMPLES, _SAMPLE_BYTES = 1024, 4096


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    frame_adapter: Path | None = None
    query_adapter: Path | None = None

    @cached_property
    def fingerprints(self) -> tuple[str, str, str]:
        """Of the weights and each adapter, by content: the same after a move, not after a replacement."""
        return (
            _fingerprint(self.folder / WEIGHTS, CONFIG),
            _fingerprint(self.frame_adapter, ADAPTER_CONFIG),
            _fingerprint(self.query_adapter, ADAPTER_CONFIG),
        )


@dataclass(frozen=True)
class ModelSource:
    """Each is a hub name or a folder. An adapter may also be one file, or "" for none."""

    model: str
    frame_adapter: str = ""
    query_adapter: str = ""

    def locate(self) -> ModelFiles | None:
        """None while anything has yet to be downloaded. Never uses the network."""
        found = {name: _locate(name, files) for name, files in self._parts()}
        weights = found[self.model]
        if not weights or not all(found.values()):
            return None
        return ModelFiles(weights.parent, found.get(self.frame_adapter), found.get(self.query_adapter))

    def fetch(
        self, on_progress: OnProgress | None = None, memory_limit: int | None = None, dtype: str = "auto"
    ) -> ModelFiles:
        """Downloads what is missing. A model that cannot fit the limit is refused on its config alone."""
        from recall.embed.memory import require_hope_of_fitting

        if not (files := self.locate()):
            from recall.embed.download import download

            for name, wanted in self._parts():
                for file in () if _locate(name, wanted) else wanted:
                    progress = on_progress if file == wanted[-1] else lambda *_: None
                    path = download(name, PINNED_REVISIONS.get(name), file, progress)
                    if file == CONFIG:
                        require_hope_of_fitting(memory_limit, dtype, path)
            if not (files := self.locate()):
                raise ModelError(f"The visual model {self.model} vanished from the hub's cache.")
        require_hope_of_fitting(memory_limit, dtype, files.folder / CONFIG)
        return files

    def stamp(self) -> list[tuple[int, int]]:
        """A cheap sign of whether any local file has been replaced."""
        stamps = []
        for name, files in self._parts():
            path = Path(name).expanduser()
            for file in [path / file for file in files] if path.is_dir() else [path, path.parent / files[0]]:
                with suppress(OSError):
                    status = file.stat()
                    stamps.append((status.st_size, status.st_mtime_ns))
        return stamps

    def _parts(self) -> list[tuple[str, tuple[str, ...]]]:
        adapters = filter(None, [self.frame_adapter, self.query_adapter])
        return [(self.model, FILES), *((name, ADAPTER_FILES) for name in adapters)]


@dataclass(frozen=True)
class EncoderFiles:
    network: Path
    other_scripts: Path | None = None  # the weights of the encoder for those

    @property
    def tokenizer(self) -> Path:
        return self.network.parents[1] / TOKENIZER

    @cached_property
    def fingerprint(self) -> str:
        return _fingerprint(self.network, CONFIG)


def locate_encoder(model: str, script_model: str = "") -> EncoderFiles | None:
    """None while it has yet to be downloaded, though it does without the second. Never uses the network."""
    if not (network := _locate(model, ENCODER_FILES)):
        return None
    files = EncoderFiles(network)
    return _with_scripts(files, _locate(script_model, SCRIPT_ENCODER_FILES)) if script_model else files


def fetch_encoder(model: str, on_progress: OnProgress | None = None) -> EncoderFiles:
    return EncoderFiles(_fetch(model, ENCODER_FILES, on_progress, "meaning"))


def fetch_script_encoder(
    files: EncoderFiles, model: str, on_progress: OnProgress | None = None
) -> EncoderFiles:
    return _with_scripts(files, _fetch(model, SCRIPT_ENCODER_FILES, on_progress, "multilingual"))


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII))


@cache  # or each search in such a script would read both files
def _with_scripts(files: EncoderFiles, weights: Path | None) -> EncoderFiles:
    if weights and (files.fingerprint, _fingerprint(weights, CONFIG)) != _BRIDGED:
        raise ModelError(
            f"meaning.other_scripts must be a copy of {SCRIPT_ENCODER}, with {DEFAULT_ENCODER} as the model."
        )
    return replace(files, other_scripts=weights)


def _fetch(name: str, files: tuple[str, ...], on_progress: OnProgress | None, kind: str) -> Path:
    if weights := _locate(name, files):
        return weights
    from recall.embed.download import download

    return [download(name, PINNED_REVISIONS.get(name), file, on_progress, kind) for file in files][-1]


def _locate(name: str, files: tuple[str, ...]) -> Path | None:
    """The weights, which are the last of the files."""
    path = Path(name).expanduser()
    if files == ADAPTER_FILES and path.is_file():
        return path
    if path.is_dir():
        if missing := [file for file in files if not (path / file).is_file()]:
            raise ModelError(f"The folder {path} has no {' and no '.join(missing)}.")
        return path / files[-1]
    if not is_hub_name(name):
        raise ModelError(
            f"The {'adapter' if files == ADAPTER_FILES else 'model folder'} {path} does not exist."
        )

    from huggingface_hub import try_to_load_from_cache

    cached = [try_to_load_from_cache(name, file, revision=PINNED_REVISIONS.get(name)) for file in files]
    paths = [Path(found) for found in cached if isinstance(found, str)]
    return paths[-1] if len(paths) == len(files) else None


def _fingerprint(weights: Path | None, config_name: str) -> str:
    if weights is None:
        return ""
    config, size = weights.with_name(config_name), weights.stat().st_size
    digest = xxhash.xxh3_128(config.read_bytes() if config.exists() else b"")
    with weights.open("rb", buffering=0) as file:
        for sample in range(_SAMPLES):
            file.seek(size * sample // _SAMPLES)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()
