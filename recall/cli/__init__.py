"""The `recall` command. Commands import what they need as they run, so that help is instant."""

import os
from typing import Any

import click

from recall.cli import adding, config, desktop, doctor, finding, guarding, integration, recording
from recall.cli.terminal import printable
from recall.errors import describe


class _Recall(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except click.UsageError as error:
            error.ctx = None  # the sentence alone, with no usage text before it
            raise
        except click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError:
            raise
        except Exception as error:
            if os.environ.get("RECALL_TRACEBACK"):
                raise
            raise click.ClickException(printable(describe(error))) from error


@click.group(cls=_Recall, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="screen-recall", prog_name="recall")
@click.pass_context
def main(context: click.Context) -> None:
    """Records your screen, on this machine only, and answers "when did I see X?".

    \b
    recall service install
    recall search that red chart, last tuesday
    recall open
    """
    if os.environ.get("NO_COLOR"):
        context.color = False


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
    adding.export,
    guarding.forget,
    guarding.key,
    guarding.backup,
    desktop.open_,
    desktop.tray,
    desktop.service,
    config.config,
    doctor.doctor,
    integration.mcp,
    integration.completion,
):
    main.add_command(command)
