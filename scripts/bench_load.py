"""Measures fresh processes: the time to a first query vector, and peak memory over a workload's frames."""

import resource
import subprocess
import sys
import time
from pathlib import Path

import click

WAYS = ("unprepared", "bfloat16", "int8", "stock")


def measure(way: str, model: Path, frames: list[Path]) -> None:
    import torch
    from PIL import Image

    from recall.embed import Engine
    from recall.embed.source import ModelFiles

    if way == "stock":
        from recall.embed.stock import Stock

        Stock(model, torch.bfloat16).embed_text("a red chart")
        print(flush=True)
    else:
        engine = (
            Engine.unprepared(ModelFiles(model)) if way == "unprepared" else Engine.load(model, "cpu", way)
        )
        engine.embed_text("a red chart")
        print(flush=True)
        stream = engine.stream()
        for frame in frames if way != "unprepared" else ():
            stream.embed(Image.open(frame))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)  # Linux counts in KiB


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("workload", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--frames", default=8, show_default=True, help="How many the two loaded engines embed.")
@click.option("--child", type=click.Choice(WAYS), hidden=True)
def main(model: Path, workload: Path, frames: int, child: str | None) -> None:
    if child:
        measure(child, model, sorted(workload.glob("*.png"))[:frames])
        return
    print("| | Seconds to a first query vector | Peak resident GB |\n|---|---|---|")
    for way in WAYS:
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *sys.argv, "--child", way], stdout=subprocess.PIPE) as process:
            assert process.stdout
            process.stdout.readline()
            seconds = time.perf_counter() - start
            print(f"| {way} | {seconds:.1f} | {int(process.stdout.readline()) / 1e9:.2f} |", flush=True)


if __name__ == "__main__":
    main()
