"""Folders laid out as OpenRecall, Pensieve and screenpipe describe theirs."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from PIL import Image

from recall import Recall, RecallError
from recall.privacy.secrets import REMOVED
from tests.support import at, text_picture, write_video
from tests.traces import EVERYWHERE, Traces

CARD = "4539 1488 0343 6467"
# App, title, text, and whether its picture is still there.
HISTORY = [
    ("Mail", "Inbox", "order more marmalade", True),
    ("KeePassXC", "Vault", "telescope", True),
    ("Firefox", "Gifts — Mozilla Firefox Private Browsing", "quince", True),
    ("Shop", "Checkout", f"card {CARD}", True),
    ("Notes", "List", "", True),  # it shows "lantern"
    ("Mail", "Old", "harbour", False),
]


def shown(text):
    return text_picture(text or "lantern")


def database(file, schema):
    db = sqlite3.connect(file, isolation_level=None)
    db.executescript(f"PRAGMA journal_mode = wal; {schema}")
    return db


def openrecall(folder):
    (folder / "screenshots").mkdir()
    with closing(
        database(
            folder / "recall.db", "CREATE TABLE entries (id INTEGER PRIMARY KEY, app, title, text, timestamp)"
        )
    ) as db:
        for number, (app, title, text, has_picture) in enumerate(HISTORY):
            second = int(at(3 * number).timestamp())
            db.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)", (app, title, text, second))
            if has_picture:
                shown(text).save(folder / f"screenshots/{second}{'_0' * (number % 2)}.webp", lossless=True)


def pensieve(folder):
    schema = """CREATE TABLE entities (id INTEGER PRIMARY KEY, filename);
        CREATE TABLE metadata_entries (entity_id, key, value)"""
    with closing(database(folder / "database.db", schema)) as db:
        for number, (app, title, text, has_picture) in enumerate(HISTORY):
            moment, notes = at(3 * number).astimezone(), {"active_app": app, "active_window": title}
            file = folder / f"screenshots/{moment:%Y%m%d}/screenshot-{moment:%Y%m%d-%H%M%S}-of-monitor_1.webp"
            file.parent.mkdir(parents=True, exist_ok=True)
            if has_picture:
                (exif := Image.Exif())[0x010E] = json.dumps(notes)
                shown(text).save(file, exif=exif)
            if text and app != "KeePassXC":  # not every picture has a row
                db.execute("INSERT INTO entities VALUES (?, ?)", (number, file.name))
                notes["ocr_result"] = json.dumps([{"rec_txt": text, "score": 1}])
                db.executemany(f"INSERT INTO metadata_entries VALUES ({number}, ?, ?)", notes.items())


def screenpipe(folder, layout):
    (folder / "data/2026-03-02").mkdir(parents=True)
    write_video(
        folder / "data/monitor_1.mp4",
        {n: shown(row[2]) for n, row in enumerate(HISTORY)},
        "libx265",
        crf="18",
    )
    later = "" if layout == "A" else ", app_name, window_name, snapshot_path, full_text"
    schema = f"""CREATE TABLE video_chunks (id, file_path);
        INSERT INTO video_chunks VALUES (1, 'C:\\Users\\me\\.screenpipe\\data\\monitor_1.mp4'),
            (2, '/gone/monitor_1_b.mp4');
        CREATE TABLE frames (id INTEGER PRIMARY KEY, timestamp, video_chunk_id, offset_index {later});"""
    schema += "CREATE TABLE ocr_text (frame_id, text, app_name, window_name)" * (layout != "C")
    with closing(database(folder / "db.sqlite", schema)) as db:
        for number, (app, title, text, has_picture) in enumerate(HISTORY):
            row = [number, f"{at(3 * number):%Y-%m-%dT%H:%M:%S}.000000123Z", 1 if has_picture else 2, number]
            if layout != "A":
                snapshot = f"data/2026-03-02/{number}_m1.jpg" if has_picture and number % 2 else None
                row += [app, title, snapshot and f"/elsewhere/{snapshot}", text if layout == "C" else None]
                if snapshot:
                    shown(text).save(folder / snapshot)
            db.execute(f"INSERT INTO frames VALUES ({', '.join('?' * len(row))})", row)
            if layout != "C":
                db.execute("INSERT INTO ocr_text VALUES (?, ?, ?, ?)", (number, text, app, title))


PRODUCTS = {"OpenRecall": openrecall, "Pensieve": pensieve} | {
    f"screenpipe {layout}": lambda folder, layout=layout: screenpipe(folder, layout) for layout in "ABC"
}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "their data?").mkdir()
    return folder


def contents(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("product", PRODUCTS)
def test_a_history_comes_with_its_times_names_text_and_pictures_but_no_secret(
    home, folder, tmp_path, product
):
    PRODUCTS[product](folder)
    before, history = contents(folder), Recall(notify=lambda _: None)
    report = history.import_(folder)
    assert (report.added, report.excluded, report.skipped, history.status().pending.text) == (4, 2, [], 0)
    assert contents(folder) == before
    for word, number in [("marmalade", 0), ("lantern", 4), ("harbour", 5)]:
        [hit] = history.search(word)
        assert (hit.app, hit.title, hit.start) == (*HISTORY[number][:2], at(3 * number))
    assert history.text(hit.id) == "harbour"
    assert history.search("card")[0].snippet == f"card {REMOVED}"
    assert history.search("lantern")[0].end == at(12) + timedelta(seconds=3)

    traces = Traces(home)
    assert [traces.of(word) for word in ("telescope", "quince", "1488")] == [set()] * 3
    assert (traces.of("marmalade"), history.text(1)) == (EVERYWHERE, "order more marmalade")
    assert history.import_(shutil.move(folder, tmp_path / "moved")).already_there == 4


@pytest.mark.parametrize("left", [["-wal", "-shm"], ["-wal"]])
def test_rows_that_are_still_in_the_log_are_read_and_no_file_changes(folder, tmp_path, left):
    with closing(
        database(tmp_path / "live.db", "CREATE TABLE entries (id, app, title, text, timestamp)")
    ) as db:
        db.execute(
            "INSERT INTO entries VALUES (1, 'Unknown App', 'List', CAST(x'6a616dff' AS TEXT), 1772442000)"
        )
        for suffix in ["", *left]:
            shutil.copy(tmp_path / f"live.db{suffix}", folder / f"recall.db{suffix}")
    before, history = contents(folder), Recall(notify=lambda _: None)
    history.import_(folder / "recall.db")
    assert (history.search("jam")[0].app, contents(folder)) == ("", before)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"storage.json": '{"mode": "hybrid-parquet-v1"}', "db.sqlite": ""}, "hybrid-parquet layout"),
        ({"db.sqlite": "SPVAULT1..."}, "vault"),
        ({"db.sqlite": ""}, "not a screenpipe database"),
        ({"config.yaml": "screenshots_dir: a\ndatabase_path: postgresql://localhost/memos"}, "PostgreSQL"),
        ({"store.id": "", "recall.db": "encrypted"}, "recall export"),
    ],
)
def test_a_layout_that_cannot_be_read_is_named(folder, files, cause):
    for name, text in files.items():
        (folder / name).write_text(text)
    with pytest.raises(RecallError, match=cause):
        Recall().import_(folder)


def test_secrets_that_span_lines_or_frames_go_from_text_that_has_no_picture(folder):
    token = "ghp_" + "R7mQ2xVt9LwZ4kHb6NcY8dFs3JpA5eGu1TrX"
    texts = [f"pay {CARD[:-1]}", "pay\n" + CARD.replace(" ", "\n"), f"{'x' * 60} {token[:19]}\n{token[19:]}"]
    with closing(
        database(folder / "recall.db", "CREATE TABLE entries (id, app, title, text, timestamp)")
    ) as db:
        db.executemany("INSERT INTO entries VALUES (?1, 'Shop', '', ?2, 1772442000 + ?1)", enumerate(texts))
    (history := Recall()).import_(folder)
    left = [history.text(number).replace(REMOVED, "").split() for number in (1, 2, 3)]
    assert left == [["pay"], ["pay"], ["x" * 60]]


def test_a_history_is_never_taken_for_mere_pictures(folder, tmp_path):
    openrecall(folder)
    history = Recall(notify=lambda _: None)
    with pytest.raises(RecallError, match="part of a screen history"):
        history.import_(folder / "screenshots")
    assert ("by itself" in history.import_(tmp_path).skipped[0], history.status().frames) == (True, 0)
