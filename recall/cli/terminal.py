"""Output that is safe for a terminal, whatever the screen held."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from recall.privacy.own_output import CLOSING, OPENING

if TYPE_CHECKING:
    from recall import Recall


def printable(text: str) -> str:
    """One line with no escape sequences, and nothing that reverses or hides what follows."""
    return "".join(char if char.isprintable() else " " for char in text)


def notify(sentence: str) -> None:
    click.echo(printable(sentence), err=True)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def unrecorded() -> Iterator[None]:
    """Marks what is printed within it, so that the recorder does not take it for a new sighting."""

    def mark(text: str) -> None:
        if sys.stdout.isatty():
            # The spaces wrap only after other text, such as keys typed ahead, which could split the mark.
            fresh_row = " " * shutil.get_terminal_size().columns + "\r\x1b[K"
            click.echo(fresh_row + click.style(text, dim=True))

    mark(OPENING)
    try:
        yield
    finally:
        mark(CLOSING)


def open_history() -> Recall:
    from recall import Recall

    return Recall(notify=notify)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on stderr for each activity that is reported."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    bars = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
    tasks: dict[str, TaskID] = {}

    def update(activity: str, done: int, total: int) -> None:
        if activity not in tasks:
            tasks[activity] = bars.add_task(activity)
        bars.update(tasks[activity], completed=done, total=total)
        # It runs only while there is work, so that a question can be asked in between.
        if done < total:
            bars.start()
        elif bars.live.is_started:
            bars.stop()
            bars.remove_task(tasks.pop(activity))

    try:
        yield update
    finally:
        if bars.live.is_started:
            bars.stop()
