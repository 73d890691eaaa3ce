"""Commands that add to the history, index it, and take it out."""

from pathlib import Path

import click

from recall.cli.terminal import open_history, printable, progress_bars


@click.command("import")
@click.argument("path", type=Path)
def import_(path: Path) -> None:
    """Add screenshots, screen recordings, an export, or the history of OpenRecall, Pensieve or screenpipe.

    It is safe to interrupt and to repeat, and never changes the source.

    \b
    recall import ~/Pictures/Screenshots
    recall import meeting.mp4
    recall import ~/.screenpipe
    """
    history = open_history()
    with progress_bars() as on_progress:
        report = history.import_(path, on_progress)
    if not report.added and not report.already_there and not report.excluded:
        raise click.exceptions.Exit(1)
    counts = {
        "already there": report.already_there,
        "left out by the privacy rules": report.excluded,
        "skipped": len(report.skipped),
        "neither picture nor video": report.other_files,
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
    """Work off the backlog now, at full speed.

    \b
    recall index
    """
    with progress_bars() as on_progress:
        open_history().index(on_progress)
    click.echo("The backlog is done.")


@click.command()
@click.argument("folder", type=Path)
@click.argument("text", nargs=-1)
@click.option("--since", metavar="T", help="From this time: 2026-03-02 14:00, yesterday, 2h.")
@click.option("--until", metavar="T", help="Up to this time. A day counts whole.")
@click.option("--app", metavar="A", help="Only frames that show this app.")
@click.option(
    "--limit", default=100, metavar="N", show_default=True, help="At most this many hits of a search."
)
def export(
    folder: Path, text: tuple[str, ...], since: str | None, until: str | None, app: str | None, limit: int
) -> None:
    """Write a period, or a search's hits, to a new folder as pictures and JSON Lines.

    \b
    recall export monday --since monday --until monday
    recall export invoices dentist invoice
    """
    with progress_bars() as on_progress:
        count = open_history().export(
            folder, " ".join(text), since=since, until=until, app=app, limit=limit, on_progress=on_progress
        )
    click.echo(printable(f"{count:,} exported to {folder}, unencrypted."))
