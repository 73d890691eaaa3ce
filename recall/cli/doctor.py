"""The command that checks the installation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from recall.cli.terminal import printable
from recall.errors import RecallError
from recall.home import Home, make_private_folder

if TYPE_CHECKING:
    from recall.doctor import Finding


@click.command()
@click.option(
    "--model", is_flag=True, help="Check the visual model's answers instead. On a CPU it takes minutes."
)
@click.option("--store", is_flag=True, help="Read every page of the store, however large it is.")
def doctor(model: bool, store: bool) -> None:
    """Check the display, windows, OCR, models, key, store, disk, service and tray."""
    from recall.doctor import examine

    home, failed = Home.find(), False
    for finding in _model_findings(home) if model else examine(home, store):
        click.echo(
            {True: "ok    ", False: "FAIL  ", None: "      "}[finding.passed] + printable(finding.sentence)
        )
        failed |= finding.passed is False
    if failed and model:
        raise RecallError("The model failed a check, so search by looks cannot be trusted.")
    if failed:
        raise RecallError("A check failed.")


def _model_findings(home: Home) -> Iterator[Finding]:
    from recall.model_check import examine_model
    from recall.settings import load_settings

    visual = load_settings(home.settings_file).visual
    if not visual.enabled:
        raise RecallError("There is no model to check: visual.model is off.")
    return examine_model(visual, make_private_folder(home.data))
