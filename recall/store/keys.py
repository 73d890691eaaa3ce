"""The store's key: in the system keyring, or in a private file until there is one.

A store is known by the id in the file beside it. Once that file exists, no other key is made for it.
"""

import secrets
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from recall.errors import StoreError
from recall.home import Home, make_private_folder, write_private

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SERVICE = "screen-recall"
_REMEDY = "; `recall key --restore` takes a recovery key."
_PROMPT_SECONDS = 30
_SECURE_PRIORITY = 1  # keyring's own bar: backends below it store nothing, or store it in the clear


@dataclass(frozen=True)
class Key:
    secret: str = field(repr=False)  # 64 hex digits
    file: Path | None  # None when it is in the keyring


class _KeyringUnavailable(Exception):
    pass


def obtain_key(home: Home) -> Key:
    """Finds the store's key, or makes one for a new store. Leaves an empty store file if there is none."""
    id_file = _id_file(home)
    with FileLock(make_private_folder(home.data) / "key.lock", mode=0o600):
        if not id_file.exists():
            if home.store_file.exists():
                raise StoreError(
                    f"The store's key cannot be looked up, because {id_file} is missing{_REMEDY}"
                )
            adopt_key(home, secrets.token_hex(32))
        key = _find(home, id_file.read_text().strip())
        # Not touch() alone: closing any descriptor of the file would drop this process's SQLite locks.
        if not home.store_file.exists():
            home.store_file.touch(0o600)
        return key


def adopt_key(home: Home, secret: str) -> None:
    """Under a new id, so that no entry that the keyring has is overwritten."""
    new_id = uuid.uuid4().hex
    if not _put_in_keyring(new_id, secret):
        write_private(_key_file(home, new_id), secret)
    write_private(_id_file(home), new_id)


def move_key_to_keyring(home: Home) -> bool:
    """Whether the key is out of its file now. It may show an unlock prompt, so not every command tries."""
    store_id = _id_file(home).read_text().strip()
    file = _key_file(home, store_id)
    with suppress(FileNotFoundError):
        if not _put_in_keyring(store_id, file.read_text().strip()):
            return False
        file.unlink()
    return True


def _id_file(home: Home) -> Path:
    return home.data / "store.id"


def _key_file(home: Home, store_id: str) -> Path:
    return home.config / f"{store_id}.key"


def _find(home: Home, store_id: str) -> Key:
    file = _key_file(home, store_id)
    with suppress(FileNotFoundError):
        return Key(file.read_text().strip(), file)
    try:
        if found := _ask_keyring(lambda backend: backend.get_password(SERVICE, store_id)):
            return Key(found, None)
        cause = "the keyring does not hold it"
    except _KeyringUnavailable as error:
        cause = str(error)
    raise StoreError(
        f"The key of the store in {home.data} cannot be had: {cause}, and there is no {file}{_REMEDY}"
    )


def _put_in_keyring(store_id: str, secret: str) -> bool:
    """True only once the keyring gives the same secret back. An entry is never overwritten."""

    def put(backend: KeyringBackend) -> bool:
        if backend.get_password(SERVICE, store_id) is None:
            backend.set_password(SERVICE, store_id, secret)
        return backend.get_password(SERVICE, store_id) == secret

    with suppress(_KeyringUnavailable):
        return _ask_keyring(put)
    return False


def _ask_keyring[T](request: Callable[[KeyringBackend], T]) -> T:
    from keyring.errors import KeyringLocked  # slow to import, and a worker is handed its key

    answer: Future[T] = Future()

    def ask() -> None:
        try:
            answer.set_result(request(_system_keyring()))
        except Exception as error:
            answer.set_exception(error)

    # An unlock prompt waits for ever, so it gets a thread that can be left behind.
    threading.Thread(target=ask, daemon=True).start()
    try:
        return answer.result(_PROMPT_SECONDS)
    except _KeyringUnavailable:
        raise
    except KeyringLocked, TimeoutError:
        raise _KeyringUnavailable("the keyring is locked") from None
    except Exception as error:  # each backend passes on its own transport's errors
        raise _KeyringUnavailable(f"the keyring failed with {type(error).__name__}") from None


def _system_keyring() -> KeyringBackend:
    import keyring

    if keyring.get_keyring().priority >= _SECURE_PRIORITY:
        return keyring.get_keyring()
    # The library remembers that it found none, so make it look again next time.
    keyring.backend.get_all_keyring.reset()
    keyring.core.init_backend()
    if keyring.get_keyring().priority < _SECURE_PRIORITY:
        raise _KeyringUnavailable("no keyring service is running")
    return keyring.get_keyring()
