"""Commands for the settings."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from recall.cli.guarding import offer_to_forget
from recall.cli.terminal import notify
from recall.errors import RecallError
from recall.home import Home, make_private_folder, write_private


@click.group(invoke_without_command=True)
@click.pass_context
def config(context: click.Context) -> None:
    """Show or change the settings. A running recorder follows a change within a second or two.

    \b
    recall config set capture.interval 5
    recall config set visual.model off
    recall config set privacy.exclude_apps '["Signal", "Slack"]'
    """
    if context.invoked_subcommand is None:
        import tomlkit

        from recall.settings import load_settings

        path = Home.find().settings_file
        click.echo(f"# {path}")
        for key, value in load_settings(path).by_key().items():
            click.echo(f"{key} = {tomlkit.item(value).as_string()}")


def _complete_key(_context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from recall.settings import Settings

    return [key for key in Settings().by_key() if key.startswith(start)]


@config.command("get")
@click.argument("key", shell_complete=_complete_key)
def get(key: str) -> None:
    """Print one setting."""
    import tomlkit

    from recall.settings import load_settings, require_key

    require_key(key)
    value = load_settings(Home.find().settings_file).by_key()[key]
    click.echo(value if isinstance(value, str) else tomlkit.item(value).as_string())


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key", shell_complete=_complete_key)
@click.argument("value")
def set_(key: str, value: str) -> None:
    """Change one setting."""
    from recall.settings import change_setting

    if key == "storage.folder":
        _change_folder(value)
        return
    with _offering_to_forget():
        visual = change_setting(Home.find().settings_file, key, value).visual
    if key.startswith("visual.") and visual.enabled:
        try:
            visual.source.locate()
        except RecallError as error:
            notify(f"{error} Frames will wait for it.")


def _change_folder(value: str) -> None:
    from recall.daemon.client import RunningDaemon
    from recall.settings import change_setting

    old, was_running, old_store = Home.find(), None, None
    new = Path(value).expanduser().absolute() if value else old.usual_data
    with suppress(RecallError):  # the old one may be gone for good
        was_running, old_store = RunningDaemon.find(old), old.store_file
    if was_running:
        raise RecallError("Recall is running; `recall stop` first.")
    if value and new.exists() and any(new.iterdir()) and not (new / "store.id").exists():
        raise RecallError(f"{new} holds other files; name a new folder.")
    make_private_folder(new)
    change_setting(old.settings_file, "storage.folder", str(new) if value else "")
    if old_store and old_store.exists() and not Home.find().store_file.exists():
        notify(f"Your history is still in {old_store.parent}. To keep it, move all that is there to {new}.")


@config.command()
def edit() -> None:
    """Open the settings in your editor, then check them."""
    path = Home.find().settings_file
    if not path.exists():
        write_private(
            path, "# Recall's settings. `recall config` lists them all, in a form that fits here.\n"
        )
    with _offering_to_forget():
        click.edit(filename=str(path))


@contextmanager
def _offering_to_forget() -> Iterator[None]:
    from recall.settings import PrivacySettings, load_settings

    path, old = Home.find().settings_file, PrivacySettings()
    with suppress(RecallError):  # the change may be what mends the file
        old = load_settings(path).privacy
    yield
    offer_to_forget(old, load_settings(path).privacy)
