"""screenpipe's data folder: `db.sqlite`, with pixels in JPEG snapshots or in chunks of video."""

import io
import re
import sqlite3
from collections.abc import Callable, Generator, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache
from PIL import Image

from recall.errors import RecallError
from recall.importers.databases import columns_of, key_of, reading
from recall.importers.entries import Entry, ImportReport, OnProgress, Picture
from recall.importers.pictures import decode_picture, load_picture, printable_path
from recall.importers.videos import open_video, to_colours
from recall.scene import Caption
from recall.store.frames import Origin

if TYPE_CHECKING:
    from av import VideoFrame

DATABASE = "db.sqlite"
_VAULT = b"SPVAULT1"
_WANTED = "app_name window_name focused device_name snapshot_path full_text accessibility_text".split()
_MONITORS_AT_ONCE = 8
_QUALITY = 85


def recognises(folder: Path) -> bool:
    return (folder / DATABASE).is_file() or _is_parquet(folder)


def read(folder: Path, report: ImportReport, on_progress: OnProgress) -> Iterator[Entry]:
    if _is_parquet(folder):
        raise RecallError(f"{folder} has screenpipe's hybrid-parquet layout, which Recall cannot read.")
    _require_no_vault(folder / DATABASE)
    with reading(folder / DATABASE, "screenpipe") as db:
        total, chunks, done = db.execute("SELECT count(*) FROM frames").fetchone()[0], _Chunks(), 0
        # Old versions have a row for each window of one picture.
        for _, group in groupby(
            _rows(db), lambda row: row["snapshot_path"] or (row["chunk"] or row["id"], row["offset_index"])
        ):
            on_progress(done, total)
            done += len(rows := sorted(group, key=lambda row: not row["focused"]))
            with report.skipping_failure():
                yield _entry(folder, rows, chunks)
        on_progress(total, total)


def _is_parquet(folder: Path) -> bool:
    return (folder / "storage.json").is_file() and b"parquet" in (folder / "storage.json").read_bytes()


def _require_no_vault(file: Path) -> None:
    with file.open("rb") as stream:
        if stream.read(len(_VAULT)) == _VAULT:
            raise RecallError(f"{file} is encrypted by screenpipe's vault; unlock that first.")


def _rows(db: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    """Each with the rows of `ocr_text`, in the layouts that have that table."""
    present, has_ocr_table = columns_of(db, "frames"), bool(columns_of(db, "ocr_text"))
    wanted = ", ".join(f"frames.{name}" if name in present else f"NULL AS {name}" for name in _WANTED)
    # Both in one pass, since `ocr_text` may have no index on its frames.
    ocr = (
        db.execute("SELECT * FROM ocr_text WHERE frame_id NOTNULL ORDER BY frame_id")
        if has_ocr_table
        else iter(())
    )
    pending = next(ocr, None)
    for row in db.execute(
        f"""SELECT frames.id, timestamp, offset_index, file_path AS chunk, {wanted}
        FROM frames LEFT JOIN video_chunks ON video_chunks.id = video_chunk_id ORDER BY frames.id"""
    ):
        read_rows: list[dict[str, Any]] = []
        while pending and pending["frame_id"] <= row["id"]:
            if pending["frame_id"] == row["id"]:
                read_rows.append(dict(pending))
            pending = next(ocr, None)
        yield dict(row) | {"ocr": read_rows}


def _entry(folder: Path, rows: list[dict[str, Any]], chunks: _Chunks) -> Entry:
    first, name = rows[0], rows[0]["snapshot_path"] or rows[0]["chunk"]
    try:
        moment = datetime.fromisoformat(str(first["timestamp"]))
    except ValueError:
        raise RecallError(f"Frame {first['id']} of {folder / DATABASE} has no readable time.") from None
    named = [
        one for row in rows for one in (row, *sorted(row["ocr"], key=lambda one: not one.get("focused")))
    ]
    captions = (
        Caption.of(str(one.get("app_name") or ""), str(one.get("window_name") or "")) for one in named
    )
    texts = (
        text
        for row in rows
        for text in (
            [row["full_text"]]
            if row["full_text"]
            else [row["accessibility_text"], *(one["text"] for one in row["ocr"])]
        )
    )
    file = _find(folder, name) if name else None
    load: Callable[[], Picture] | None = None
    if file:
        is_snapshot, number = first["snapshot_path"], first["offset_index"] or 0
        load = partial(_snapshot, file) if is_snapshot else partial(chunks.frame, file, number)
    in_name = re.search(r"monitor_\d+", str(name))
    return Entry(
        moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(),
        Origin(
            printable_path(file or folder / DATABASE), key_of("screenpipe", first["id"], first["timestamp"])
        ),
        load,
        monitor=f"screenpipe {first['device_name'] or (in_name[0] if in_name else '')}".strip(),
        captions=[caption for caption in dict.fromkeys(captions) if any(caption)],
        text="\n".join(dict.fromkeys(str(text) for text in texts if text)),
    )


def _find(folder: Path, name: str) -> Path | None:
    """In the folder itself, which may come from another machine, or else where it was written."""
    parts = re.split(r"[\\/]", name)
    candidates = [folder / "data" / parts[-1], folder.joinpath("data", *parts[-2:]), Path(name)]
    return next((one for one in candidates if one.is_file()), None)


def _snapshot(file: Path) -> Picture:
    _require_no_vault(file)
    return load_picture(file)


class _Chunks:
    """Frames are asked for in order, so each chunk is decoded once."""

    def __init__(self) -> None:
        self._open: LRUCache[Path, tuple[int, Iterator[tuple[int, VideoFrame]]]] = LRUCache(_MONITORS_AT_ONCE)

    def frame(self, file: Path, number: int) -> Picture:
        _require_no_vault(file)
        last, frames = self._open.pop(file, (number, iter(())))
        frames = frames if last < number else _decode(file)
        if not (frame := next((frame for at, frame in frames if at == number), None)):
            raise RecallError(f"{file} ends before all of its frames.")
        self._open[file] = number, frames
        # It is lossy already, and would be far larger stored exactly.
        Image.fromarray(to_colours(frame)).save(encoded := io.BytesIO(), "WEBP", quality=_QUALITY, method=0)
        return decode_picture(encoded.getvalue(), file)


def _decode(file: Path) -> Generator[tuple[int, VideoFrame]]:
    with open_video(file) as container:
        yield from enumerate(container.decode(video=0))
