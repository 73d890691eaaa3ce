"""Pensieve's data folder, `~/.memos`: `database.db`, and pictures by day that hold their own captions."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from PIL import ExifTags

from recall.errors import RecallError
from recall.importers.databases import key_of, reading
from recall.importers.dating import time_in_name
from recall.importers.entries import Entry, ImportReport, OnProgress
from recall.importers.pictures import load_picture, open_picture, printable_path
from recall.scene import Caption
from recall.store.frames import Origin

DATABASE = "database.db"
_PICTURE = re.compile(r"screenshot-\d{8}-\d{6}-of-(.+)\.(?:webp|png|jpe?g)")


def recognises(folder: Path) -> bool:
    return (
        (folder / DATABASE).is_file() and (folder / "screenshots").is_dir()
    ) or "screenshots_dir" in _settings(folder)


def read(folder: Path, report: ImportReport, on_progress: OnProgress) -> Iterator[Entry]:
    settings = _settings(folder)
    if "://" in (named := str(settings.get("database_path", DATABASE))) and not named.startswith("sqlite:"):
        raise RecallError("This Pensieve keeps its text in PostgreSQL, which Recall cannot read.")
    database = _find(folder, settings, named.removeprefix("sqlite:///"))
    pictures = _find(folder, settings, str(settings.get("screenshots_dir", "screenshots")))
    with reading(database, "Pensieve") as db:
        ids = dict(
            map(tuple, db.execute("SELECT filename, id FROM entities WHERE filename LIKE 'screenshot-%'"))
        )
        names = sorted(
            filter(_PICTURE.fullmatch, ids.keys() | {file.name for file in pictures.glob("*/screenshot-*")})
        )
        for done, name in enumerate(names):
            on_progress(done, len(names))
            file, found = pictures / name.split("-")[1] / name, _PICTURE.fullmatch(name)
            # The time in the database is an hour out under daylight saving.
            if found and (moment := time_in_name(name)):
                query = "SELECT key, value FROM metadata_entries WHERE entity_id = ?"
                notes = _embedded_notes(file) | dict(map(tuple, db.execute(query, (ids.get(name),))))
                caption = Caption.of(*(str(notes.get(key) or "") for key in ("active_app", "active_window")))
                yield Entry(
                    moment.astimezone(),
                    Origin(printable_path(file), key_of("pensieve", name)),
                    partial(load_picture, file) if file.exists() else None,
                    monitor=f"Pensieve {found[1]}",
                    captions=[caption] if any(caption) else [],
                    text=_text_of(notes.get("ocr_result")),
                )
        on_progress(len(names), len(names))


def _settings(folder: Path) -> dict[str, Any]:
    with suppress(OSError, yaml.YAMLError):
        if isinstance(settings := yaml.safe_load((folder / "config.yaml").read_bytes()), dict):
            return settings
    return {}


def _find(folder: Path, settings: dict[str, Any], name: str) -> Path:
    """In the folder itself, which may be a copy, or else where its settings say."""
    candidates = [folder / Path(name).name, Path(str(settings.get("base_dir", folder))).expanduser() / name]
    return next((one for one in candidates if one.exists()), candidates[0])


def _embedded_notes(file: Path) -> dict[str, Any]:
    with (
        suppress(OSError, RecallError, TypeError, KeyError),
        file.open("rb") as stream,
        open_picture(stream, file) as image,
    ):
        return dict(
            json.loads(image.info.get("Description") or image.getexif()[ExifTags.Base.ImageDescription])
        )
    return {}


def _text_of(ocr_result: str | None) -> str:
    """Where that is unusable, the picture is read."""
    with suppress(ValueError, TypeError, KeyError):
        return "\n".join(line["rec_txt"] for line in json.loads(ocr_result or ""))
    return ""
