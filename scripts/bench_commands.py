"""Times the commands and the API on stores of several sizes, filled with the Python documentation's text."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import click
import numpy as np
from desktop import PYTHON_DOCS

from recall import Recall
from recall.home import Home
from recall.indexing.reel import Reel
from recall.scene import Box, Caption, Line, Window
from recall.settings import change_setting
from recall.store import Store
from recall.store.jobs import Stage

LINES_ON_SCREEN, NEW_LINES_PER_FRAME, FRAMES_PER_PAGE = 50, 8, 20
QUERIES = {"rare word": "vtable", "two words": "event loop", "commonest word": "the"}
REPEATS = 5


def fill(store: Store, frames: int) -> None:
    """Pages being scrolled. The pictures are blank, since no timed step depends on them."""
    sources = sorted((PYTHON_DOCS / "_sources").rglob("*.txt"))
    text = [line.strip() for path in sources for line in path.read_text().splitlines() if line.strip()]
    rng, start, reel = random.Random(0), datetime.now(UTC), Reel(store, "screen")
    with store.transaction():
        for number in range(frames):
            if number % FRAMES_PER_PAGE == 0:
                top, caption = rng.randrange(len(text)), Caption("Browser", f"Page {number}")
            top += NEW_LINES_PER_FRAME
            windows = [Window(caption, Box(0, 0, 8, 8))]
            moment = start + timedelta(seconds=2 * (number - frames))
            reel.add(moment, np.zeros((8, 8), np.uint32), windows)
            last = store.frames.last_id()
            shown = enumerate(text[top : top + LINES_ON_SCREEN])
            store.words.put(store.frames.get(last), [Line(t, Box(0, row, 8, 1), caption) for row, t in shown])
            store.jobs.finish(Stage.TEXT, last)


def median_ms(action: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def run(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "recall", *arguments], check=True, capture_output=True)


@click.command(help=__doc__)
@click.argument("sizes", type=int, nargs=-1, required=True)
def main(sizes: tuple[int, ...]) -> None:
    actions: dict[str, Callable[[], object]] = {
        f"recall {name}": partial(run, name) for name in ("--help", "status")
    }
    for name, query in QUERIES.items():
        actions[f"recall search, {name}"] = partial(run, "search", query)
        actions[f"Recall.search, {name}"] = partial(lambda text: Recall().search(text), query)
    columns = []
    for frames in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ |= {"RECALL_HOME": scratch, "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
            change_setting(Home.find().settings_file, "visual.model", "off")
            with Store.open(Home.find()) as store:
                fill(store, frames)
            columns.append([median_ms(action) for action in actions.values()])
    print("| Median ms |", " | ".join(f"{frames:,} frames" for frames in sizes), "|")
    print("|---" * (1 + len(sizes)) + "|")
    for name, *times in zip(actions, *columns, strict=True):
        print(f"| {name} |", " | ".join(f"{ms:,.0f}" for ms in times), "|")


if __name__ == "__main__":
    main()
