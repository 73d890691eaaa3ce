"""Appends one source's pictures to the store, as patches, and decides which deserve a vector of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from recall.pictures.cells import Grid, Hashes, Pixels
from recall.pictures.patcher import Patcher
from recall.scene import Caption, Window, main_window
from recall.store import Store
from recall.store.frames import Origin
from recall.store.jobs import Stage

# Short runs let workers, who go forwards through the newest run, reach the present soon.
MAX_RUN_FRAMES = 120
STAY = timedelta(seconds=5)  # a screen that is shown this long always gets its own vector
MAX_NEW_SHARE = 0.3  # of a frame's ink that its stand-in may lack
RESTLESS_VECTOR_GAP = timedelta(minutes=3)


@dataclass(frozen=True)
class Added:
    frame_id: int
    picture_bytes: int


@dataclass(frozen=True)
class _Frame:
    id: int
    moment: datetime
    caption: Caption | None
    ink: Hashes  # of the distinct cells that are not flat
    restless: bool


@dataclass
class _Run:
    kind: object  # what all of its frames share
    patcher: Patcher = field(default_factory=Patcher)
    id: int | None = None
    length: int = 0
    last: _Frame | None = None
    embedded: _Frame | None = None  # the last with its own vector


class Reel:
    """Consecutive pictures of one monitor, or of one stretch of an import."""

    def __init__(self, store: Store, monitor: str | None = None) -> None:
        self._store = store
        self._monitor = monitor
        self._run: _Run | None = None

    def add(
        self,
        moment: datetime,
        pixels: Pixels,
        windows: Sequence[Window] = (),
        *,
        restless: bool = False,
        origin: Origin | None = None,
        lossy_file: bytes | None = None,
    ) -> Added | None:
        """Commits a frame, unless one of that origin is there already.

        A `restless` one is a sample of something like a video. `lossy_file` is kept in place of a patch.
        """
        store, grid, main = self._store, Grid.of(pixels), main_window(windows)
        store.require_room()
        self.show_until(moment)
        # Taken away until the patch is stored, since its patcher counts on that.
        run, self._run = self._run, None
        kind = (pixels.shape, moment.utcoffset())
        if not run or run.kind != kind or run.length == MAX_RUN_FRAMES:
            run = _Run(kind)
        caption, ink = main.caption if main else None, np.unique(grid.hashes[~grid.flat])
        while True:
            patch = run.patcher.adopt(grid, lossy_file) if lossy_file else run.patcher.patch(grid, restless)
            with store.transaction():
                if origin and store.frames.has_imported(origin.import_key):
                    return None
                if run.id and not store.frames.is_open(run.id):  # the sheets that it points to may be gone
                    run = _Run(kind)
                    continue
                run.id = run.id or store.frames.start_run(self._monitor, moment, pixels.shape[::-1])
                stand_in = _stand_in(run.embedded, moment, caption, ink, restless)
                frame_id = store.frames.add(run.id, moment, windows, stand_in=stand_in, origin=origin)
                store.pictures.put(run.id, frame_id, patch)
            run.length, run.last = run.length + 1, _Frame(frame_id, moment, caption, ink, restless)
            if not stand_in:
                run.embedded = run.last
            self._run = run
            return Added(frame_id, patch.size_in_bytes)

    def add_without_picture(
        self, moment: datetime, windows: Sequence[Window], origin: Origin
    ) -> Added | None:
        store, kind = self._store, (None, moment.utcoffset())
        self.show_until(moment)
        run = (
            self._run
            if self._run and self._run.kind == kind and self._run.length < MAX_RUN_FRAMES
            else _Run(kind)
        )
        with store.transaction():
            if store.frames.has_imported(origin.import_key):
                return None
            if not run.id or not store.frames.is_open(run.id):
                run = _Run(kind, id=store.frames.start_run(self._monitor, moment, (0, 0)))
            assert run.id
            frame_id = store.frames.add(run.id, moment, windows, origin=origin)
            store.jobs.finish(Stage.VISUAL, frame_id)
        run.length += 1
        run.last = run.embedded = _Frame(frame_id, moment, None, np.empty(0, np.uint64), False)
        self._run = run
        return Added(frame_id, 0)

    def finish(self) -> None:
        """For an import, whose last picture may have stayed on show for long."""
        if (run := self._run) and run.last and run.last is not run.embedded:
            with self._store.transaction():
                self._store.frames.give_own_vector(run.last.id)
        self._run = None

    def show_until(self, moment: datetime) -> None:
        """Notes that the last picture was on show until then. An imported one still lasts only an instant."""
        if not (run := self._run) or not (last := run.last):
            return
        with self._store.transaction():
            if self._monitor:
                self._store.frames.extend(last.id, moment)
            if last is not run.embedded and moment - last.moment >= (
                RESTLESS_VECTOR_GAP if last.restless else STAY
            ):
                self._store.frames.give_own_vector(last.id)
                run.embedded = last

    @property
    def is_intact(self) -> bool:
        """False once the last frame may have been erased, so that what is on screen needs storing anew."""
        return bool(self._run and self._run.id and self._store.frames.is_open(self._run.id))


def _stand_in(
    embedded: _Frame | None, moment: datetime, caption: Caption | None, ink: Hashes, restless: bool
) -> int | None:
    if not embedded or caption != embedded.caption:
        return None
    if restless:
        return embedded.id if moment - embedded.moment < RESTLESS_VECTOR_GAP else None
    # Wherever they are: what only scrolled is not new.
    shared = len(np.intersect1d(ink, embedded.ink, assume_unique=True))
    return embedded.id if shared > (1 - MAX_NEW_SHARE) * max(len(ink), len(embedded.ink)) else None
