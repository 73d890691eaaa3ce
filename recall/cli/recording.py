"""Commands that run the recorder and report on it."""

import json
from dataclasses import asdict

import click

from recall.cli.terminal import notify, printable
from recall.home import Home


@click.command()
@click.option("--foreground", is_flag=True, help="Stay in this terminal until Ctrl-C.")
def start(foreground: bool) -> None:
    """Start recording. `recall service install` does so at each login too."""
    from recall.daemon.client import ALREADY_RUNNING, RunningDaemon
    from recall.service import setup
    from recall.settings import load_settings

    home = Home.find()
    if foreground:
        from recall.daemon.main import AlreadyRunning, run_daemon

        try:
            run_daemon(home, on_started=announce)
        except AlreadyRunning as error:
            notify(str(error))
            raise click.exceptions.Exit(ALREADY_RUNNING) from None
        return
    if RunningDaemon.find(home):
        click.echo("Recall was already running.")
    else:
        load_settings(home.settings_file)  # a fault in them is reported here, not in the daemon's log
        # Through the service if there is one, which brings the tray, and on macOS its own permission.
        if manager := setup.manager_of(home):
            setup.start(home, manager)
        else:
            RunningDaemon.start(home)
    announce()


@click.command()
def stop() -> None:
    """Stop recording and indexing."""
    from recall.service.runner import stop_service

    click.echo("Recall has stopped." if stop_service(Home.find()) else "Recall is not running.")


@click.command()
@click.argument("duration", nargs=-1, metavar="[DURATION]")
def pause(duration: tuple[str, ...]) -> None:
    """Record nothing for a while, or until `recall resume`. Restarts do not lift a pause.

    \b
    recall pause
    recall pause 15m
    """
    from recall.daemon.pause import pause as begin_pause
    from recall.times import parse_duration

    click.echo(begin_pause(Home.find(), parse_duration(" ".join(duration)) if duration else None))


@click.command()
def resume() -> None:
    """Lift a pause."""
    from recall.daemon.client import RunningDaemon
    from recall.daemon.pause import resume as lift_pause

    lift_pause(home := Home.find())
    running = RunningDaemon.find(home)
    click.echo(
        "The pause is lifted." + ("" if running else " Recall is not running; `recall start` starts it.")
    )


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(as_json: bool) -> None:
    """Show whether Recall is recording, what it holds, and anything that is wrong."""
    import humanize

    from recall.status import read_status

    found = read_status(Home.find())
    if as_json:
        click.echo(json.dumps(asdict(found), indent=2))
        return
    click.echo(f"State    {found.state}" + (f" (pid {found.pid})" if found.pid else ""))
    if found.frames is not None and found.bytes is not None:
        click.echo(f"Frames   {found.frames:,} in {humanize.naturalsize(found.bytes)}")
        if found.max_bytes:
            days = found.days_that_fit
            outlook = "" if days is None else f": about {days:,} eight-hour days with pictures"
            click.echo(f"Room     {humanize.naturalsize(found.max_bytes)}{outlook}")
        click.echo(f"Pending  {found.pending.text:,} text, {found.pending.visual:,} visual")
    if found.engine:
        click.echo(f"Engine   {found.engine}")
    for label, sentences in (("Problem", found.problems), ("Note", found.notes)):
        for sentence in sentences:
            click.echo(f"{label:<9}{printable(sentence)}")


def announce() -> None:
    from recall.status import read_status

    found = read_status(Home.find())
    click.echo(f"Recall is {found.state} (pid {found.pid}).")
    for sentence in found.problems + found.notes:
        click.echo(printable(sentence))
