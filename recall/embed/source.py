"""Finds a checkpoint on disk or fetches it from the hub. Nothing here imports torch."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import xxhash
from tqdm import tqdm

from recall.errors import ModelError

DEFAULT_MODEL = "Qwen/Qwen3-VL-Embedding-2B"
DEFAULT_MODEL_BYTES = 4_255_140_312
PINNED_REVISIONS = {DEFAULT_MODEL: "9f2f7e710d6d81056aa5c0a4f04764fec6bb7bda"}

CONFIG, TOKENIZER, WEIGHTS = FILES = "config.json", "tokenizer.json", "model.safetensors"

OnProgress = Callable[[int, int], None]  # bytes done, bytes in all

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


def fetch(model: str, on_progress: OnProgress | None = None) -> Path:
    """The model's folder, downloaded first if need be. Without `on_progress`, the hub draws its own bar."""
    if folder := locate(model):
        return folder

    from huggingface_hub import hf_hub_download

    revision = PINNED_REVISIONS.get(model)
    try:
        for name in FILES:
            bar = _reporting_bar(on_progress if name == WEIGHTS else lambda *_: None) if on_progress else None
            path = hf_hub_download(model, name, revision=revision, tqdm_class=bar)
    except Exception as error:  # the hub client passes on the errors of several transports
        raise ModelError(f"The visual model {model} could not be downloaded: {_cause(error)}.") from error
    return Path(path).parent


def fingerprint(folder: Path) -> str:
    """Names the weights by samples of their content: the same after a move, another after a replacement."""
    digest = xxhash.xxh3_128((folder / CONFIG).read_bytes())
    size = (folder / WEIGHTS).stat().st_size
    with (folder / WEIGHTS).open("rb", buffering=0) as weights:
        for sample in range(_SAMPLES):
            weights.seek(size * sample // _SAMPLES)
            digest.update(weights.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def _reporting_bar(on_progress: OnProgress) -> Any:
    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})
            self.update(0)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            on_progress(int(self.n), int(self.total or 0))

        def update_transfer(self, n: float | None = 1) -> None:
            """With this method present, the hub client uses one bar and does not count bytes twice."""

        def set_transfer_postfix_str(self, postfix: str, refresh: bool = False) -> None:
            """Called on bars that have `update_transfer`."""

        set_postfix_str = set_transfer_postfix_str  # type: ignore[assignment]

    return Bar


def _cause(error: BaseException) -> str:
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    for link in (error, error.__cause__):
        if isinstance(link, HfHubHTTPError):
            return f"the hub answered {link.response.status_code} {link.response.reason_phrase}"
        if isinstance(link, OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE is set"
        if isinstance(link, OSError) and link.strerror:
            return link.strerror.lower()
    return "the hub could not be reached, or the transfer broke off"
