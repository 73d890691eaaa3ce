"""Records a seeded stretch of mixed desktop work: scrolling, typing, and switching windows and pages.

Beside each frame goes a JSON file of its windows and, when the browser is in front, its page's visible words.
"""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import click
from desktop import PYTHON_DOCS, Desktop
from playwright.sync_api import sync_playwright
from workload import Notes

from recall.capture.x11 import X11Desktop
from recall.scene import Box, Kind, visible_on

PAGES = [
    "library/asyncio-task",
    "library/collections",
    "library/datetime",
    "library/functions",
    "library/itertools",
    "library/logging",
    "library/pathlib",
    "library/re",
    "library/sqlite3",
    "library/subprocess",
    "howto/descriptor",
    "howto/logging",
    "howto/sockets",
    "reference/datamodel",
    "tutorial/classes",
    "tutorial/controlflow",
]
COMMANDS = (
    "ls -l /usr/share/doc/python3-doc/html/howto/",
    "grep -c import /usr/share/doc/python3-doc/html/tutorial/*.html",
    "head -n 12 /usr/share/common-licenses/Apache-2.0",
    "du -sh /usr/share/fonts/truetype/*",
    "tail -n 9 /usr/share/common-licenses/GPL-3",
    "echo release checklist: tag, build, upload, announce",
)
PROSE = PYTHON_DOCS / "_sources/tutorial/appetite.rst.txt"
VISIBLE_WORDS = """() => {
    const words = [], range = document.createRange();
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    for (let node; (node = texts.nextNode()); ) {
        const parent = node.parentElement, around = parent.getBoundingClientRect();
        if (around.bottom < 0 || around.top > innerHeight) continue;
        for (const word of node.data.matchAll(/[A-Za-z0-9]{3,}/g)) {
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            const { left, top, right, bottom } = range.getBoundingClientRect();
            const corners = [[left + 1, top + 1], [right - 1, bottom - 1]];
            if (corners.every(([x, y]) => document.elementFromPoint(x, y) === parent)) words.push(word[0]);
        }
    }
    return words;
}"""


class Work:
    """Someone reading documentation, running commands and taking notes."""

    def __init__(self, desktop: Desktop, seed: int) -> None:
        self._desktop = desktop
        self._random = random.Random(seed)
        self._page = self._random.choice(PAGES)
        prose = PROSE.read_text()
        self._editor = desktop.open_editor((1000, 60, 880, 700), prose[:1200])
        desktop.press("ctrl+End")
        self._terminal = desktop.open_terminal((760, 420, 1100, 600))
        first_page = PYTHON_DOCS / f"{self._page}.html"
        self._browser = desktop.open_browser((0, 0, 1500, 1050), first_page, "--remote-debugging-port=0")
        self._untyped = {
            self._editor: prose[1200:] * 50,
            self._terminal: "".join(f"{command}\n" for command in self._random.choices(COMMANDS, k=2000)),
        }

    def steps(self) -> Iterator[str]:
        """Acts once per item, and yields the kind of action: a switch, then about four of one kind."""
        while True:
            window = self._random.choice([self._editor, self._terminal])
            self._desktop.focus(window)
            yield "switch"
            for _ in range(self._random.randint(2, 6)):
                self._type(window)
                yield "type"
            self._return_to_browser()
            yield "switch"
            for step in range(self._random.randint(2, 6)):
                direction = -1 if step > 1 and self._random.random() < 0.2 else 1
                self._desktop.scroll(self._browser, direction * self._random.randint(1, 3))
                yield "scroll"

    def _type(self, window: str) -> None:
        count = self._random.randint(5, 30)
        self._desktop.type(self._untyped[window][:count])
        self._untyped[window] = self._untyped[window][count:]

    def _return_to_browser(self) -> None:
        self._desktop.focus(self._browser)
        if self._random.random() < 0.5:
            self._page = self._random.choice([page for page in PAGES if page != self._page])
            self._desktop.press("ctrl+l")
            self._desktop.type((PYTHON_DOCS / f"{self._page}.html").as_uri() + "\n")
            self._desktop.settled_screenshot()


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", default=1, show_default=True)
@click.option("--frames", default=150, show_default=True)
@click.option("--scale", default=1, show_default=True, help="2 gives a 4K screen.")
def main(folder: Path, seed: int, frames: int, scale: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise click.ClickException(f"{folder} is not empty.")
    start = datetime.now() - timedelta(days=seed)  # so that several workloads make one history
    kinds: Counter[str] = Counter()
    with Desktop(scale=scale) as desktop, sync_playwright() as playwright:
        work, server = Work(desktop, seed), X11Desktop(desktop.display)
        page = playwright.chromium.connect_over_cdp(desktop.inspection_address()).contexts[0].pages[0]
        for number, kind in zip(range(frames), work.steps(), strict=False):
            file = folder / f"{start + timedelta(seconds=2 * number):%Y-%m-%d_%H-%M-%S}.{kind}.png"
            picture = desktop.settled_screenshot()
            picture.save(file, compress_level=1)
            windows = visible_on(
                Box(0, 0, *picture.size), [one.window for one in server.windows() if one.kind != Kind.POPUP]
            )
            words = page.evaluate(VISIBLE_WORDS) if windows[0].caption.app == "Chromium" else []
            Notes(windows=windows, words=words).save_beside(file)
            kinds[kind] += 1
    click.echo(f"Saved {frames} frames: " + ", ".join(f"{count} {kind}" for kind, count in kinds.items()))


if __name__ == "__main__":
    main()
