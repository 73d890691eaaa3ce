"""Commands that add to the history and index it."""

from pathlib import Path

import click

from recall.cli.terminal import notify, open_history, progress_bars


@click.command("import")
@click.argument("path", type=Path)
def import_(path: Path) -> None:
    """Add a picture or a folder of pictures, and read their text.

    It is safe to interrupt and to repeat. A file named like 2026-03-02_09-00-05.png gets that local time.
    """
    history = open_history()
    with progress_bars() as on_progress:
        report = history.import_(path, on_progress)
    for sentence in report.skipped:
        notify(sentence)
    if not report.added and not report.already_there:
        raise click.exceptions.Exit(1)
    counts = {
        "already there": report.already_there,
        "skipped": len(report.skipped),
        "not PNG, JPEG or WebP": report.other_files,
    }
    rest = "".join(f", {count:,} {label}" for label, count in counts.items() if count)
    click.echo(f"{report.added:,} added{rest}.")
    status = history.status()
    if status.pending.visual and not status.pid:
        click.echo(
            "Their text is searchable. `recall index` or `recall start` makes their looks searchable too."
        )


@click.command()
def index() -> None:
    """Work off the backlog now."""
    with progress_bars() as on_progress:
        open_history().index(on_progress)
    click.echo("The backlog is done.")
