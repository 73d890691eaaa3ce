"""Commands that look things up."""

import json
import sys
from datetime import date, timedelta
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from recall.cli.terminal import notify, open_history, printable, unrecorded
from recall.home import Home, private_opener
from recall.privacy.own_output import GUTTER

if TYPE_CHECKING:
    from recall.search.messages import Hit, Stretch

_OTHER_SIGHTINGS_SHOWN = 3


class _TakingDashes(click.Command):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        """What is neither an option nor a near miss of one is part of the query."""
        options = [name for param in self.get_params(context) for name in param.opts]

        def is_text(arg: str) -> bool:
            is_long_option = arg.startswith("--") and get_close_matches(
                arg.partition("=")[0], options, cutoff=0.8
            )
            return arg.startswith("-") and arg not in ("--", *options) and not is_long_option

        # A space in front hides the dash from the parser, and means nothing in a query.
        return super().parse_args(context, [f" {arg}" if is_text(arg) else arg for arg in args])


@click.command(cls=_TakingDashes)
@click.argument("text", nargs=-1)
@click.option("--since", metavar="T", help="From this time: 2026-03-02 14:00, yesterday, 2h.")
@click.option("--until", metavar="T", help="Up to this time. A day counts whole.")
@click.option("--app", metavar="A", help="Only in apps whose name holds this.")
@click.option("--like", metavar="IMAGE|ID", help="Find screens that look like this picture or frame.")
@click.option("--limit", default=10, metavar="N", show_default=True, help="At most this many hits.")
@click.option("--fast", is_flag=True, help="Do not wait for the visual model.")
@click.option("--json", "as_json", is_flag=True, help="Print an array of hits.")
def search(
    text: tuple[str, ...],
    since: str | None,
    until: str | None,
    app: str | None,
    like: str | None,
    limit: int,
    fast: bool,
    as_json: bool,
) -> None:
    """Find when something was on screen.

    \b
    recall search invoice dentist last week
    recall search '"red panda"' -zoo app:firefox
    recall search yesterday afternoon
    recall search --like chart.png
    """
    from recall.finder import Finder, make_filter

    click.get_current_context().with_resource(unrecorded())
    example = int(like) if like and like.isdecimal() and not Path(like).exists() else like
    shown: set[int] = set()
    said: set[str] = set()
    for answer in Finder(Home.find()).answers(
        " ".join(text), make_filter(since, until, app), example, limit, fast
    ):
        for sentence in [
            answer.reading and not as_json and f"Searched for {answer.reading}.",
            *answer.notices,
        ]:
            if sentence and sentence not in said:
                said.add(sentence)
                notify(sentence)
        if not as_json:
            # What is printed cannot be taken back, so the last places are kept for the visual model's hits.
            by_words = len(list(takewhile(lambda hit: "words" in hit.routes, answer.hits)))
            _print_more(answer.hits, shown, max(by_words, limit // 2))
    if as_json:
        click.echo(json.dumps([hit.to_json() for hit in answer.hits], indent=2))
        return
    _print_more(answer.hits, shown, limit)
    if not shown:
        notify("Nothing found.")


@click.command()
@click.argument("frame_id", metavar="ID", type=int)
@click.option("--out", type=Path, metavar="FILE.png", help="Save the picture here.")
@click.option("--text", "with_text", is_flag=True, help="Print the text. This is the default without --out.")
def show(frame_id: int, out: Path | None, with_text: bool) -> None:
    """Give one frame's picture or text. ID is the number that starts a hit.

    \b
    recall show 42 --text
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
        text, gutter = history.text(frame_id), click.style(GUTTER, dim=True) if sys.stdout.isatty() else ""
        with unrecorded():
            for line in text.split("\n"):
                click.echo(gutter + printable(line))


def _print_more(hits: list[Hit], shown: set[int], most_in_all: int) -> None:
    id_width = max((len(str(hit.id)) for hit in hits), default=0)
    for hit in hits:
        if len(shown) < most_in_all and hit.id not in shown:
            shown.add(hit.id)
            click.echo(_describe(hit, id_width))


def _describe(hit: Hit, id_width: int) -> str:
    place = "  ".join(filter(None, [hit.app, hit.title])) or Path(hit.source or "").name
    if hit.offset is not None:
        place += f" at {timedelta(seconds=int(hit.offset))}"
    heading = [
        click.style(f"{hit.id:>{id_width}}", bold=True),
        click.style(_when(hit), fg="cyan"),
        printable(place),
        click.style(f"({', '.join(hit.routes)})", dim=True) if hit.routes else "",
    ]
    others = [f"{_when(one)} ({one.id})" for one in hit.also[:_OTHER_SIGHTINGS_SHOWN]]
    if more := len(hit.also) - len(others):
        others.append(f"and {more} more")
    below = [_highlighted(hit), click.style(f"also {', '.join(others)}", dim=True) if others else ""]
    return f"\n{' ' * (id_width + 2)}".join(filter(None, ["  ".join(filter(None, heading)), *below]))


def _when(stretch: Stretch) -> str:
    start = stretch.start
    day = f"{start:%a %d %b}" + ("" if start.year == date.today().year else f" {start:%Y}")
    return f"{day}  " + "-".join(dict.fromkeys(f"{moment:%H:%M}" for moment in (start, stretch.end)))


def _highlighted(hit: Hit) -> str:
    text = printable(hit.snippet)
    for start, end in reversed(hit.highlights):
        text = text[:start] + click.style(text[start:end], fg="yellow", bold=True) + text[end:]
    return text
