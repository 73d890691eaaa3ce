"""Commands for the settings."""

import click

from recall.cli.terminal import notify
from recall.errors import RecallError
from recall.home import Home, write_private


@click.group(invoke_without_command=True)
@click.pass_context
def config(context: click.Context) -> None:
    """Show or change the settings. A running recorder follows a change within a second or two.

    \b
    recall config set capture.interval 5
    recall config set visual.model off
    """
    if context.invoked_subcommand is None:
        import tomlkit

        from recall.settings import load_settings

        path = Home.find().settings_file
        click.echo(f"# {path}")
        for key, value in load_settings(path).by_key().items():
            click.echo(f"{key} = {tomlkit.item(value).as_string()}")


@config.command("get")
@click.argument("key")
def get(key: str) -> None:
    """Print one setting."""
    from recall.settings import load_settings, require_key

    require_key(key)
    click.echo(load_settings(Home.find().settings_file).by_key()[key])


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
def set_(key: str, value: str) -> None:
    """Change one setting."""
    from recall.settings import change_setting

    visual = change_setting(Home.find().settings_file, key, value).visual
    if key.startswith("visual.") and visual.enabled:
        try:
            visual.source.locate()
        except RecallError as error:
            notify(f"{error} Frames will wait for it.")


@config.command()
def edit() -> None:
    """Open the settings in your editor, then check them."""
    from recall.settings import load_settings

    path = Home.find().settings_file
    if not path.exists():
        write_private(
            path, "# Recall's settings. `recall config` lists them all, in a form that fits here.\n"
        )
    click.edit(filename=str(path))
    load_settings(path)
