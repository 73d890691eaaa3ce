"""Times the stream engine beside stock transformers on a recorded workload, preprocessing included.

Stock does the same work for any frame of one size and is slow, so it runs on a few frames, spread evenly
between the engine's.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import torch
from PIL import Image
from stock import Stock

from recall.embed import Engine
from recall.embed.work import Work

STOCK_DTYPES = {"stock bf16": torch.bfloat16, "stock fp32": torch.float32}


def seconds_for(embed: Callable[[Image.Image], object], frame: Image.Image) -> float:
    start = time.perf_counter()
    embed(frame)
    return time.perf_counter() - start


def report(engine: dict[str, list[tuple[float, Work]]], stock: dict[str, list[float]]) -> None:
    print("| Frames | Count | Mean s | p95 s | Blocks computed | Blocks kept | GMAC | GMAC/s |")
    print("|---|---|---|---|---|---|---|---|")
    for kind, timings in sorted(engine.items()):
        rows = np.array([(s, work.computed_blocks, work.kept_blocks, work.macs / 1e9) for s, work in timings])
        seconds, computed, kept, gmacs = rows.mean(axis=0)
        print(
            f"| {kind} | {len(rows)} | {seconds:.2f} | {np.percentile(rows[:, 0], 95):.2f} "
            f"| {computed:.0f} | {kept:.0f} | {gmacs:.0f} | {gmacs / seconds:.0f} |"
        )
    ours = np.mean([seconds for seconds, _ in engine["all changed"]])
    for name, times in stock.items():
        mean, each = np.mean(times), ", ".join(f"{seconds:.1f}" for seconds in times)
        print(f"{name}: {mean:.2f} s a frame ({each}); the engine is {mean / ours:.1f}x as fast")


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("workload", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--device", default="auto", show_default=True)
@click.option("--stock-frames", default=3, show_default=True, help="How many frames each stock model runs.")
def main(model: Path, workload: Path, device: str, stock_frames: int) -> None:
    paths = sorted(workload.glob("*.png"))
    if not paths:
        raise click.ClickException(f"{workload} holds no frames from record_workload.py.")
    engine = Engine.load(model, device)
    stocks = {name: Stock(model, dtype, str(engine.kernels.device)) for name, dtype in STOCK_DTYPES.items()}
    print(
        f"engine: {engine.kernels}; torch {torch.__version__}, {torch.get_num_threads()} threads", flush=True
    )
    # A small picture pages the weights in. A GPU also sets itself up for each size, so it gets a real frame.
    on_cpu = engine.kernels.device.type == "cpu"
    warm_up = Image.new("RGB", (64, 64)) if on_cpu else Image.open(paths[0])
    for embed in (engine.stream().embed, *(stock.embed for stock in stocks.values())):
        embed(warm_up)

    stream = engine.stream()
    stock_turns = {int((turn + 0.5) * len(paths) / stock_frames) for turn in range(stock_frames)}
    engine_timings: dict[str, list[tuple[float, Work]]] = defaultdict(list)
    stock_times: dict[str, list[float]] = defaultdict(list)
    with click.progressbar(paths, file=sys.stderr) as progress:
        for number, path in enumerate(progress):
            frame = Image.open(path).convert("RGB")
            seconds = seconds_for(stream.embed, frame)
            if stream.work.kind != "skip":
                action = path.stem.rpartition(".")[2]
                for kind in ("all changed", "refresh" if stream.work.kind == "refresh" else action):
                    engine_timings[kind].append((seconds, stream.work))
            if number in stock_turns:
                for name, stock in stocks.items():
                    stock_times[name].append(seconds_for(stock.embed, frame))
    report(engine_timings, stock_times)


if __name__ == "__main__":
    main()
