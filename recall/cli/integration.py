"""Commands for other programs to run."""

import click
from click.shell_completion import get_completion_class


@click.command()
def mcp() -> None:
    """Serve the history to an assistant, read-only, over stdio.

    \b
    {"mcpServers": {"recall": {"command": "recall", "args": ["mcp"]}}}
    """
    from recall.mcp_server import make_server

    make_server().run()


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and settings.

    \b
    recall completion bash >> ~/.bashrc
    recall completion fish > ~/.config/fish/completions/recall.fish
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "recall", "_RECALL_COMPLETE").source())
