"""Writes frames as pictures plus JSON Lines, which `importers/exports.py` reads back."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from recall.errors import RecallError
from recall.home import private_opener
from recall.importers.exports import INDEX, LineRecord, Record, WindowRecord
from recall.store import Store
from recall.store.frames import Frame

_UNFINISHED = f"{INDEX}.partial"
_FRAMES_AT_ONCE = 1000


def require_unused(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / _UNFINISHED).exists():
        raise RecallError(f"{folder} is not empty; name a new folder.")


def write_export(
    store: Store, ids: Sequence[int], folder: Path, on_progress: Callable[[int, int], None]
) -> int:
    """Gives how many frames there were. After an interruption it keeps the pictures that it had written."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    done, rising, written = 0, iter(sorted(ids)), set()
    with open(folder / _UNFINISHED, "w", encoding="utf-8", newline="\n", opener=private_opener) as index:
        (folder / "pictures").mkdir(0o700, exist_ok=True)
        while some := list(islice(rising, _FRAMES_AT_ONCE)):
            for frame in store.frames.get_many(some):
                on_progress(done, len(ids))
                with store.snapshot():
                    record = _record(store, frame, _write_picture(store, frame, folder))
                print(record.model_dump_json(exclude_defaults=True), file=index)
                written.add(record.picture)
                done += 1
    for file in folder.glob("pictures/*.png"):
        if f"pictures/{file.name}" not in written:  # left by an earlier try at other frames
            file.unlink()
    (folder / _UNFINISHED).replace(folder / INDEX)
    on_progress(len(ids), len(ids))
    return done


def _write_picture(store: Store, frame: Frame, folder: Path) -> str | None:
    if not store.pictures.has(frame.id):
        return None
    name = f"pictures/{frame.start:%Y-%m-%d_%H-%M-%S}_frame{frame.id}.png"
    if not (folder / name).exists():
        with open(draft := folder / "pictures/draft", "wb", opener=private_opener) as file:
            store.pictures.get(frame.id).save(file, "PNG", compress_level=2)
        draft.replace(folder / name)
    return name


def _record(store: Store, frame: Frame, picture: str | None) -> Record:
    key = store.frames.import_key_of(frame.id)
    return Record(
        start=frame.start,
        end=frame.end if frame.monitor or frame.end != frame.start else None,
        monitor=frame.monitor,
        picture=picture,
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
