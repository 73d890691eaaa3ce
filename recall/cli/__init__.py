"""The `recall` command. Commands import what they need as they run, so that help is instant."""

import os
from typing import Any

import click

from recall.cli import adding, config, desktop, doctor, finding, guarding, recording
from recall.cli.terminal import printable
from recall.errors import describe


class _Recall(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except click.UsageError as error:
            error.ctx = None  # the sentence alone, with no usage text before it
            raise
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("RECALL_TRACEBACK"):
                raise
            raise click.ClickException(printable(describe(error))) from error


@click.group(cls=_Recall, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="screen-recall", prog_name="recall")
def main() -> None:
    """Records your screen, on this machine only, and answers "when did I see X?"."""


for command in (
    recording.start,
    recording.stop,
    recording.pause,
    recording.resume,
    recording.status,
    finding.search,
    finding.show,
    adding.import_,
    adding.index,
    guarding.forget,
    guarding.key,
    guarding.backup,
    desktop.open_,
    desktop.tray,
    desktop.service,
    config.config,
    doctor.doctor,
):
    main.add_command(command)
