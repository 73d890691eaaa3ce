"""Commands that delete from the history, and that keep it from being lost."""

import shlex
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from recall.cli.terminal import can_ask, notify, open_history, printable, progress_bars, unrecorded
from recall.errors import RecallError
from recall.home import Home

if TYPE_CHECKING:
    from recall.search.selection import Selection
    from recall.settings import PrivacySettings

_APPS_SHOWN = 5


@click.command()
@click.option("--last", metavar="D", help="The last 5m, 1h, 2d.")
@click.option("--since", metavar="T", help="From this time: 2026-03-02 14:00, yesterday, 2h.")
@click.option("--until", metavar="T", help="Up to this time. A day counts whole.")
@click.option("--app", metavar="A", help="Frames that show an app whose name holds this.")
@click.option("--title", metavar="T", help="Frames that show a window whose title holds this.")
@click.option("--matching", metavar="TEXT", help="Frames that show all of these words.")
@click.option("--all", "everything", is_flag=True, help="The whole history.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def forget(
    last: str | None,
    since: str | None,
    until: str | None,
    app: str | None,
    title: str | None,
    matching: str | None,
    everything: bool,
    yes: bool,
) -> None:
    """Delete frames for good. It shows what will go, and asks first.

    \b
    recall forget --last 10m
    recall forget --app signal --since yesterday
    recall forget --matching "surprise party"
    """
    from recall.times import parse_duration

    if last is not None and since is not None:
        raise click.UsageError("Give either --last or --since.")

    def confirm(selection: Selection) -> bool:
        click.echo(f"This deletes {_describe(selection)}.")
        if not yes and not can_ask():
            raise RecallError("Nothing was deleted: with no terminal to ask in, add --yes.")
        return yes or click.confirm("Delete for good?", abort=True, err=True)

    with unrecorded(), progress_bars() as on_progress:
        count = open_history().forget(
            since=since if last is None else datetime.now().astimezone() - parse_duration(last),
            until=until,
            app=app,
            title=title,
            matching=matching,
            everything=everything,
            confirm=confirm,
            on_progress=on_progress,
        )
    click.echo(f"Forgot {_frames(count)}." if count else "No frame matches, so nothing was deleted.")


def offer_to_forget(old: PrivacySettings, new: PrivacySettings) -> None:
    """What rules that were just added would have hidden."""
    rules = [("app", rule) for rule in new.exclude_apps if rule not in old.exclude_apps]
    rules += [("title", rule) for rule in new.exclude_titles if rule not in old.exclude_titles]
    for kind, rule in rules:
        _offer(kind, rule)


def _offer(kind: str, rule: str) -> None:
    def confirm(selection: Selection) -> bool:
        with unrecorded():
            click.echo(f"That rule would have hidden a window in {_describe(selection)}.")
        if not can_ask():
            click.echo(printable(f"To delete them: recall forget --{kind} {shlex.quote(rule)}"))
        return can_ask() and click.confirm("Delete them for good?", err=True)

    app, title = (rule if kind == one else None for one in ("app", "title"))
    with progress_bars() as on_progress:
        if count := open_history().forget(app=app, title=title, confirm=confirm, on_progress=on_progress):
            click.echo(f"Forgot {_frames(count)}.")


@click.command()
@click.option(
    "--restore", is_flag=True, help="Take a recovery key, typed or piped in, for the store that is here."
)
def key(restore: bool) -> None:
    """Show the recovery key, which opens the history and its backups if the keyring is lost.

    \b
    recall key
    recall key --restore < key.txt
    """
    from recall.backups import restore_key

    if restore:
        restore_key(Home.find(), _ask_for_recovery_key())
        click.echo("The key is restored.")
        return
    recovery_key = open_history().recovery_key()
    with unrecorded():
        click.echo(recovery_key)
    notify("Keep it away from this machine. Whoever has it and a copy of the store can read everything.")


@click.command()
@click.argument("file", type=Path)
@click.option("--restore", is_flag=True, help="Make FILE this machine's history, given its recovery key.")
def backup(file: Path, restore: bool) -> None:
    """Copy the history to one encrypted file, while recording goes on.

    \b
    recall backup /media/drive/recall.backup
    recall backup --restore /media/drive/recall.backup
    """
    from recall.backups import restore_backup

    if restore:
        restore_backup(Home.find(), file, _ask_for_recovery_key())
        click.echo("The history is restored.")
        return
    with progress_bars() as on_progress:
        open_history().backup(file, on_progress)
    click.echo(printable(f"Backed up to {file}."))


def _ask_for_recovery_key() -> str:
    """Never as an argument, which process lists and the shell's history would show."""
    return str(click.prompt("Recovery key", hide_input=True, err=True)) if can_ask() else sys.stdin.read(1000)


def _describe(selection: Selection) -> str:
    apps = ", ".join(f"{app} {count:,}" for app, count in selection.apps.most_common(_APPS_SHOWN) if app)
    period = f"from {selection.start:%a %d %b %Y %H:%M:%S} to {selection.end:%a %d %b %Y %H:%M:%S}"
    return printable(f"{_frames(len(selection.ids))}, {period}" + (f" (in front: {apps})" if apps else ""))


def _frames(count: int) -> str:
    return "1 frame" if count == 1 else f"{count:,} frames"
