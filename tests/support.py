import json
import random
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from safetensors.torch import load_file, save_file

from recall.importers.entries import ImportReport
from recall.importers.intake import Intake
from recall.importers.sources import read_source
from recall.indexing.reel import Reel
from recall.pictures.cells import to_pixels
from recall.scene import Box, Line, Window
from recall.settings import Settings

MORNING = datetime(2026, 3, 2, 9, tzinfo=UTC)
DOT = Image.new("RGB", (8, 8))
COMMAND = sys.executable, "-m", "recall"


def at(seconds):
    return MORNING + timedelta(seconds=seconds)


def text_picture(*lines, size=(640, 352), background="white", ink="black"):
    image = Image.new("RGB", size, background)
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((24, 24 + 44 * number), line, ink, ImageFont.load_default(24))
    return image


def busy_picture(seed, size=(640, 352)):
    """Something like a screen: flat panels, some with text on them."""
    rng = random.Random(seed)
    image = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(image)
    for _ in range(8):
        x, y = rng.randrange(size[0]), rng.randrange(size[1])
        draw.rectangle((x, y, x + rng.randrange(300), y + rng.randrange(200)), tuple(rng.randbytes(3)))
        draw.text((x, y), rng.randbytes(12).hex(), "black", ImageFont.load_default(20))
    return image


def photo(seed, size=(640, 352)):
    """Soft shapes with a little grain."""
    rng = np.random.default_rng(seed)
    shapes = Image.fromarray(rng.integers(30, 220, (9, 16, 3), np.uint8)).resize(
        size, Image.Resampling.BICUBIC
    )
    grain = Image.fromarray(rng.integers(0, 256, (*size[::-1], 3), np.uint8)).filter(ImageFilter.BoxBlur(1))
    return Image.blend(shapes, grain, 0.15)


def rewrite(model, change):
    """Changes a checkpoint's tensors in place."""
    tensors = {name: tensor.clone() for name, tensor in load_file(model / "model.safetensors").items()}
    change(tensors)
    save_file(tensors, model / "model.safetensors")
    return model


def add_frames(store, images, start=0, monitor="screen", windows=()):
    """Consecutive two-second frames."""
    reel = Reel(store, monitor)
    ids = [reel.add(at(start + 2 * n), to_pixels(image), windows).frame_id for n, image in enumerate(images)]
    reel.show_until(at(start + 2 * len(ids)))
    return ids


def add_read_pictures(store, images):
    """Frames in which no text was found."""
    for frame_id in (ids := add_frames(store, images)):
        store.jobs.finish("text", frame_id)
    return ids


def add_read_frames(store, screens, start=0, monitor="screen", caption=None):
    """Consecutive two-second frames, each showing the given lines of text."""
    ids = add_frames(
        store, [DOT] * len(screens), start, monitor, [Window(caption, Box(0, 0, 8, 8))] if caption else []
    )
    for frame_id, texts in zip(ids, screens, strict=True):
        lines = [Line(text, Box(0, 20 * row, 100, 20), caption) for row, text in enumerate(texts)]
        store.words.put(store.frames.get(frame_id), lines)
        store.jobs.finish("text", frame_id)
        store.jobs.add("meaning", frame_id)
    return ids


def add(store, path, settings=None):
    """Imports, and reads nothing."""
    report = ImportReport()
    Intake(store, settings or Settings(), report).take_all(read_source(path, 2, report, lambda *_: None))
    return report


def write_video(file, timed_pictures, codec="libx264", **options):
    """Pictures by their tenth of a second."""
    with av.open(str(file), "w") as container:
        stream = container.add_stream(codec, 10, options={"g": "25"} | options)
        stream.cctx.width, stream.cctx.height = next(iter(timed_pictures.values())).size
        for tenth, picture in timed_pictures.items():
            (frame := av.VideoFrame.from_image(picture)).pts = tenth
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file


def lines_with(store, word):
    return sorted(store.words.get_many(store.lexicon.find(f'"{word}"').tolist()))


@contextmanager
def running(*command, **options):
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def recall(*arguments, check=True, typed=""):
    """Runs the command as a user would."""
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180, input=typed)
    assert not check or done.returncode == 0, done.stderr
    return done


def recall_json(*arguments):
    return json.loads(recall(*arguments, "--json").stdout)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return result


def wait_for_status(condition):
    return wait_for(lambda: status if condition(status := recall_json("status")) else None)
