"""The command that checks the installation."""

import click

from recall.errors import RecallError
from recall.home import Home, make_private_folder


@click.command()
@click.option("--model", is_flag=True, required=True, help="Check the visual model and the engine.")
def doctor(model: bool) -> None:
    """Prove that the visual model gives right answers on this machine. On a CPU it takes minutes."""
    from recall.doctor import examine_model
    from recall.settings import load_settings

    home = Home.find()
    visual = load_settings(home.settings_file).visual
    if not visual.enabled:
        raise RecallError("There is no model to check: visual.model is off.")
    failed = False
    for finding in examine_model(visual, make_private_folder(home.data)):
        click.echo({True: "ok    ", False: "FAIL  ", None: "      "}[finding.passed] + finding.sentence)
        failed |= finding.passed is False
    if failed:
        raise RecallError("The model failed a check, so search by looks cannot be trusted.")
