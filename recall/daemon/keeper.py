"""Applies the storage limits and finishes erasures, in a thread of its own, since that can take minutes."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from recall.daemon.log import report
from recall.settings import Settings
from recall.store import Store
from recall.store.keys import Key

_POLL_SECONDS = 2
_OVERDUE_SECONDS = 10  # after which a run that gets no more looks has ended
_BREATH_SECONDS = 0.1  # between steps, in which other writers get their turn


class Keeper:
    def __init__(self, store_file: Path, key: Key, settings: Callable[[], Settings]) -> None:
        self.problem: str | None = None
        self._settings = settings
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep, args=(store_file, key), name="keeper")
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _keep(self, store_file: Path, key: Key) -> None:
        while not self._stopping.is_set():
            try:
                with Store(store_file, key) as store:
                    while not self._stopping.wait(_BREATH_SECONDS if self._step(store) else _POLL_SECONDS):
                        self.problem = None
            except Exception as error:
                self.problem = report(error, unless=self.problem)
                self._stopping.wait(_POLL_SECONDS)

    def _step(self, store: Store) -> bool:
        store.require_undamaged()
        settings, now = self._settings(), time.time()
        store.eraser.tidy(round(1000 * (now - settings.capture.interval - _OVERDUE_SECONDS)))
        return store.retention.step(settings.storage.usable_bytes, settings.storage.keep_since_ms(now))
