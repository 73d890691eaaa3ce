"""Finds a checkpoint on disk or fetches it from the hub. Nothing here imports torch."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import xxhash

from recall.errors import ModelError

DEFAULT_MODEL = "Qwen/Qwen3-VL-Embedding-2B"
DEFAULT_MODEL_BYTES = 4_255_140_312
PINNED_REVISIONS = {DEFAULT_MODEL: "9f2f7e710d6d81056aa5c0a4f04764fec6bb7bda"}

CONFIG, TOKENIZER, WEIGHTS = FILES = "config.json", "tokenizer.json", "model.safetensors"

_SAMPLES, _SAMPLE_BYTES = 1024, 4096


def is_hub_name(model: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model, re.ASCII))


def locate(model: str) -> Path | None:
    """The model's folder, or None for a hub model that has yet to be downloaded. Never uses the network."""
    folder = Path(model).expanduser()
    if folder.is_dir() or not is_hub_name(model):
        if not folder.is_dir():
            raise ModelError(f"The model folder {folder} does not exist.")
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise ModelError(f"The model folder {folder} has no {' and no '.join(missing)}.")
        return folder

    from huggingface_hub import try_to_load_from_cache

    cached = [try_to_load_from_cache(model, name, revision=PINNED_REVISIONS.get(model)) for name in FILES]
    paths = [Path(path) for path in cached if isinstance(path, str)]
    return paths[0].parent if len(paths) == len(FILES) else None


def fetch(model: str, on_progress: Callable[[int, int], None] | None = None) -> Path:
    """The model's folder, downloaded first if need be. Progress is in bytes: done, and in all."""
    if folder := locate(model):
        return folder

    from recall.embed.download import download

    revision = PINNED_REVISIONS.get(model)
    for name in (CONFIG, TOKENIZER):
        download(model, revision, name, (lambda *_: None) if on_progress else None)
    return download(model, revision, WEIGHTS, on_progress).parent


def stamp(model: str) -> tuple[int, int] | None:
    """A cheap sign of whether a model folder's weights have been replaced."""
    with suppress(OSError):
        status = Path(model, WEIGHTS).expanduser().stat()
        return status.st_size, status.st_mtime_ns
    return None


def fingerprint(folder: Path) -> str:
    """Names the weights by samples of their content: the same after a move, another after a replacement."""
    digest = xxhash.xxh3_128((folder / CONFIG).read_bytes())
    size = (folder / WEIGHTS).stat().st_size
    with (folder / WEIGHTS).open("rb", buffering=0) as weights:
        for sample in range(_SAMPLES):
            weights.seek(size * sample // _SAMPLES)
            digest.update(weights.read(_SAMPLE_BYTES))
    return digest.hexdigest()
