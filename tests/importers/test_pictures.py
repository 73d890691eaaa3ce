import os
import shutil
import time
from datetime import datetime

import pytest
from PIL import Image

from recall import Recall, RecallError
from recall.importers.pictures import import_pictures
from recall.settings import change_setting
from tests.support import busy_picture, text_picture


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "shots").mkdir()
    return folder


def add(store, path):
    return import_pictures(store, path, lambda *_: None)


def test_a_name_gives_the_local_time_with_that_days_offset(store, folder, monkeypatch):
    for name in ("2026-07-02_09-00-05.png", "2026-03-02_09-00-05.JPG", "2026-13-45_00-00-00.webp"):
        busy_picture(0).save(folder / name)
    os.utime(folder / name, (0, 1_600_000_000))
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        add(store, folder)
    time.tzset()
    assert [frame.start.isoformat() for frame in store.frames.get_many([1, 2, 3])] == [
        "2020-09-13T14:26:40+02:00",
        "2026-03-02T09:00:05+01:00",
        "2026-07-02T09:00:05+02:00",
    ]


def test_importing_twice_or_a_copy_adds_nothing_but_each_sighting_counts(store, folder, tmp_path):
    for name in ("2026-03-02_09-00-00.png", "2026-03-02_09-00-05.png", "undated.png"):
        busy_picture(0).save(folder / name)
    busy_picture(1).save(folder / "other 2026-03-02_09-00-05.png")
    assert add(store, folder).added == 4
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copy)
    for again in (add(store, folder), add(store, copy)):
        assert (again.added, again.already_there) == (0, 4)


def test_bad_files_are_named_and_the_rest_go_on(store, folder):
    busy_picture(0).save(folder / os.fsdecode(b"good\xff.png"))
    (folder / "cut.png").write_bytes(next(folder.iterdir()).read_bytes()[:900])
    (folder / "empty.jpg").touch()
    (folder / "gone.png").symlink_to("nowhere")
    (folder / "notes.txt").touch()
    os.mkfifo(folder / "pipe.png")
    Image.new("1", (9000, 9000)).save(folder / "huge.png")
    Image.new("RGB", (3, 900)).save(folder / "sliver.png")
    report = add(store, folder)
    assert (report.added, report.other_files, len(report.skipped)) == (1, 1, 6)
    for name in ("cut.png", "empty.jpg", "gone.png", "pipe.png", "huge.png", "sliver.png"):
        assert name in " ".join(report.skipped)


def test_pictures_are_stored_upright_and_on_white(store, folder):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(folder / "2026-03-02_09-00-00.jpg", exif=exif)
    Image.new("RGBA", (40, 20)).save(folder / "2026-03-02_09-00-01.png")
    add(store, folder)
    assert store.pictures.get(1).size == (20, 40)
    assert store.pictures.get(2).getpixel((0, 0)) == (255, 255, 255)


def test_a_folder_with_no_pictures_is_an_error(store, folder):
    with pytest.raises(RecallError, match="holds no"):
        add(store, folder)


@pytest.mark.parametrize("interrupted_at", ["Adding", "Reading"])
def test_an_interrupted_import_resumes(home, folder, interrupted_at):
    change_setting(home.settings_file, "visual.model", "off")
    words = ["marmalade", "telescope", "harbour"]
    for second, word in enumerate(words):
        text_picture(word).save(folder / f"2026-03-02_09-00-0{second}.png")

    def interrupt(activity, done, total):
        if (activity, done) == (interrupted_at, 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Recall().import_(folder, interrupt)
    Recall().import_(folder)
    assert Recall().status().frames == 3
    for second, word in enumerate(words):
        [hit] = Recall().search(word)
        assert hit.start == hit.end == datetime(2026, 3, 2, 9, 0, second).astimezone()


def test_a_picture_that_would_expire_at_once_is_named_and_not_added(home, folder):
    change_setting(home.settings_file, "storage.keep_days", "30")
    busy_picture(0).save(folder / "2020-03-02_09-00-00.png")
    report = Recall().import_(folder)
    assert (report.added, "older than storage.keep_days" in report.skipped[0]) == (0, True)
