"""A connection to the store, with one attribute for each kind of thing that it holds."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Self

import apsw
import sqlite_vec

from recall.errors import StoreError
from recall.home import Home
from recall.store.breaks import Breaks
from recall.store.cipher import connect
from recall.store.eraser import Eraser
from recall.store.facts import Facts
from recall.store.frames import Frames
from recall.store.jobs import Jobs
from recall.store.keys import Key, obtain_key
from recall.store.lexicon import Lexicon, distinct_words, spaced
from recall.store.painter import Painter
from recall.store.pictures import Pictures
from recall.store.retention import Retention
from recall.store.schema import migrate
from recall.store.transactions import snapshot, transaction
from recall.store.vectors import Vectors
from recall.store.words import Words
from recall.tokens import fold

_BUSY_TIMEOUT_MS = 60_000
_STEPS_BETWEEN_CHECKS = 20_000
_SEARCH_CACHE_KIBIBYTES = 6 * 1024
_PAGES_COPIED_AT_ONCE = 4096
_LOG_BYTES_KEPT = 4 * 2**20
MIN_FREE_BYTES = 400 * 10**6  # under the 500 MB that a model download leaves
_SQL_FUNCTIONS: dict[str, Callable[..., str]] = {
    "spaced": spaced,
    "distinct_words": distinct_words,
    "fold": fold,
}


class Store:
    """For one thread. As a context it closes itself, and gives SQLite's errors as `StoreError`."""

    def __init__(self, path: Path, key: Key) -> None:
        self.path, self.key = path, key
        with self.explaining_errors():
            # The key is made along with the empty file; a file that has since vanished is not made anew.
            self.db = db = connect(path, key)
            db.set_busy_timeout(_BUSY_TIMEOUT_MS)
            db.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)  # or FTS5 plans each look-up of a word anew
            db.pragma("foreign_keys", True)
            db.pragma("secure_delete", True)
            db.pragma("synchronous", "normal")
            db.pragma("journal_size_limit", _LOG_BYTES_KEPT)
            db.enable_load_extension(True)
            db.load_extension(sqlite_vec.loadable_path())
            db.enable_load_extension(False)
            for name, function in _SQL_FUNCTIONS.items():
                db.create_scalar_function(name, function, 1, deterministic=True)
            migrate(db, path)
        self.jobs = Jobs(db)
        self.pictures = Pictures(db)
        self.frames = Frames(db, self.jobs)
        self.words = Words(db)
        self.vectors = Vectors(db, "frame")
        self.passages = Vectors(db, "passage")
        self.lexicon = Lexicon(db)
        self.eraser = Eraser(db, self.frames, self.pictures, self.words, self.jobs)
        self.painter = Painter(db, self.pictures, self.words, self.jobs)
        self.breaks = Breaks(db)
        self.facts = Facts(db)
        self.retention = Retention(db, self.eraser, self.jobs)

    @classmethod
    def open(cls, home: Home) -> Self:
        """The home's store, made if there is none."""
        return cls(home.store_file, obtain_key(home))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.db.close()
        if isinstance(error, apsw.Error):
            raise self._explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.explaining_errors(), transaction(self.db):
            yield

    def enlarge_cache(self) -> None:
        """For searching, which comes back to many pages, each of which would be decrypted again."""
        self.db.pragma("cache_size", -_SEARCH_CACHE_KIBIBYTES)

    def snapshot(self) -> AbstractContextManager[None]:
        return snapshot(self.db)

    @contextmanager
    def interruptible(self, should_stop: Callable[[], bool]) -> Iterator[None]:
        """For reading only."""
        self.db.set_progress_handler(should_stop, _STEPS_BETWEEN_CHECKS)
        try:
            with self.explaining_errors():
                yield
        finally:
            self.db.set_progress_handler(None)
            if self.db.in_transaction:  # the end of a snapshot may have been interrupted too
                self.db.execute("ROLLBACK")

    def copy_to(self, file: Path, on_progress: Callable[[int, int], None]) -> None:
        """Within one snapshot, so that recording neither waits nor makes it start again."""
        file.touch(0o600)
        with self.explaining_errors(), closing(connect(file, self.key)) as copy, self.snapshot():
            self.frames.last_id()  # the snapshot begins with its first read
            with copy.backup("main", self.db, "main") as backup:
                while not backup.step(_PAGES_COPIED_AT_ONCE):
                    on_progress(backup.page_count - backup.remaining, backup.page_count)

    def require_room(self) -> None:
        """Filling the disk would harm more than this program, and writing could make damage worse."""
        self.require_undamaged()
        if shutil.disk_usage(self.path.parent).free < MIN_FREE_BYTES:
            raise StoreError(
                f"The disk that holds {self.path.parent} is nearly full; "
                f"nothing is stored until it has {MIN_FREE_BYTES // 10**6} MB free."
            )

    @property
    def is_damaged(self) -> bool:
        """As far as any process has noticed."""
        return self._damage_file.exists()

    def require_undamaged(self) -> None:
        if self.is_damaged:
            raise self._damage()

    def check(self) -> None:
        """Reads every page. If all is well, any earlier report of damage is withdrawn."""
        with self.explaining_errors():
            if self.db.pragma("quick_check", 1) != "ok":
                raise apsw.CorruptError
        self._damage_file.unlink(missing_ok=True)

    def size_in_bytes(self) -> int:
        """What the file measures once its log has been folded in."""
        return int(self.db.pragma("page_count") * self.db.pragma("page_size"))

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: apsw.Error) -> StoreError:
        if isinstance(error, apsw.NotADBError):
            return StoreError(f"The store {self.path} does not open with its key, or is damaged.")
        if isinstance(error, apsw.CorruptError):
            with suppress(OSError):
                self._damage_file.touch(0o600)
            return self._damage()
        return StoreError(f"The store {self.path} cannot be used: {error}.")

    def _damage(self) -> StoreError:
        return StoreError(
            f"The store {self.path} is damaged, so nothing is added to it; `recall export FOLDER` saves "
            "what is readable, for importing into a new data folder."
        )

    @property
    def _damage_file(self) -> Path:
        return self.path.with_name("damaged")
