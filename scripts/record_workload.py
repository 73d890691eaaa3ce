"""Records a seeded stretch of mixed desktop work: scrolling, typing, and switching windows and pages."""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import click
from desktop import PYTHON_DOCS, Desktop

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
        self._browser = desktop.open_browser((0, 0, 1500, 1050), PYTHON_DOCS / f"{self._page}.html")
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
def main(folder: Path, seed: int, frames: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise click.ClickException(f"{folder} is not empty.")
    start = datetime.now()
    kinds: Counter[str] = Counter()
    with Desktop() as desktop:
        for number, kind in zip(range(frames), Work(desktop, seed).steps(), strict=False):
            moment = start + timedelta(seconds=2 * number)
            desktop.settled_screenshot().save(folder / f"{moment:%Y-%m-%d_%H-%M-%S}.{kind}.png")
            kinds[kind] += 1
    click.echo(f"Saved {frames} frames: " + ", ".join(f"{count} {kind}" for kind, count in kinds.items()))


if __name__ == "__main__":
    main()
