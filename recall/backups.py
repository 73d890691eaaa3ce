"""Gets a history back after its key or its machine was lost."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from recall.daemon.client import RunningDaemon
from recall.errors import RecallError
from recall.home import Home, make_private_folder
from recall.store import Store
from recall.store.cipher import opens
from recall.store.keys import Key, adopt_key
from recall.store.recovery import from_recovery_key

_MIN_FREE_SHARE = 1.05


def back_up(store: Store, file: Path, on_progress: Callable[[int, int], None]) -> None:
    """The copy has the store's key. It replaces an earlier backup only once it is whole."""
    if file.exists() and not _is_backup_of(store, file):
        raise RecallError(f"{file} is there already, and is not a backup of this history.")
    if shutil.disk_usage(file.absolute().parent).free < _MIN_FREE_SHARE * store.size_in_bytes():
        raise RecallError(f"The disk that would hold {file} has too little room.")
    with TemporaryDirectory(prefix=".recall-", dir=file.absolute().parent) as scratch:
        store.copy_to(draft := Path(scratch, file.name), on_progress)
        draft.replace(file)


def restore_key(home: Home, recovery_key: str) -> None:
    """For a store that is in place, but whose key is not."""
    secret = from_recovery_key(recovery_key)
    if not home.store_file.exists():
        raise RecallError(
            f"There is no store in {home.data}; for a backup, use `recall backup --restore FILE`."
        )
    _require_fit(home.store_file, secret)
    adopt_key(home, secret)


def restore_backup(home: Home, file: Path, recovery_key: str) -> None:
    secret = from_recovery_key(recovery_key)
    if RunningDaemon.find(home):
        raise RecallError("Recall is running; `recall stop` first.")
    if home.store_file.exists():
        raise RecallError(f"There is a history in {home.data} already; move that folder away first.")
    file.stat()  # which names a missing one
    _require_fit(file, secret)
    with TemporaryDirectory(dir=make_private_folder(home.data)) as scratch:
        draft = Path(shutil.copyfile(file, Path(scratch, home.store_file.name)))
        draft.chmod(0o600)
        adopt_key(home, secret)
        draft.replace(home.store_file)


def _require_fit(file: Path, secret: str) -> None:
    if not opens(file, Key(secret, None)):
        raise RecallError(f"That recovery key does not open {file}, or the file is damaged.")


def _is_backup_of(store: Store, file: Path) -> bool:
    return file.is_file() and not file.samefile(store.path) and opens(file, store.key)
