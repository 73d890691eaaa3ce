"""Times search, through the daemon and without it, on a made-up history of so many frames.

The store is kept in HOME, and used again if it is there. Each search takes all three routes. The visual
model's own time is left out: its vectors are drawn near stored ones, as are those for the check of recall.
"""

import os
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path

import click
import numpy as np
import psutil
from desktop import Desktop
from made_up_history import FRAMES_PER_PAGE, VECTORS_PER_PAGE, documentation, fill, page_vectors
from measuring import milliseconds, report, run, use_home

from recall.daemon.client import RunningDaemon
from recall.embed.source import DEFAULT_ENCODER, fetch_encoder
from recall.filters import Filter
from recall.home import Home
from recall.search.messages import LooksVector, Request
from recall.search.nearest import SignIndex
from recall.store import Store
from recall.store.jobs import Stage
from recall.store.vectors import Maker, Vector, Vectors, signs_of
from recall.tokens import tokens

LOOKS = Maker("made up")
QUERIES_OF_A_KIND = 30
SAME_VECTOR_COSINE = 0.999  # after its rounding for the store
COMMON = ["the", "a", "file", "function", "python", "is", "object", "value", "help", "class"]
COLD_QUERIES = {"many hits": "event loop", "a gist": "running several things at once"}
TIMES = ["yesterday", "last week", "two weeks ago", "last month", "last tuesday afternoon", "app:notes"]


def draw_queries(rng: random.Random) -> dict[str, list[str]]:
    lines = [words for line in rng.sample(documentation(), 5000) if len(words := tokens(line)) >= 8]

    def longest() -> str:
        return max(rng.choice(lines), key=len)

    kinds: dict[str, Callable[[], str]] = {
        "one word": longest,
        "a common word": lambda: rng.choice(COMMON),
        "two common words": lambda: " ".join(rng.sample(COMMON, 2)),
        "a phrase": lambda: " ".join(rng.choice(lines)[2:5]),
        "a slip": lambda: (word := longest())[:3] + word[4:],
        "unrelated words": lambda: " ".join(longest() for _ in range(4)),
        "a word and a filter": lambda: f"{rng.choice([longest(), rng.choice(COMMON)])} {rng.choice(TIMES)}",
        "a time alone": lambda: rng.choice(TIMES),
    }
    return {kind: [draw() for _ in range(QUERIES_OF_A_KIND)] for kind, draw in kinds.items()}


def draw_vectors(width: int, pages: int, count: int) -> Vector:
    """With a cosine of about 0.55 to a stored one, as a text has to what it describes."""
    rng = np.random.default_rng(1)
    stored = np.array([page_vectors(width, int(page))[0] for page in rng.integers(pages, size=count)])
    return np.asarray(stored + 1.5 * rng.standard_normal(stored.shape) / width**0.5, np.float32)


def vector_figures(store: Store, table: Vectors, name: str, maker: Maker, pages: int) -> str:
    queries, index = draw_vectors(table.width, pages, 40), SignIndex()
    cosines = np.concatenate([page_vectors(table.width, page) @ queries.T for page in range(pages)])

    def plain_scan(query: Vector) -> None:
        scan = f"SELECT rowid FROM {name}_signs WHERE signs MATCH vec_bit(?) AND k = 10"
        store.db.execute(scan, (signs_of(query).tobytes(),)).fetchall()

    index.follow(table)
    found, ours, plain = 0, [], []
    for query, exact in zip(queries, cosines.T, strict=True):
        start = time.perf_counter()
        nearest = [one.vector for _, one in islice(index.nearest(table, maker, query, None), 10)]
        ours.append(1000 * (time.perf_counter() - start))
        plain.append(milliseconds(partial(plain_scan, query)))
        for number in np.argpartition(-exact, 10)[:10].tolist():
            page, member = divmod(number, VECTORS_PER_PAGE[table.width])
            found += (nearest @ page_vectors(table.width, page)[member]).max() > SAME_VECTOR_COSINE
    median, plain_median = statistics.median(ours), statistics.median(plain)
    recall = found / len(queries) / 10
    return f"{recall:.3f}; {median:.0f} ms against {plain_median:.0f} ({plain_median / median:.0f}x)"


def read_into_cache(file: Path) -> None:
    """Or the times would be those of the disk."""
    with file.open("rb", buffering=0) as stream:
        while stream.read(2**20):
            pass


def median_ms(*arguments: str) -> str:
    return f"{statistics.median(milliseconds(partial(run, *arguments)) for _ in range(5)):,.0f}"


def after_idle_ms(daemon: RunningDaemon, query: str) -> float:
    daemon.drop_caches()
    time.sleep(3)
    return milliseconds(partial(run, "search", query))


def searcher_through(daemon: RunningDaemon, pages: int) -> Callable[[str], object]:
    looks = iter(draw_vectors(1024, pages, 1000))
    return lambda text: daemon.search(
        Request(text, Filter(), 10, datetime.now().astimezone(), LooksVector(LOOKS, next(looks).tolist()))
    )


def while_recording(home: Home, pages: int) -> dict[str, str]:
    """The same searches, back to back, while a terminal prints new lines that are recorded and read."""
    with Desktop() as desktop, Store.open(home) as store:
        os.environ["DISPLAY"], made_up = desktop.display, store.frames.last_id()
        desktop.open_terminal((50, 50, 1100, 700))
        desktop.type("while sleep 0.5; do shuf -n 1 /usr/share/common-licenses/GPL-3; done\n")
        daemon = RunningDaemon.start(home)
        try:
            search = searcher_through(daemon, pages)
            search(COLD_QUERIES["a gist"])
            time.sleep(10)
            first = store.frames.last_id()
            queries = chain(*draw_queries(random.Random(1)).values())
            times = [milliseconds(partial(search, query)) for query in queries]
        finally:
            daemon.stop()
        last = store.frames.last_id()
        gaps = np.diff([frame.start_ms for frame in store.frames.get_many(range(first, last + 1))])
        store.eraser.delete_frames(range(made_up + 1, last + 1))
    return {
        "While recording: median and p95 ms": "{:.0f}, {:.0f}".format(*np.percentile(times, [50, 95])),
        "While recording every 2 s: the longest gap between frames, s": f"{gaps.max() / 1000:.2f}",
    }


def made_up_home(root: Path, frames: int) -> Home:
    """Filled unless it is already, and from now on the one that commands use."""
    home = use_home(root)
    encoder = Maker(fetch_encoder(DEFAULT_ENCODER).fingerprint)
    with Store.open(home) as store:
        if not store.frames.last_id():
            fill(store, frames, LOOKS, encoder)
            store.jobs.require_vectors_of(Stage.MEANING, store.passages.register(encoder))
    return home


@click.command(help=__doc__)
@click.argument("root", metavar="HOME", type=Path)
@click.argument("frames", type=int)
@click.option("--vectors/--no-vectors", default=True, help="Whether to check the vector search by itself.")
def main(root: Path, frames: int, vectors: bool) -> None:
    home, pages, rows = made_up_home(root, frames), frames // FRAMES_PER_PAGE, {}
    encoder = Maker(fetch_encoder(DEFAULT_ENCODER).fingerprint)
    with Store.open(home) as store:
        rows["Store, GB"] = f"{store.size_in_bytes() / 1e9:.1f}"
        for name, table, maker in [
            ("frame", store.vectors, LOOKS),
            ("passage", store.passages, encoder),
        ] * vectors:
            rows[f"Nearest {name}s: recall@10; time against sqlite-vec"] = vector_figures(
                store, table, name, maker, pages
            )

    read_into_cache(home.store_file)
    for kind, query in COLD_QUERIES.items():
        rows[f"`recall search` with no daemon, ms: {kind}"] = median_ms("search", query)
    daemon = RunningDaemon.start(home)
    try:
        for kind, query in COLD_QUERIES.items():
            cold = statistics.median(after_idle_ms(daemon, query) for _ in range(3))
            rows[f"The first `recall search` after idle, ms: {kind}"] = f"{cold:,.0f}"
        search = searcher_through(daemon, pages)
        rows["The first search by looks, ms"] = (
            f"{milliseconds(partial(search, COLD_QUERIES['a gist'])):,.0f}"
        )
        read_into_cache(home.store_file)
        times = defaultdict(list)
        for kind, queries in draw_queries(random.Random(1)).items():
            times[kind] = [milliseconds(partial(search, query)) for query in queries]
        times["**all**"] = [one for some in times.values() for one in some]
        rows |= {
            f"Median and p95 ms: {kind}": "{:.0f}, {:.0f}".format(*np.percentile(times[kind], [50, 95]))
            for kind in times
        }
        worker = max(child.memory_info().rss for child in psutil.Process(daemon.pid).children())
        rows["The search worker, MB"] = f"{worker / 1e6:.0f}"
        for command in (["search", "event loop"], ["status"], ["--help"]):
            rows[f"`recall {command[0]}`, ms"] = median_ms(*command)
    finally:
        daemon.stop()
    report(rows | while_recording(home, pages))


if __name__ == "__main__":
    main()
