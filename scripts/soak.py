"""Runs the real daemon on a desktop that changes at every look, with searches and retention going on.

To speed it up, three small monitors are recorded, with no wait around each grab or between the stages.
"""

import statistics
import subprocess
import sys
import time
from contextlib import suppress

import click
import psutil
from desktop import Desktop
from measuring import cpu_seconds, scratch_home

from recall import Recall, RecallError
from recall.daemon.client import RunningDaemon
from recall.home import Home
from recall.store import Store

MONITORS, WIDTH, HEIGHT = 3, 256, 128
SETTINGS = 'capture.interval = 0.1\nvisual.model = "off"\nindexing.cores = 64\nstorage.max_size = "8MB"\n'
SPED_UP = """from recall.capture import camera; camera.LEAD_SECONDS = camera.LAG_SECONDS = 0
from recall.daemon import budget; budget._LEAD_SECONDS = 0
from recall.cli import main; main(["start", "--foreground"])"""
# A new title makes a frame even in a window that never rests. One line in twelve has never been seen.
CHANGING = r"""printf '\e[?25l'; words=($(tr -cs a-z ' ' < /usr/share/common-licenses/GPL-3))
letters=({a..z})
while sleep 0.09; do
    printf '\e]0;%s\a\n%s %d' ${letters[n++ % 26]} ${words[n % 12]} $((n % 12 ? 0 : RANDOM))
done"""


def row(daemon: psutil.Process, frames: int, cpu_ms: float, search_ms: list[float], sizes: list[int]) -> str:
    status, workers = Recall().status(), daemon.children()
    cells = [
        f"{frames:,}",
        f"{daemon.memory_info().rss / 1e6:.0f}",
        f"{sum(one.memory_info().rss for one in workers) / 1e6:.0f}",
        sum(one.num_fds() for one in (daemon, *workers)),
        f"{cpu_ms:.1f}",
        f"{statistics.median(search_ms):.0f}",
        f"{max(sizes) / 1e6:.2f}",
        status.pending.text,
        " ".join(status.problems) or "none",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def follow(home: Home, daemon: psutil.Process, total: int) -> None:
    history, done, spent = Recall(notify=lambda _: None), 0, 0.0
    print(
        "| Frames | Daemon, MB | Workers, MB | Descriptors | CPU ms a frame | Search, ms |"
        " Store at most, MB | Backlog | Problems |"
    )
    print("|---" * 9 + "|")
    with Store.open(home) as store:
        while done < total:
            search_ms, sizes = [], []
            while (frames := store.frames.last_id()) < done + total // 10:
                start = time.perf_counter()
                hits = history.search("software license")
                search_ms.append(1000 * (time.perf_counter() - start))
                with suppress(RecallError):  # retention may have taken it meanwhile
                    store.pictures.get(hits[0].id if hits else frames)
                sizes.append(store.size_in_bytes())
                time.sleep(1)
            cpu = cpu_seconds(daemon)
            print(row(daemon, frames, 1000 * (cpu - spent) / (frames - done), search_ms, sizes), flush=True)
            done, spent = frames, cpu


@click.command(help=__doc__)
@click.option("--frames", default=20_000, show_default=True)
def main(frames: int) -> None:
    with Desktop(MONITORS * WIDTH, HEIGHT) as desktop, scratch_home(desktop.display) as home:
        home.settings_file.write_text(SETTINGS)
        desktop.divide_into_monitors(MONITORS)
        for number in range(MONITORS):
            looks = "-geometry", f"20x4+{number * WIDTH}+0", "-fa", "DejaVu Sans Mono", "-fs", "12"
            desktop.run("xterm", *looks, "-e", "bash", "-c", CHANGING)
        with subprocess.Popen([sys.executable, "-c", SPED_UP], stdout=subprocess.DEVNULL) as daemon:
            try:
                while not RunningDaemon.find(home):
                    time.sleep(0.2)
                follow(home, psutil.Process(daemon.pid), frames)
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
