"""Measures what pictures, OCR and idle time cost, each beside its usual way.

`frames` replays folders of pictures through the recorder, one folder to a monitor. `live` runs the daemon on
a virtual desktop. `video` plays a file full-screen, as far as the recorder can tell.
"""

import io
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

import click
import cv2
import numpy as np
import psutil
from desktop import PYTHON_DOCS, Desktop
from PIL import Image
from workload import Notes

from recall import Recall
from recall.capture.camera import Shot
from recall.capture.desktop import Screen
from recall.daemon.client import RunningDaemon
from recall.daemon.recorder import Recorder
from recall.embed.source import DEFAULT_ENCODER, fetch_encoder
from recall.home import Home
from recall.indexing.backlog import Consumer
from recall.indexing.passages import MeaningIndexer
from recall.indexing.text import TextIndexer
from recall.pictures.cells import to_pixels
from recall.scene import Box, Window
from recall.settings import change_setting
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker

INTERVAL = timedelta(seconds=2)
START = datetime(2026, 3, 2, 9, tzinfo=UTC)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
TYPED_WORDS = [
    "marmalade",
    "telescope",
    "harbour",
    "quince",
    "compass",
    "walnut",
    "meadow",
    "copper",
    "pebble",
]

Result = TypeVar("Result")


class Tally:
    """Lists of measurements, by name."""

    def __init__(self) -> None:
        self.values: dict[str, list[float]] = defaultdict(list)

    def time(self, name: str, action: Callable[[], Result]) -> Result:
        """In CPU seconds of all threads."""
        start = time.process_time()
        result = action()
        self.values[name].append(time.process_time() - start)
        return result

    def __getitem__(self, name: str) -> float:
        return statistics.mean(self.values[name])


@contextmanager
def scratch_home() -> Iterator[Home]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"RECALL_HOME": scratch, "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
        change_setting(Home.find().settings_file, "visual.model", "off")
        yield Home.find()


def shot_of(image: Image.Image, monitor: str, windows: list[Window]) -> Shot:
    return Shot(Screen(monitor, Box(0, 0, *image.size), to_pixels(image)), windows)


def webp(image: Image.Image, width: int) -> bytes:
    width = min(width, image.width)
    small = image.resize((width, round(image.height * width / image.width)), Image.Resampling.LANCZOS)
    small.save(encoded := io.BytesIO(), "WEBP", quality=70)
    return encoded.getvalue()


def words_in(texts: Iterable[str]) -> Counter[str]:
    return Counter(re.findall("[a-z0-9]{3,}", " ".join(texts).lower()))


def show(store: Store, frame_id: int) -> Image.Image:
    """On a new connection, so that nothing is decoded already."""
    with Store(store.path, store.key) as fresh:
        return fresh.pictures.get(frame_id)


def add_vectors(store: Store) -> int:
    """Random ones take the same room as real ones."""
    rng, count = np.random.default_rng(0), 0
    while frame_id := store.jobs.take(Backlog(Stage.VISUAL)):
        with store.transaction():
            store.jobs.finish(Stage.VISUAL, frame_id)
            store.vectors.put(frame_id, Maker("random"), [rng.standard_normal(1024, np.float32)])
        count += 1
    return count


def picture_bytes(store: Store) -> float:
    return float(store.db.execute("SELECT total(picture_bytes) FROM runs").get)


def import_cpu_seconds(folders: Iterable[Path]) -> tuple[float, float]:
    """Also the picture bytes that it stored."""
    with scratch_home() as home:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        for folder in folders:
            subprocess.run(
                [sys.executable, "-m", "recall", "import", folder], check=True, capture_output=True
            )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        with Store.open(home) as store:
            return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, picture_bytes(store)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option(
    "--stock-every", default=8, show_default=True, help="Stock OCR is slow, so it reads one frame in so many."
)
def frames(folders: tuple[Path, ...], stock_every: int) -> None:
    from rapidocr import RapidOCR

    listed = [sorted(path for path in folder.iterdir() if path.suffix != ".json") for folder in folders]
    tally, found = Tally(), Counter[str]()
    with scratch_home() as home, Store.open(home) as store:
        recorder = Recorder(store, lambda: False)
        reader = Consumer(store, TextIndexer(store, "default"), Backlog(Stage.TEXT))
        meaning = Consumer(
            store, MeaningIndexer(store, fetch_encoder(DEFAULT_ENCODER)), Backlog(Stage.MEANING)
        )
        stock = RapidOCR(params={"Global.log_level": "critical"})
        for tick, paths in enumerate(zip(*listed, strict=False)):
            shown = {
                str(monitor): (Image.open(path).convert("RGB"), Notes.beside(path))
                for monitor, path in enumerate(paths)
            }
            shots = [shot_of(image, monitor, notes.windows) for monitor, (image, notes) in shown.items()]
            before = store.frames.last_id()
            tally.time("recording", partial(recorder.record, shots, START + tick * INTERVAL, INTERVAL))
            added = store.frames.get_many(range(before + 1, store.frames.last_id() + 1))
            for _ in added:
                tally.time("ocr", reader.index_next)
                tally.time("meaning", meaning.index_next)
            for frame in added:
                image, notes = shown[str(frame.monitor)]
                tally.values["webp"].append(len(webp(image, 1280)))
                whole = np.frombuffer(webp(image, image.width), np.uint8)
                tally.time("decoding", partial(cv2.imdecode, whole, cv2.IMREAD_COLOR))
                tally.time("showing", partial(show, store, frame.id))
                if tick % stock_every == 0:
                    theirs = getattr(tally.time("stock ocr", partial(stock, image)), "txts", None) or []
                    ours = [line.text for line in store.words.on_frame(frame) if line.box]
                    real = words_in(notes.words)
                    found.update(
                        real=real.total(),
                        ours=(real & words_in(ours)).total(),
                        stock=(real & words_in(theirs)).total(),
                    )
        count, embedded = store.frames.count(), add_vectors(store)
        store.eraser.return_space()
        pictures, whole_store = picture_bytes(store) / count, store.size_in_bytes() / count
    importing, imported_bytes = (total / sum(map(len, listed)) for total in import_cpu_seconds(folders))

    slowness = np.divide(tally.values["showing"], tally.values["decoding"])
    rows = {
        "Changed frames": f"{count}",
        "Picture KB a frame": f"{pictures / 1e3:.1f}; imported, {imported_bytes / 1e3:.1f}",
        "WebP q70 at 1280 wide, KB": f"{tally['webp'] / 1e3:.1f} ({tally['webp'] / pictures:.1f}x)",
        "Whole store, KB a frame": f"{whole_store / 1e3:.1f}",
        "Recording, CPU ms a look": f"{1e3 * tally['recording']:.0f}",
        "Showing a frame, ms": f"{1e3 * tally['showing']:.0f}",
        "Against decoding a WebP": f"{slowness.mean():.1f}x, at worst {slowness.max():.1f}x",
        "OCR, CPU s a frame": f"{tally['ocr']:.2f}",
        "Stock RapidOCR": f"{tally['stock ocr']:.2f} ({tally['stock ocr'] / tally['ocr']:.1f}x)",
        "Meaning, CPU s a frame": f"{tally['meaning']:.2f}",
        "`recall import`, CPU s a frame": f"{importing:.2f} ({tally['stock ocr'] / importing:.1f}x)",
        "Frames that need a vector": f"{embedded / count:.0%}",
    }
    if real_words := found["real"]:
        rows["Word recall"] = f"{found['ours'] / real_words:.1%}; stock, {found['stock'] / real_words:.1%}"
    report(rows)


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
def video(file: str) -> None:
    """An hour of it at 1920x1080, looped if need be."""
    player, tally = cv2.VideoCapture(file), Tally()
    seconds = player.get(cv2.CAP_PROP_FRAME_COUNT) / player.get(cv2.CAP_PROP_FPS)
    with scratch_home() as home, Store.open(home) as store:
        recorder = Recorder(store, lambda: False)
        reader = Consumer(store, TextIndexer(store, "default"), Backlog(Stage.TEXT))
        for tick in range(timedelta(hours=1) // INTERVAL):
            player.set(cv2.CAP_PROP_POS_MSEC, 1000 * ((tick * INTERVAL).total_seconds() % (seconds - 0.5)))
            image = Image.fromarray(
                cv2.cvtColor(cv2.resize(player.read()[1], (1920, 1080)), cv2.COLOR_BGR2RGB)
            )
            recorder.idle_seconds = 3600
            tally.time(
                "cpu",
                partial(recorder.record, [shot_of(image, "screen", [])], START + tick * INTERVAL, INTERVAL),
            )
            tally.time("cpu", reader.index_next)
        embedded = add_vectors(store)
        report(
            {
                "Frames, and those that need a vector": f"{store.frames.count()}, {embedded}",
                "Store, MB": f"{store.size_in_bytes() / 1e6:.0f}",
                "Recording and OCR, share of a core": f"{sum(tally.values['cpu']) / 3600:.1%}",
            }
        )


@main.command()
@click.option("--scale", default=1, show_default=True, help="2 gives a 4K screen.")
@click.option("--monitors", default=1, show_default=True)
def live(scale: int, monitors: int) -> None:
    with Desktop(1920 * monitors, 1080, scale=scale) as desktop, scratch_home() as home:
        os.environ["DISPLAY"] = desktop.display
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
            for number, word in enumerate(TYPED_WORDS):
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
            resident = sum(one.memory_info().rss for one in [process, *process.children()])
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


def cpu_seconds(daemon: psutil.Process) -> float:
    """Of the daemon and its children, living or not."""
    return sum(sum(one.cpu_times()[:4]) for one in [daemon, *daemon.children()])


def is_worker(process: psutil.Process) -> bool:
    return "spawn_main" in " ".join(process.cmdline())


def report(rows: dict[str, str]) -> None:
    for name, value in rows.items():
        print(f"| {name} | {value} |")


if __name__ == "__main__":
    main()
