"""Tells what kind of history a path holds."""

from collections.abc import Iterator
from pathlib import Path

from recall.errors import RecallError
from recall.importers import exports, openrecall, pensieve, screenpipe
from recall.importers.entries import Entry, ImportReport, OnProgress
from recall.importers.folders import read_files

_FILES_FOR_THEIR_FOLDER = {exports.INDEX, openrecall.DATABASE, pensieve.DATABASE, screenpipe.DATABASE}


def read_source(
    path: Path, interval: float, report: ImportReport, on_progress: OnProgress
) -> Iterator[Entry]:
    """Videos are sampled at that interval."""
    folder = path.parent if path.name in _FILES_FOR_THEIR_FOLDER and path.is_file() else path
    if (folder / "store.id").is_file():
        raise RecallError(f"{folder} is a store of Recall's; `recall export` it, and import that.")
    for product in (exports, screenpipe, openrecall, pensieve):
        if product.recognises(folder):
            entries: Iterator[Entry] = product.read(folder, report, on_progress)
            return entries
    return read_files(path, interval, report, on_progress)
