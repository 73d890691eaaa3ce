"""Commands that make Recall a part of the desktop."""

import os
from typing import TYPE_CHECKING

import click

from recall.cli.recording import announce
from recall.cli.terminal import printable
from recall.home import Home

if TYPE_CHECKING:
    from recall.opening import View


@click.command("open")
@click.argument("view", type=click.Choice(["search", "timeline", "settings"]), default="search")
@click.option(
    "--print", "only_print", is_flag=True, help="Print an address that works once, and open nothing."
)
def open_(view: View, only_print: bool) -> None:
    """Open the page in your browser."""
    from recall.opening import open_page, page_address

    if only_print:
        click.echo(page_address(Home.find(), view))
    else:
        open_page(Home.find(), view)


@click.command()
def tray() -> None:
    """Show the tray icon. The service does this by itself."""
    from recall.tray.app import run_tray

    run_tray(Home.find())


@click.group()
def service() -> None:
    """Have Recall and its tray icon start at each login.

    \b
    recall service install
    """


@service.command()
def install() -> None:
    """Start now, and at each login."""
    from recall.service import setup

    for sentence in setup.install(Home.find()):
        click.echo(printable(sentence))
    announce()


@service.command()
def uninstall() -> None:
    """Stop, and start no more. The history is kept."""
    from recall.service import setup

    was_installed = setup.uninstall(Home.find())
    click.echo(
        "The service is removed, and your history is kept."
        if was_installed
        else "The service is not installed."
    )


@service.command()
def status() -> None:
    """Show whether it is installed and running."""
    from recall.service.runner import find_runner
    from recall.service.setup import installed_managers

    if not (installed := installed_managers()):
        click.echo("The service is not installed; `recall service install` does that.")
    for manager in installed:
        state = "running" if find_runner(Home.find()) else "stopped until `recall start` or the next login"
        click.echo(printable(f"The service is installed as {manager.name}, {manager.file}, and is {state}."))


@service.command(hidden=True)
@click.argument("variables", nargs=-1)
def run(variables: tuple[str, ...]) -> None:
    """What the login runs, with NAME=VALUE for the environment."""
    from recall.service.runner import run_service

    os.environ.update(dict(one.partition("=")[::2] for one in variables))
    run_service(Home.find())
