"""Measures the removal of secrets: how many drawn ones it catches through real OCR, and its false alarms.

FOLDER holds screenshots with no secret on them, such as a recorded workload.
"""

import random
import tempfile
import textwrap
from pathlib import Path

import click
from made_up_secrets import HARMLESS, SECRETS
from measuring import use_home
from PIL import Image, ImageDraw, ImageFont

from recall import Recall
from recall.home import Home
from recall.privacy.secrets import REMOVED
from recall.settings import change_setting
from recall.store import Store
from recall.tokens import skeleton

LOOKS = [  # font, size, ink, background
    ("DejaVuSansMono.ttf", 13, "#ddd", "#222"),
    ("DejaVuSansMono.ttf", 16, "black", "white"),
    ("LiberationSans-Regular.ttf", 14, "#333", "white"),
    ("DejaVuSans.ttf", 15, "#eee", "#1e1e2e"),
]
ROUNDS = 3
_TELLING_CHARACTERS = 8


def scratch_history(root: Path) -> Recall:
    change_setting(use_home(root).settings_file, "meaning.model", "off")
    return Recall(root)


def as_stored(history: Recall, folder: Path, texts: list[str], look: tuple[str, int, str, str]) -> str:
    font, size, ink, background = look
    picture = Image.new("RGB", (1700, 44 * len(texts) + 20), background)
    for row, text in enumerate(texts):
        ImageDraw.Draw(picture).text((20, 20 + 44 * row), text, ink, ImageFont.truetype(font, size))
    picture.save(folder / "drawn.png")
    history.import_(folder / "drawn.png")
    return history.text(history.status().frames or 0)


def drawn_figures(folder: Path) -> None:
    history, rng = scratch_history(folder), random.Random(7)
    missed, alarms = [], []
    for look in LOOKS * ROUNDS:
        secrets = {kind: draw(rng) for kind, draw in SECRETS.items()}
        left = skeleton(as_stored(history, folder, [f"see {one} here" for one in secrets.values()], look))
        for kind, secret in secrets.items():
            if any(part in left for part in textwrap.wrap(skeleton(secret), _TELLING_CHARACTERS)[:-1]):
                missed.append(kind)
        left = as_stored(history, folder, [draw(rng) for draw in HARMLESS], look)
        alarms += [line for line in left.splitlines() if REMOVED in line]
    rounds = ROUNDS * len(LOOKS)
    print(f"Drawn secrets that were missed: {len(missed)} of {rounds * len(SECRETS)}", *missed, sep="\n  ")
    print(f"Harmless texts that were removed: {len(alarms)} of {rounds * len(HARMLESS)}", *alarms, sep="\n  ")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), required=False)
@click.option("--home", "root", type=Path, help="A folder for the store. Used again, it saves the OCR.")
def main(folder: Path | None, root: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not folder:
            drawn_figures(Path(scratch))
            return
        scratch_history(root := root or Path(scratch)).import_(folder)
        with Store.open(Home.find(root)) as store:
            texts = [text for (text,) in store.db.execute("SELECT text FROM lines")]
        alarms = [text for text in texts if REMOVED in text]
        print(f"Lines with something removed: {len(alarms)} of {len(texts):,}", *alarms, sep="\n  ")


if __name__ == "__main__":
    main()
