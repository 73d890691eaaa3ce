import json
from datetime import timedelta, timezone

import pytest
from PIL import Image

from recall import Recall, RecallError
from recall.home import Home
from recall.indexing.reel import Reel
from recall.pictures.cells import to_pixels
from recall.scene import Box, Caption, Window
from recall.store import Store
from tests.support import add_frames, at, recall, text_picture, write_video
from tests.traces import read_picture_text

WINDOWS = [
    Window(Caption("Mail", "Café 发票"), Box(0, 0, 400, 352), True),
    Window(Caption("Notes", ""), Box(0, 0, 640, 352)),
]


@pytest.fixture
def history(store):
    add_frames(
        store,
        [text_picture("marmalade", "card 4539 1488 0343 6467"), text_picture("lantern")],
        windows=WINDOWS,
    )
    add_frames(store, [text_picture("telescope")], monitor="second")
    return Recall(notify=lambda _: None)


def everything(root):
    with Store.open(Home.find(root)) as store:
        return [
            (
                one._replace(id=0, run_id=0, previous_id=0, stand_in=0),
                store.frames.windows(one.id),
                store.words.on_frame(one),
                store.pictures.has(one.id) and store.pictures.get(one.id).tobytes(),
            )
            for one in store.frames.get_many(range(99))
        ]


def test_an_export_comes_back_whole_and_holds_no_secret(history, store, home, tmp_path):
    Reel(store, "screen").add(
        at(99).astimezone(timezone(timedelta(hours=9))), to_pixels(text_picture("harbour"))
    )
    (files := tmp_path / "files").mkdir()
    text_picture("quince").save(files / "2026-03-02_10-00-00.png")
    write_video(files / "2026-03-02_11-00-00.mp4", {0: text_picture("pebble"), 30: text_picture("walnut")})
    history.import_(files)
    history.text(3)
    store.eraser.delete_pictures([3])
    out = tmp_path / "out"
    assert "7 exported" in recall("export", out).stdout

    written = (out / "frames.jsonl").read_text("utf-8") + " ".join(
        read_picture_text(Image.open(one)) for one in out.rglob("*.png")
    )
    assert ("1488" in written, written.count("marmalade")) == (False, 2)
    assert Recall(tmp_path / "other", notify=lambda _: None).import_(out).added == 7
    assert everything(tmp_path / "other") == everything(home.config.parent)
    assert history.import_(out).already_there == 7


@pytest.mark.parametrize(
    ("conditions", "count"), [({"text": "marmalade"}, 1), ({"app": "notes"}, 2), ({"since": at(3)}, 1)]
)
def test_a_search_or_a_range(history, tmp_path, conditions, count):
    history.text(2)
    assert (
        history.export(tmp_path / "out", **conditions) == count == len(list(tmp_path.glob("out/pictures/*")))
    )
    with pytest.raises(RecallError, match="not empty"):
        history.export(tmp_path / "out")


def test_an_interrupted_export_resumes(history, tmp_path):
    def interrupt(activity, done, total):
        if (activity, done) == ("Exporting", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        history.export(tmp_path / "out", on_progress=interrupt)
    assert history.export(tmp_path / "out") == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_index_as_windows_saves_it_and_with_bad_lines(history, tmp_path, encoding):
    history.export(out := tmp_path / "out")
    good = (out / "frames.jsonl").read_text("utf-8").replace("pictures/", "pictures\\\\").splitlines()
    bad = [
        "{",
        json.dumps({"start": "soon"}),
        json.dumps({"start": "2026-03-02 09:00", "picture": "../../a.png"}),
    ]
    (out / "frames.jsonl").write_text("\n".join(["", *good, "  ", *bad]), encoding, newline="\r\n")
    report = (other := Recall(tmp_path / "other", notify=lambda _: None)).import_(out / "frames.jsonl")
    assert (report.added, other.search("marmalade")[0].title) == (3, "Café 发票")
    assert [one[:6] for one in report.skipped[:2]] == ["Line 6", "Line 7"]
    assert "outside the export" in report.skipped[2]
