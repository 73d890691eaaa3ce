"""Writes frames as pictures plus JSON Lines, which `importers/exports.py` reads back."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from recall.errors import RecallError
from recall.home import private_opener
from recall.importers.exports import INDEX, LineRecord, Record, WindowRecord
from recall.indexing.text import require_read
from recall.store import Store
from recall.store.frames import Frame

_UNFINISHED = f"{INDEX}.partial"


class _Reader:
    """A connection that has met a damaged page reads no other, so after a failure this opens another."""

    def __init__(self, store: Store) -> None:
        self._open = partial(Store, store.path, store.key)
        self._store = self._open()

    def attempt[T](self, read: Callable[[Store], T]) -> T | None:
        try:
            with self._store.explaining_errors():
                return read(self._store)
        except RecallError:
            self.close()
            self._store = self._open()
            return None

    def close(self) -> None:
        self._store.db.close()


def require_unused(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / _UNFINISHED).exists():
        raise RecallError(f"{folder} is not empty; name a new folder.")


def write_export(
    store: Store, ids: Sequence[int], folder: Path, on_progress: Callable[[int, int], None]
) -> tuple[int, int]:
    """Gives how many frames were written, and how many of the rest were unread or damaged.

    After an interruption it keeps the pictures that it had written.
    """
    folder.mkdir(0o700, parents=True, exist_ok=True)
    count, lost, written = 0, 0, set()
    with (
        open(folder / _UNFINISHED, "w", encoding="utf-8", newline="\n", opener=private_opener) as index,
        closing(_Reader(store)) as reader,
    ):
        (folder / "pictures").mkdir(0o700, exist_ok=True)
        for done, frame_id in enumerate(sorted(ids)):
            on_progress(done, len(ids))
            found = reader.attempt(partial(_records, frame_id=frame_id))
            lost += found is None
            for frame, record in found or ():
                record.picture = reader.attempt(partial(_write_picture, frame=frame, folder=folder))
                print(record.model_dump_json(exclude_defaults=True), file=index)
                written.add(record.picture)
                count += 1
    for file in folder.glob("pictures/*"):
        if f"pictures/{file.name}" not in written:  # left by an earlier try at other frames
            file.unlink()
    (folder / _UNFINISHED).replace(folder / INDEX)
    on_progress(len(ids), len(ids))
    return count, lost


def _write_picture(store: Store, frame: Frame, folder: Path) -> str | None:
    if not store.pictures.has(frame.id):
        return None
    name = f"pictures/{frame.start:%Y-%m-%d_%H-%M-%S}_frame{frame.id}.png"
    if not (folder / name).exists():
        with open(draft := folder / "pictures/draft", "wb", opener=private_opener) as file:
            store.pictures.get(frame.id).save(file, "PNG", compress_level=2)
        draft.replace(folder / name)
    return name


def _records(store: Store, frame_id: int) -> list[tuple[Frame, Record]]:
    """It is empty if there is no such frame."""
    with store.snapshot():
        return [(frame, _record(store, frame)) for frame in store.frames.get_many([frame_id])]


def _record(store: Store, frame: Frame) -> Record:
    require_read(store, frame)
    key = store.frames.import_key_of(frame.id)
    return Record(
        start=frame.start,
        end=frame.end if frame.monitor or frame.end != frame.start else None,
        monitor=frame.monitor,
        source=frame.source,
        offset=frame.offset,
        key=key.hex() if key else None,
        **(frame.caption._asdict() if frame.caption else {}),
        windows=[
            WindowRecord(**one.caption._asdict(), box=one.box, focused=one.focused)
            for one in store.frames.windows(frame.id)
        ],
        lines=[
            LineRecord(**(one.caption._asdict() if one.caption else {}), text=one.text, box=one.box)
            for one in store.words.on_frame(frame)
            if not one.is_title
        ],
    )
