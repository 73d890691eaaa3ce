"""Measures the running daemon on a virtual desktop."""

import random
import statistics
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

import click
import psutil
from desktop import PYTHON_DOCS, Desktop
from measuring import cpu_seconds, family, report, scratch_home
from record_workload import Work

from recall import Recall
from recall.daemon.client import RunningDaemon
from recall.store import Store

WORDS = ["marmalade", "telescope", "harbour", "quince", "compass", "walnut", "meadow", "copper", "pebble"]
MEAN_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 7, 45
HOURS_A_MONTH = 22 * 8


class Usage(NamedTuple):
    cpu_seconds: float
    bytes: int
    visual_cpu_seconds: float
    visual_bytes: int

    @classmethod
    def of(cls, daemon: psutil.Process) -> Self:
        """The visual worker is the largest, and lives for as long as there is work."""
        sizes = {one: one.memory_info().rss for one in family(daemon)}
        visual = max(sizes, key=sizes.__getitem__)
        return cls(cpu_seconds(daemon), sum(sizes.values()), cpu_seconds(visual), sizes[visual])


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--scale", default=1, show_default=True, help="2 gives a 4K screen.")
@click.option("--monitors", default=1, show_default=True)
def live(scale: int, monitors: int) -> None:
    """Typing, scrolling and a still screen, with the visual route off."""
    with Desktop(1920 * monitors, 1080, scale=scale) as desktop, scratch_home(desktop.display) as home:
        desktop.divide_into_monitors(monitors)
        browser = desktop.open_browser((0, 0, 1500, 1050), PYTHON_DOCS / "library/functions.html")
        terminal = desktop.open_terminal((760, 420, 1100, 600), "Terminal", "-bc")
        daemon, history = RunningDaemon.start(home), Recall(notify=lambda _: None)
        process = psutil.Process(daemon.pid)

        def seconds_until_found(word: str) -> float:
            desktop.type(f"echo {word}\n")
            typed = time.monotonic()
            while not history.search(f'"{word}"'):
                time.sleep(0.1)
            return time.monotonic() - typed

        def share_of_a_core(action: Callable[[], object], seconds: float) -> float:
            start, before = time.monotonic(), cpu_seconds(process)
            while time.monotonic() - start < seconds:
                action()
                time.sleep(1)
            return (cpu_seconds(process) - before) / (time.monotonic() - start)

        try:
            seconds_until_found("ready")
            waits = []
            for number, word in enumerate(WORDS):
                time.sleep(2 + number * 0.37)  # out of step with the recorder
                waits.append(seconds_until_found(word))
            desktop.focus(browser)
            busy = share_of_a_core(partial(desktop.scroll, browser, 3), 120)
            desktop.focus(terminal)
            desktop.open_clock((1700, 20, 160, 40))
            desktop.focus(terminal)
            while history.status().pending.text or any(map(is_worker, process.children())):
                time.sleep(5)
            still = share_of_a_core(lambda: None, 60)
            resident = sum(one.memory_info().rss for one in family(process))
            woken = any(map(is_worker, process.children()))
            cold_wait = seconds_until_found("lighthouse")
        finally:
            daemon.stop()
    report(
        {
            "A typed word is found after, median s": f"{statistics.median(waits):.1f}",
            "The same with no worker running": f"{cold_wait:.1f}",
            "Scrolling without a break, share of a core": f"{busy:.0%}",
            "Still but for a caret and a clock, share of a core": f"{still:.2%}{' (a worker woke)' * woken}",
            "Resident then, MB": f"{resident / 1e6:.0f}",
        }
    )


@main.command()
@click.argument("model")
@click.option("--minutes", default=60.0, show_default=True)
@click.option("--seed", default=31, show_default=True)
def hour(model: str, minutes: float, seed: int) -> None:
    """The workload's mixed work, with no setting changed but the visual MODEL.

    Its pace is that of a million frames in a working year, and no pause is long enough to lift the budget.
    """
    with Desktop() as desktop, scratch_home(desktop.display, model) as home:
        steps, rng, peaks = Work(desktop, seed).steps(), random.Random(seed), Counter[str]()
        daemon, history = RunningDaemon.start(home), Recall(notify=lambda _: None)
        try:
            history.index()  # so that the check of int8, which is made only once, is not counted
            process, before = psutil.Process(daemon.pid), history.status()
            start, first = time.monotonic(), Usage.of(process)
            while (seconds := time.monotonic() - start) < 60 * minutes:
                next(steps)
                with suppress(psutil.NoSuchProcess):
                    now, unread = Usage.of(process), history.status().pending.text
                    peaks |= Counter(all=now.bytes, small=now.bytes - now.visual_bytes, unread=unread)
                time.sleep(min(rng.expovariate(1 / MEAN_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS))
            last, after = Usage.of(process), history.status()
        finally:
            daemon.stop()
        with Store.open(home) as store:
            embedded = store.db.execute("SELECT count(*) FROM frame_vectors").get
    share = (last.cpu_seconds - first.cpu_seconds) / seconds
    visual_share = (last.visual_cpu_seconds - first.visual_cpu_seconds) / seconds
    bytes_an_hour = ((after.bytes or 0) - (before.bytes or 0)) * 3600 / seconds
    report(
        {
            "Frames, and those that were embedded": f"{after.frames}, {embedded}",
            "Engine": str(after.engine),
            "Share of a core, and without the visual worker": f"{share:.1%}, {share - visual_share:.1%}",
            "Peak resident MB, and without it": f"{peaks['all'] / 1e6:,.0f}, {peaks['small'] / 1e6:,.0f}",
            "MB an hour": f"{bytes_an_hour / 1e6:.1f}",
            f"GB in a month of {HOURS_A_MONTH} hours": f"{bytes_an_hour * HOURS_A_MONTH / 1e9:.1f}",
            "Longest backlog of text": str(peaks["unread"]),
            "Backlog of looks at the end": str(after.pending.visual),
            "Problems": " ".join(after.problems) or "none",
        }
    )


def is_worker(process: psutil.Process) -> bool:
    return "spawn_main" in " ".join(process.cmdline())


if __name__ == "__main__":
    main()
