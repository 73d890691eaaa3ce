"""Downloads a file into the hub's cache, with progress, and with errors in one sentence."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import humanize
from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.file_download import repo_folder_name
from tqdm import tqdm

from recall.errors import ModelError

_ABANDONED_SECONDS = 600
_LONGEST_TIMEOUT = 86_400  # seconds; people set huge ones to mean none, and the client overflows at 25 days
_SPARE_BYTES = 500 * 10**6  # left free, so that a download does not stop the recording


class _NoRoom(Exception):
    pass


def download(
    model: str,
    revision: str | None,
    name: str,
    on_progress: Callable[[int, int], None] | None,
    kind: str = "visual",
) -> Path:
    """Without `on_progress`, a bar is drawn on the terminal."""
    constants.HF_HUB_DISABLE_TELEMETRY = True  # or it tells the hub about this machine's software
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _LONGEST_TIMEOUT)
    cache = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=model, repo_type="model"))

    try:
        # The client never resumes or removes what a killed process left.
        for partial in cache.glob("blobs/*.incomplete"):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()
        bar = reporting_bar(cache, on_progress)
        return Path(hf_hub_download(model, name, revision=revision, tqdm_class=bar))
    except Exception as error:  # the client passes on the errors of several transports
        raise ModelError(f"The {kind} model {model} could not be downloaded: {_cause(error)}.") from error


def reporting_bar(cache: Path, on_progress: Callable[[int, int], None] | None) -> Any:
    """A progress bar class, which is the client's only way to tell a file's size and progress."""

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, total: int | None = None, **_: object) -> None:
            super().__init__(total=total, unit="B", unit_scale=True, disable=True if on_progress else None)
            self._size, self._written, self._received = total or 0, 0, 0
            _require_room(cache, self._size)
            self.update(0)

        def update(self, n: float | None = 1) -> None:
            self._written += int(n or 0)
            # Xet writes in rare bursts and receives steadily. Plain HTTP reports each chunk in both ways.
            done = min(max(self._written, self._received), self._size)
            if on_progress:
                on_progress(done, self._size)
            else:
                super().update(done - self.n)

        def update_transfer(self, n: int) -> None:
            self._received += n
            self.update(0)

        def set_transfer_postfix_str(self, *_: object, **__: object) -> None:
            pass

        set_postfix_str = set_transfer_postfix_str

    return Bar


def _require_room(cache: Path, size: int) -> None:
    # The client would only warn, and then fill the disk.
    needed, free = size + _SPARE_BYTES, shutil.disk_usage(cache).free
    if free < needed:
        raise _NoRoom(
            f"it needs {humanize.naturalsize(needed)} in {cache}, which has {humanize.naturalsize(free)}"
        )


def _cause(error: BaseException) -> str:
    for link in (error, error.__cause__):
        if isinstance(link, _NoRoom):
            return str(link)
        if isinstance(link, HfHubHTTPError):
            return f"the hub answered {link.response.status_code} {link.response.reason_phrase}"
        if isinstance(link, OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE is set"
        if isinstance(link, OSError) and link.strerror:
            return link.strerror.lower()
    return "the hub could not be reached, or the transfer broke off"
