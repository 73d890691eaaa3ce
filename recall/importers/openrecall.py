"""OpenRecall's data folder: `recall.db`, and pictures named by their second."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from recall.importers.databases import is_plain_database, key_of, reading
from recall.importers.entries import Entry, ImportReport, OnProgress
from recall.importers.pictures import load_picture, printable_path
from recall.scene import Caption
from recall.store.frames import Origin

DATABASE = "recall.db"
_PICTURE = re.compile(r"(\d{9,10})(?:_(\d+))?\.webp")
_UNKNOWN = {None, "Unknown App", "Unknown Title"}


def recognises(folder: Path) -> bool:
    return is_plain_database(folder / DATABASE)  # Recall's own has the same name, and is encrypted


def read(folder: Path, report: ImportReport, on_progress: OnProgress) -> Iterator[Entry]:
    pictures: dict[int, list[str]] = defaultdict(list)
    for file in sorted(folder.glob("screenshots/*.webp")):
        if found := _PICTURE.fullmatch(file.name):
            pictures[int(found[1])].append(file.name)
    with reading(folder / DATABASE, "OpenRecall") as db:
        rows: dict[int, list[int]] = defaultdict(list)
        for row_id, second in db.execute(
            "SELECT id, timestamp FROM entries WHERE timestamp BETWEEN 0 AND 1e10"
        ):
            rows[int(second)].append(row_id)
        for done, second in enumerate(seconds := sorted(rows.keys() | pictures.keys())):
            on_progress(done, len(seconds))
            query = "SELECT app, title, text FROM entries WHERE id = ?"
            found_rows = [db.execute(query, (row_id,)).fetchone() for row_id in rows.get(second, ())]
            names = [["" if one in _UNKNOWN else str(one) for one in row[:2]] for row in found_rows]
            captions = list(dict.fromkeys(Caption.of(*pair) for pair in names if any(pair)))
            text = "\n".join(dict.fromkeys(str(row["text"] or "") for row in found_rows))
            # Which monitor a second's text was read from is not known, so the first has it.
            for name in pictures.get(second) or [""]:
                file = folder / "screenshots" / name if name else folder / DATABASE
                yield Entry(
                    datetime.fromtimestamp(second).astimezone(),
                    Origin(printable_path(file), key_of("openrecall", second, name)),
                    partial(load_picture, file) if name else None,
                    monitor=f"OpenRecall {int(name.removesuffix('.webp').partition('_')[2] or 0) + 1}",
                    captions=captions,
                    text=text.strip(),
                )
                text = ""
        on_progress(len(seconds), len(seconds))
