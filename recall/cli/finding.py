"""Commands that look things up."""

import json
import textwrap
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from recall.cli.terminal import notify, open_history, printable
from recall.home import private_opener

if TYPE_CHECKING:
    from recall.search.fusion import Hit

_SNIPPET_CHARACTERS = 200


@click.command()
@click.argument("text", nargs=-1)
@click.option("--since", metavar="T", help="From this time: 2026-03-02 14:00, yesterday, 2h.")
@click.option("--until", metavar="T", help="Up to this time. A day counts whole.")
@click.option("--app", metavar="A", help="Only in apps whose name holds this.")
@click.option("--like", type=Path, metavar="IMAGE", help="Find screens that look like this picture.")
@click.option("--limit", default=10, metavar="N", show_default=True, help="At most this many hits.")
@click.option("--json", "as_json", is_flag=True, help="Print an array of hits.")
def search(
    text: tuple[str, ...],
    since: str | None,
    until: str | None,
    app: str | None,
    like: Path | None,
    limit: int,
    as_json: bool,
) -> None:
    """Find when something was on screen.

    \b
    recall search invoice dentist --since "last week"
    recall search --like chart.png
    """
    hits = open_history().search(" ".join(text), since=since, until=until, app=app, like=like, limit=limit)
    if as_json:
        click.echo(json.dumps([hit.to_json() for hit in hits], indent=2))
    elif not hits:
        notify("Nothing found.")
    else:
        id_width = max(len(str(hit.id)) for hit in hits)
        for hit in hits:
            click.echo(_describe(hit, id_width))


@click.command()
@click.argument("frame_id", metavar="ID", type=int)
@click.option("--out", type=Path, metavar="FILE.png", help="Save the picture here.")
@click.option("--text", "with_text", is_flag=True, help="Print the text. This is the default without --out.")
def show(frame_id: int, out: Path | None, with_text: bool) -> None:
    """Give one frame's picture or text. ID is the number that starts a hit.

    \b
    recall show 42 --out moment.png
    """
    history = open_history()
    if out:
        if out.suffix.lower() != ".png":
            raise click.BadParameter("the name must end in .png.", param_hint="--out")
        picture = history.frame(frame_id)
        with open(out, "wb", opener=private_opener) as file:
            picture.save(file, "PNG")
    if with_text or not out:
        for line in history.text(frame_id).split("\n"):
            click.echo(printable(line))


def _describe(hit: "Hit", id_width: int) -> str:
    day = f"{hit.start:%a %d %b}" + ("" if hit.start.year == date.today().year else f" {hit.start:%Y}")
    times = "-".join(dict.fromkeys(f"{moment:%H:%M}" for moment in (hit.start, hit.end)))
    place = "  ".join(filter(None, [hit.app, hit.title])) or Path(hit.source or "").name
    heading = [
        click.style(f"{hit.id:>{id_width}}", bold=True),
        click.style(f"{day}  {times}", fg="cyan"),
        printable(place),
        click.style(f"({', '.join(hit.routes)})", dim=True),
    ]
    snippet = printable(hit.snippet)[:_SNIPPET_CHARACTERS]
    return "  ".join(heading) + textwrap.indent(f"\n{snippet}", " " * (id_width + 2)).rstrip()
