"""What each format of the store held opens, whole, in this version. `formats/` has a sample of each."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from recall import Recall
from recall.scene import Box, Caption, Line, Window
from recall.store import Store
from recall.store.keys import Key, adopt_key
from recall.store.schema import MIGRATIONS
from recall.store.vectors import Maker
from tests.support import add_frames, at

SAMPLES = Path(__file__).with_name("formats")
SECRET = "0123456789abcdef" * 4
CAPTION, MAKER = Caption("Éditeur", "Recettes"), Maker("weights")
STRIPES = np.arange(200 * 96 * 3).reshape(200, 96, 3) // 48 % 251
PICTURES = [Image.fromarray(STRIPES[top : top + 128].astype(np.uint8)) for top in (0, 40)]  # a scroll
TEXTS = [["Crème brûlée", "发票 48213"], ["发票 48213", "getUserById"]]
VECTOR = np.cos(np.arange(1024, dtype=np.float32))


def write_sample(file):
    """Called once for each new format, to add its file to `formats/`."""
    file.touch()
    with Store(file, Key(SECRET, None)) as store:
        ids = add_frames(store, PICTURES, windows=[Window(CAPTION, Box(0, 0, 96, 128))])
        for frame_id, texts in zip(ids, TEXTS, strict=True):
            lines = [Line(text, Box(0, 20 * row, 90, 20), CAPTION) for row, text in enumerate(texts)]
            store.words.put(store.frames.get(frame_id), lines)
            store.jobs.finish("text", frame_id)
        store.vectors.put(ids[0], MAKER, [VECTOR])


@pytest.mark.parametrize("number", range(1, len(MIGRATIONS) + 1))
def test_a_store_of_this_format_opens_whole(number, home):
    adopt_key(home, SECRET)
    shutil.copy(SAMPLES / f"{number}.db", home.store_file)
    history = Recall(notify=lambda _: None)
    assert [history.frame(one).tobytes() for one in (1, 2)] == [one.tobytes() for one in PICTURES]
    assert [history.text(one).splitlines() for one in (1, 2)] == TEXTS
    found = [history.search(text)[0] for text in ("creme", "发票", "userbyid")]
    assert [(hit.start, hit.end) for hit in found] == [(at(0), at(2)), (at(0), at(4)), (at(2), at(4))]
    assert {(hit.app, hit.title) for hit in found} == {CAPTION}
    with Store.open(home) as store:
        maker, vector = store.vectors.of_frame(1)
        assert (maker, vector @ store.vectors.fit(VECTOR)) == (MAKER, pytest.approx(1, abs=0.001))
        assert [len(ids) for ids, _ in store.vectors.all_signs()] == [1]
    assert (history.forget(matching="brulee"), history.search("creme")) == (1, [])
    assert history.frame(2).tobytes() == PICTURES[1].tobytes()
