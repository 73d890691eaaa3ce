"""Output that is safe for a terminal, whatever the screen held."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from recall import Recall


def printable(text: str) -> str:
    """One line with no escape sequences, and nothing that reverses or hides what follows."""
    return "".join(char if char.isprintable() else " " for char in text)


def notify(sentence: str) -> None:
    click.echo(printable(sentence), err=True)


def open_history() -> "Recall":
    from recall import Recall

    return Recall(notify=notify)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on stderr for each activity that is reported."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    tasks: dict[str, TaskID] = {}
    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)
    ) as bars:

        def update(activity: str, done: int, total: int) -> None:
            if activity not in tasks:
                tasks[activity] = bars.add_task(activity)
            bars.update(tasks[activity], completed=done, total=total)

        yield update
