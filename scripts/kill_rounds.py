"""Kills a process at a random moment of recording, reading, forgetting, retention or import, again and again.

After each kill the store must be whole, and hold every frame that had been reported committed.
"""

import itertools
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import click
from measuring import use_home
from PIL import Image, ImageDraw, ImageFont

from recall import Recall
from recall.home import Home
from recall.indexing.backlog import Consumer
from recall.indexing.reel import Reel
from recall.indexing.text import TextIndexer
from recall.pictures.cells import to_pixels
from recall.settings import change_setting
from recall.store import Store
from recall.store.frames import Frame
from recall.store.jobs import Backlog, Stage
from recall.tokens import tokens

START = datetime(2026, 3, 2, 9).astimezone()
LONGEST_WAIT_SECONDS = 0.3
_NUMBERS_PER_ROUND = 1000
_PICTURES_CHECKED = 30  # each round; all are at the end
_FONT = ImageFont.load_default(20)

# Each goes on for ever. It gives "+N" once frame N is committed, and "-N" before N may be deleted.
type Activity = Callable[[Home, Store, int], Iterator[str]]


def picture_of(number: int) -> Image.Image:
    """Scrolling by a line a frame, so that frames share their pixels and lines."""
    picture = Image.new("RGB", (256, 128), "white")
    for row in range(3):
        ImageDraw.Draw(picture).text((10, 10 + 38 * row), f"lantern {7000 + number + row}", "black", _FONT)
    return picture


def number_of(frame: Frame) -> int:
    return round((frame.start - START).total_seconds())


def all_frames(store: Store) -> list[Frame]:
    return store.frames.get_many([one for (one,) in store.db.execute("SELECT id FROM frames")])


def recording(home: Home, store: Store, first: int) -> Iterator[str]:
    reel = Reel(store, "screen")
    for number in itertools.count(first):
        reel.add(START + timedelta(seconds=number), to_pixels(picture_of(number)))
        yield f"+{number}"
        time.sleep(0.005)


def reading(home: Home, store: Store, first: int) -> Iterator[str]:
    store.jobs.retry_failed()
    consumer = Consumer(store, TextIndexer(store, "default"), Backlog(Stage.TEXT))
    for added in recording(home, store, first):
        yield added
        consumer.index_next()
        consumer.index_next()


def forgetting(home: Home, store: Store, first: int) -> Iterator[str]:
    for added in recording(home, store, first):
        doomed = random.sample(all_frames(store), min(2, store.frames.count()))
        yield " ".join([added, *(f"-{number_of(frame)}" for frame in doomed)])
        store.eraser.forget([frame.id for frame in doomed], lambda *_: None)


def retaining(home: Home, store: Store, first: int) -> Iterator[str]:
    for added in recording(home, store, first):
        oldest = sorted(all_frames(store), key=number_of)[:2]
        yield " ".join([added, *(f"-{number_of(frame)}" for frame in oldest)])
        store.retention.step(10**9, oldest[-1].start_ms + 1)


def importing(home: Home, store: Store, first: int) -> Iterator[str]:
    folder = Path(tempfile.mkdtemp(dir=home.config))
    for number in range(first, first + 40):
        picture_of(number).save(folder / f"{START + timedelta(seconds=number):%Y-%m-%d_%H-%M-%S}.png")
    yield ""
    Recall(home.config.parent).import_(
        folder, lambda activity, done, _: _report_imported(activity, first + done - 1, first)
    )
    yield from recording(home, store, first + 40)


def _report_imported(activity: str, number: int, first: int) -> None:
    if activity == "Adding" and number >= first:
        print(f"+{number}", flush=True)


ACTIVITIES: list[Activity] = [recording, reading, forgetting, retaining, importing]


def kill_during(activity: Activity, home: Home, first: int, seconds: float) -> list[str]:
    """What it had reported by then."""
    ours, theirs = os.pipe()
    if not (pid := os.fork()):
        try:
            with os.fdopen(theirs, "w") as sys.stdout, Store.open(home) as store:
                for report in activity(home, store, first):
                    print(report, flush=True)
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(theirs)
    with os.fdopen(ours) as reports:
        begun = reports.readline()
        time.sleep(seconds)
        os.kill(pid, signal.SIGKILL)
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL, f"{activity.__name__} failed by itself"
        return (begun + reports.read()).split()


def check(home: Home, committed: set[int], most_pictures: int | None) -> None:
    with Store.open(home) as store:
        db, frames = store.db, all_frames(store)
        assert (db.pragma("integrity_check"), db.pragma("foreign_key_check")) == ("ok", None)
        db.execute("INSERT INTO line_words (line_words, rank) VALUES ('integrity-check', 1)")
        words = Counter(
            word for (text,) in db.execute("SELECT text FROM lines") for word in set(tokens(text))
        )
        assert dict(db.execute("SELECT word, lines FROM vocabulary")) == words
        assert committed <= set(map(number_of, frames)), "a committed frame is lost"
        for frame in frames:
            assert store.jobs.is_pending(Stage.TEXT, frame.id) or store.words.on_frame(frame)
        if most_pictures:
            frames = frames[-most_pictures:] + random.sample(frames, min(most_pictures, len(frames)))
        for frame in frames:
            assert store.pictures.get(frame.id) == picture_of(number_of(frame))


def run_rounds(root: Path, rounds: int, seed: int) -> str:
    home, rng, committed = Home.find(root), random.Random(seed), set[int]()
    for key in ("visual.model", "meaning.model"):
        change_setting(home.settings_file, key, "off")
    for number, activity in zip(range(rounds), itertools.cycle(ACTIVITIES)):
        for report in kill_during(
            activity, home, number * _NUMBERS_PER_ROUND, rng.uniform(0, LONGEST_WAIT_SECONDS)
        ):
            (committed.add if report[0] == "+" else committed.discard)(int(report[1:]))
        check(home, committed, _PICTURES_CHECKED)
    history = Recall(root, notify=lambda _: None)
    history.index()
    check(home, committed, None)
    hits = history.search("lantern", limit=1000)
    assert all(history.frame(hit.id) for hit in hits)
    assert (history.status().problems, history.status().pending.text) == ([], 0)
    return f"{rounds} kills; {len(committed):,} committed frames, none lost; all {len(hits)} hits open."


@click.command(help=__doc__)
@click.option("--rounds", default=200, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(rounds: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        use_home(scratch)
        print(run_rounds(Path(scratch), rounds, seed))


if __name__ == "__main__":
    main()
