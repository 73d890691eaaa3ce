"""Recall's own export: a line of JSON for each frame, beside the pictures."""

import io
import json
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from recall.errors import RecallError
from recall.importers.databases import key_of
from recall.importers.entries import Entry, ImportReport, OnProgress
from recall.importers.pictures import load_picture, printable_path
from recall.scene import Box, Caption, Line, Window
from recall.store.frames import Origin

INDEX = "frames.jsonl"
MAX_LINE_CHARACTERS = 4_000_000

_Pixel = Annotated[int, Field(ge=0, le=100_000)]
_Box = tuple[_Pixel, _Pixel, _Pixel, _Pixel]


class _Named(BaseModel):
    model_config = ConfigDict(extra="forbid")

    app: str | None = None
    title: str | None = None

    @property
    def caption(self) -> Caption | None:
        return None if self.app is self.title is None else Caption.of(self.app or "", self.title or "")


class WindowRecord(_Named):
    box: _Box
    focused: bool = False


class LineRecord(_Named):
    text: str = Field(max_length=10_000)
    box: _Box | None = None


class Record(_Named):
    """`app` and `title` are the main window's, and count only if there are no `windows`."""

    start: datetime
    end: datetime | None = None
    monitor: str | None = None
    picture: str | None = None
    source: str | None = None
    offset: float | None = Field(default=None, ge=0, le=10**9)
    key: str | None = Field(default=None, pattern="^([0-9a-f]{2})+$")
    windows: list[WindowRecord] = []
    lines: list[LineRecord] | None = None


def recognises(folder: Path) -> bool:
    return (folder / INDEX).is_file()


def read(folder: Path, report: ImportReport, on_progress: OnProgress) -> Iterator[Entry]:
    index = folder / INDEX
    size = index.stat().st_size
    try:
        with index.open("rb") as data, io.TextIOWrapper(data, json.detect_encoding(data.peek(4))) as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_CHARACTERS), ""), start=1):
                on_progress(min(data.tell(), size - 1), size)
                if line.strip():
                    with report.skipping_failure():
                        yield _entry(folder, _parse(line, f"Line {number} of {index}"))
    except UnicodeError:
        raise RecallError(f"{index} is not in UTF-8; save it so.") from None
    on_progress(size, size)


def _parse(line: str, where: str) -> Record:
    try:
        record = Record.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        cause = filter(None, [".".join(map(str, first["loc"])), first["msg"]])
        raise RecallError(f"{where} is no frame: {': '.join(cause)}.") from None
    if not all(1970 < moment.year < 9999 for moment in (record.start, record.end or record.start)):
        raise RecallError(f"{where} has an impossible time.")
    return record


def _entry(folder: Path, record: Record) -> Entry:
    start, end = (
        one if one.tzinfo else one.astimezone() for one in (record.start, record.end or record.start)
    )
    file = folder / record.picture.replace("\\", "/") if record.picture else None
    if file and not file.resolve().is_relative_to(folder.resolve()):
        raise RecallError(f"{file} is outside the export.")
    key = (
        bytes.fromhex(record.key)
        if record.key
        else key_of("export", start.timestamp(), record.monitor, record.picture)
    )
    source = record.source or (None if record.monitor or not file else printable_path(file))
    windows = [Window(one.caption or Caption("", ""), Box(*one.box), one.focused) for one in record.windows]
    lines = [Line(one.text, one.box and Box(*one.box), one.caption) for one in record.lines or ()]
    return Entry(
        start,
        Origin(source, key, None if record.offset is None else round(1000 * record.offset)),
        partial(load_picture, file) if file else None,
        end=max(start, end) if record.end else None,
        monitor=record.monitor,
        windows=windows,
        captions=[record.caption] if record.caption and not windows else [],
        lines=None if record.lines is None else lines,
    )
