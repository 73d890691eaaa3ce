"""Times each command, API call and page view on a made-up history of so many frames, kept in HOME.

Twenty frames of WORKLOAD are added as the last minutes, for their pictures, and forgotten at the end.
"""

import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

import click
from bench_scale import made_up_home
from measuring import COMMAND, milliseconds, run
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from workload import Notes

from recall import Recall
from recall.indexing.reel import Reel
from recall.pictures.cells import to_pixels
from recall.store import Store

FRAMES = 20
FULL_DAY = f"{datetime.now() - timedelta(days=2):%Y-%m-%d}"


def add_recent(store: Store, workload: Path) -> int:
    reel, start = Reel(store, "recent"), datetime.now().astimezone() - timedelta(minutes=2)
    for number, file in enumerate(sorted(workload.glob("*.png"))[:FRAMES]):
        reel.add(
            start + timedelta(seconds=2 * number), to_pixels(Image.open(file)), Notes.beside(file).windows
        )
    return store.frames.last_id()


def show(name: str, action: Callable[[], object], times: int = 3) -> None:
    print(f"| {name} | {statistics.median(milliseconds(action) for _ in range(times)):,.0f} |", flush=True)


def time_page(page: Page) -> None:
    def open_page() -> None:
        page.goto(subprocess.check_output([*COMMAND, "open", "--print"], text=True))
        page.wait_for_selector(".hit img")

    def search() -> None:
        word = next(words)
        with page.expect_response("**/api/search"):
            page.fill("#query", word)

    def view(place: str) -> None:
        page.evaluate("location.hash = '/settings'")
        with page.expect_response("**/api/day"):
            page.evaluate("place => location.hash = place", f"/timeline/{place}")
        page.wait_for_selector("#scrubber:visible, #stage-message:has-text('Nothing')")

    def step() -> None:
        with page.expect_response("**/picture"):
            page.keyboard.press("ArrowLeft")

    words = iter(["event loop", "socket", "decimal context"])
    show("Page: `recall open` to the first thumbnail", open_page)
    show("Page: a keystroke to its hits, with the wait for more", search)
    show("Page: a day's timeline", partial(view, FULL_DAY))
    view("")
    page.wait_for_selector("#text span")
    page.focus("#scrubber")
    show("Page: a step to the next picture", step, 9)


@click.command(help=__doc__)
@click.argument("root", metavar="HOME", type=Path)
@click.argument("frames", type=int)
@click.argument("workload", type=Path)
def main(root: Path, frames: int, workload: Path) -> None:
    with Store.open(made_up_home(root, frames)) as store:
        last = add_recent(store, workload)
    history, names = Recall(notify=lambda _: None), count()
    history.index()
    with tempfile.TemporaryDirectory(dir=root) as scratch, sync_playwright() as playwright:
        show("`start`", partial(run, "start"), 1)
        try:
            for command in (
                "status",
                "search event loop",
                f"show {last}",
                "config get capture.interval",
                "resume",
            ):
                show(f"`{command.replace(str(last), 'ID')}`", partial(run, *command.split()))
            show("`show ID --out`", partial(run, "show", str(last), "--out", f"{scratch}/a.png"))
            show("`export`, 20 frames", lambda: run("export", f"{scratch}/{next(names)}", "--since", "5m"), 1)
            show("`backup`", partial(run, "backup", f"{scratch}/backup"), 1)
            show("`Recall.search`", partial(history.search, "event loop"))
            show("`Recall.frame`", partial(history.frame, last))
            show("`Recall.text`", partial(history.text, last))
            show("`Recall.timeline`, a day", partial(history.timeline, FULL_DAY, FULL_DAY))
            time_page(playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page())
            show(
                "`forget --matching`, nothing found", partial(run, "forget", "--matching", "quinceharbour"), 1
            )
            show("`forget --last`, 20 frames", partial(run, "forget", "--last", "1h", "--yes"), 1)
        finally:
            show("`stop`", partial(run, "stop"), 1)


if __name__ == "__main__":
    main()
