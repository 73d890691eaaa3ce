"""Tells what kind of history a path holds."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType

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
    if product := _product_in(folder):
        entries: Iterator[Entry] = product.read(folder, report, on_progress)
        return entries
    # As mere pictures they would lose their apps and titles, and with those their exclusions.
    for above in (folder.absolute(), folder.absolute().parent):
        if above.name in ("screenshots", "data") and _product_in(above.parent):
            raise RecallError(f"{folder} is part of a screen history; import {above.parent}.")
    return read_files(path, interval, report, on_progress, is_history=lambda one: bool(_product_in(one)))


def _product_in(folder: Path) -> ModuleType | None:
    with suppress(OSError):  # reading the folder will name it
        return next(
            (one for one in (exports, screenpipe, openrecall, pensieve) if one.recognises(folder)), None
        )
    return None
