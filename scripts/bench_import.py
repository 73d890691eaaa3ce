"""Times `recall import` on growing folders of small, distinct screenshots, with its peak memory."""

import os
import random
import subprocess
import time
from datetime import datetime, timedelta
from pathlib import Path

import click
from measuring import COMMAND, scratch_home
from PIL import Image, ImageDraw, ImageFont

WORDS = ["harbour", "telescope", "marmalade", "invoice", "quince", "pebble", "compass", "walnut"]


def draw_folder(folder: Path, count: int) -> None:
    rng, font = random.Random(0), ImageFont.load_default(16)
    for number in range(count):
        picture = Image.new("RGB", (640, 360), "white")
        ImageDraw.Draw(picture).text((20, rng.randrange(300)), f"{rng.choice(WORDS)} {number}", "black", font)
        picture.save(folder / f"{datetime(2026, 3, 2) + timedelta(seconds=5 * number):%Y-%m-%d_%H-%M-%S}.png")


@click.command(help=__doc__)
@click.argument("counts", type=int, nargs=-1)
def main(counts: tuple[int, ...]) -> None:
    for count in counts:
        with scratch_home() as home:
            (folder := home.config.with_name("pictures")).mkdir()
            draw_folder(folder, count)
            start, child = time.perf_counter(), subprocess.Popen([*COMMAND, "import", folder])
            usage, seconds = os.wait4(child.pid, 0)[2], time.perf_counter() - start
        megabytes = usage.ru_maxrss / 1e3
        print(f"| {count:,} | {seconds:.0f} s | {1000 * seconds / count:.1f} ms each | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
