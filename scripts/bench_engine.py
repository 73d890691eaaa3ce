"""Times ways of embedding a recorded workload, interleaved on the same frames, preprocessing included.

"plain" is the streaming method on the portable kernels, in fp32 on a CPU. "exact" is the first engine with no
pruning or reuse. It and stock do the same work for any frame of a size, so they run on a few, spread evenly.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import click
import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from recall.embed import Engine, samples
from recall.embed.devices import choose_kernels
from recall.embed.kernels import Kernels
from recall.embed.source import ModelFiles
from recall.embed.stock import Stock
from recall.embed.work import Work

ENGINE_DTYPES = {"16-bit": "bfloat16", "int8": "int8", "plain": "float32"}
STOCK_DTYPES = {"stock-bf16": torch.bfloat16, "stock-fp32": torch.float32}
ALL = "all changed"

type Timings = dict[str, list[tuple[float, Work]]]  # by kind of frame


class PlainOnCuda(Kernels):
    """Without cuDNN's attention, which plans each new shape, as nearly every unpadded frame has."""

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            return super().attend(queries, keys, values, mask)


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def load(name: str, model: Path, device: str) -> Engine | Stock:
    if name in STOCK_DTYPES:
        return Stock(model, STOCK_DTYPES[name], device)
    if name == "plain" and device.startswith("cuda"):
        ours = choose_kernels(device, "auto", 0)
        return Engine(ModelFiles(model), PlainOnCuda(ours.device, ours.dtype))
    return Engine.load(model, device, ENGINE_DTYPES[name] if device == "cpu" else "auto")


def best_matmul_rate(engine: Engine) -> float:
    """GMAC/s of this engine's own product, on operands that suit it."""

    class Square:
        modules = ("square",)

        def read(self, mapped: bool = False) -> list[Tensor]:
            return [torch.randn(4096, 4096).bfloat16()]

    multiply, rows = engine.kernels.linear(Square(), None), engine.kernels.place(torch.randn(2048, 4096))
    repeats = 1 if rows.is_cpu else 100  # a GPU would be done before its launch was

    def products() -> None:
        for _ in range(repeats):
            result = multiply(rows)
        result[0, 0].item()

    return repeats * 2048 * 4096**2 / min(seconds_for(products) for _ in range(4)) / 1e9


def report_frames(name: str, timings: Timings) -> None:
    for kind, frames in sorted(timings.items()):
        rows = np.array([(s, work.computed_blocks, work.kept_blocks, work.macs / 1e9) for s, work in frames])
        seconds, computed, kept, gmacs = rows.mean(axis=0)
        print(
            f"| {name} | {kind} | {len(rows)} | {seconds:.3g} | {np.percentile(rows[:, 0], 95):.3g} "
            f"| {computed:.0f} | {kept:.0f} | {gmacs / seconds:.0f} |"
        )


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("workload", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--device", default="cpu", show_default=True)
@click.option(
    "--with",
    "names",
    type=click.Choice([*ENGINE_DTYPES, *STOCK_DTYPES]),
    multiple=True,
    default=["16-bit", *STOCK_DTYPES],
    show_default=True,
    help="What to time. All of it is in memory at once.",
)
@click.option("--frames", type=int, help="Use only the first so many.")
@click.option("--stock-frames", default=2, show_default=True)
@click.option(
    "--after",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Another workload for the streams to see first, untimed, so that a GPU has recorded its graphs.",
)
def main(
    model: Path,
    workload: Path,
    device: str,
    names: list[str],
    frames: int | None,
    stock_frames: int,
    after: Path | None,
) -> None:
    paths = sorted(workload.glob("*.png"))[:frames]
    if not paths:
        raise click.ClickException(f"{workload} holds no frames from record_workload.py.")
    loaded = {name: load(name, model, device) for name in names}
    engines = {name: one for name, one in loaded.items() if isinstance(one, Engine)}
    stocks = {name: one for name, one in loaded.items() if isinstance(one, Stock)}
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    for name, engine in engines.items():
        print(f"{name}: {engine.kernels}; its best product runs at {best_matmul_rate(engine):.0f} GMAC/s")

    streams = {name: engine.stream() for name, engine in engines.items()}
    wholes = {
        f"{name}, exact": engine.stream(exact=True) for name, engine in list(engines.items())[:1]
    } | stocks
    # A small picture pages the weights in. A GPU also sets itself up for a shape, at two sightings.
    for _ in range(1 if device == "cpu" else 2):
        for embedder in [*wholes.values(), *(engine.stream() for engine in engines.values())]:
            embedder.embed(Image.new("RGB", (64, 64)) if device == "cpu" else Image.open(paths[0]))
        for one, query in product(loaded.values(), ["warm up"] if device == "cpu" else samples.QUERIES):
            one.embed_text(query)
    for path, stream in product(sorted(after.glob("*.png")) if after else [], streams.values()):
        stream.embed(Image.open(path))

    stock_turns = {int((turn + 0.5) * len(paths) / stock_frames) for turn in range(stock_frames)}
    timings: dict[str, Timings] = {name: defaultdict(list) for name in engines}
    frame_seconds, query_seconds = defaultdict(list), defaultdict(list)
    with click.progressbar(paths, file=sys.stderr) as progress:
        for number, path in enumerate(progress):
            frame = Image.open(path).convert("RGB")
            for name, stream in streams.items():
                seconds = seconds_for(partial(stream.embed, frame))
                if stream.work.kind != "skip":
                    frame_seconds[name].append(seconds)
                    action = path.stem.rpartition(".")[2]
                    for kind in (ALL, "refresh" if stream.work.kind == "refresh" else action):
                        timings[name][kind].append((seconds, stream.work))
            for name, whole in wholes.items() if number in stock_turns else ():
                frame_seconds[name].append(seconds_for(partial(whole.embed, frame)))
    for query in samples.QUERIES:
        for name, one in loaded.items():
            query_seconds[name].append(seconds_for(partial(one.embed_text, query)))

    print(
        "\n| Engine | Frames | Count | Mean s | p95 s | Blocks computed | Blocks kept | GMAC/s |\n"
        + "|---" * 8
        + "|"
    )
    for name in engines:
        report_frames(name, timings[name])
    print(f"\n| | Seconds a frame | Against {names[0]} | Seconds a text query |\n" + "|---" * 4 + "|")
    for name in frame_seconds:
        mean, first = np.mean(frame_seconds[name]), np.mean(frame_seconds[names[0]])
        query = f"{np.mean(query_seconds[name]):.3g}" if name in loaded else ""
        print(f"| {name} | {mean:.3g} | {mean / first:.2f}x | {query} |")


if __name__ == "__main__":
    main()
