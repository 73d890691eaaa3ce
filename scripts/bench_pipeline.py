"""Measures what pictures and OCR cost, each beside its usual way.

`frames` replays folders of pictures through the recorder, one folder to a monitor. `video` plays a file
full-screen, as far as the recorder can tell.
"""

import io
import re
import resource
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np
from measuring import report, scratch_home
from PIL import Image
from workload import Notes

from recall.capture.camera import Shot
from recall.capture.desktop import Screen
from recall.daemon.recorder import Recorder
from recall.embed.source import DEFAULT_ENCODER, fetch_encoder
from recall.indexing.backlog import Consumer
from recall.indexing.meaning import MeaningIndexer
from recall.indexing.text import TextIndexer
from recall.pictures.cells import to_pixels
from recall.scene import Box, Window
from recall.settings import MeaningSettings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker

INTERVAL = timedelta(seconds=2)
START = datetime(2026, 3, 2, 9, tzinfo=UTC)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


class Tally:
    """Lists of measurements, by name."""

    def __init__(self) -> None:
        self.values: dict[str, list[float]] = defaultdict(list)

    def time[Result](self, name: str, action: Callable[[], Result]) -> Result:
        """In CPU seconds of all threads."""
        start = time.process_time()
        result = action()
        self.values[name].append(time.process_time() - start)
        return result

    def __getitem__(self, name: str) -> float:
        return statistics.mean(self.values[name])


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
            store,
            MeaningIndexer(store, fetch_encoder(DEFAULT_ENCODER), MeaningSettings()),
            Backlog(Stage.MEANING),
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


if __name__ == "__main__":
    main()
