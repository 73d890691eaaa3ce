"""Pictures and videos, alone or in a folder."""

import os
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from recall.errors import RecallError, describe
from recall.importers import pictures, videos
from recall.importers.entries import Entry, ImportReport, OnProgress

_STEPS = 100  # of progress within a video


def read_files(
    path: Path,
    interval: float,
    report: ImportReport,
    on_progress: OnProgress,
    is_history: Callable[[Path], bool],
) -> Iterator[Entry]:
    """Oldest first."""
    dated = _dated_files(path, report, is_history) if path.is_dir() else [(_moment_of(path), str(path))]
    done, total = 0, sum(_STEPS if _is_video(name) else 1 for _, name in dated)
    for moment, name in dated:
        on_progress(done, total)
        with report.skipping_failure():
            if _is_video(name):
                for entry, share in videos.video_entries(Path(name), moment, interval):
                    on_progress(done + min(int(_STEPS * share), _STEPS - 1), total)
                    yield entry
            else:
                yield pictures.picture_entry(Path(name), moment)
        done += _STEPS if _is_video(name) else 1
    on_progress(total, total)


def _dated_files(
    path: Path, report: ImportReport, is_history: Callable[[Path], bool]
) -> list[tuple[datetime, str]]:
    dated = []
    for folder, subfolders, names in os.walk(
        path, onerror=lambda error: report.skipped.append(describe(error))
    ):
        if is_history(Path(folder)):
            report.skipped.append(f"{folder} is a screen history; import that folder by itself.")
            subfolders[:], names = [], []
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            if file.suffix.lower() in pictures.SUFFIXES or _is_video(file.name):
                with report.skipping_failure():
                    dated.append((_moment_of(file), str(file)))
            else:
                report.other_files += 1
    if not dated and not report.skipped:
        raise RecallError(f"{path} holds no picture, video or screen history that Recall can read.")
    return sorted(dated)


def _moment_of(file: Path) -> datetime:
    return videos.start_of_video(file) if _is_video(file.name) else pictures.moment_of_picture(file)


def _is_video(name: str) -> bool:
    return name.lower().endswith(tuple(videos.CONTAINERS))
