import os
import shutil
import time
import unicodedata
from datetime import UTC, datetime

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from recall import Recall, RecallError
from recall.importers.dating import time_in_name
from recall.settings import change_setting
from tests.support import add, busy_picture, text_picture


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "shots").mkdir()
    return folder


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
def test_an_interrupted_import_resumes(home, folder, interrupted_at, monkeypatch):
    change_setting(home.settings_file, "visual.model", "off")
    words = ["marmalade", "telescope", "harbour"]
    for second, word in enumerate(words):
        text_picture(word).save(folder / f"2026-03-02_09-00-0{second}.png")

    monkeypatch.setattr("recall.catch_up._COUNT_SECONDS", 0)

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
    report = Recall(notify=lambda _: None).import_(folder)
    assert (report.added, "older than storage.keep_days" in report.skipped[0]) == (0, True)


NAMES = [
    "Screenshot %Y-%m-%d at %-I.%M.%S\u202f%p.png",
    "Screen Shot %Y-%m-%d at %-I.%M.%S %p (2).PNG",
    "Bildschirmfoto %Y-%m-%d um %H.%M.%S.png",
    "Screenshot %Y-%m-%d %H%M%S.png",
    "Screenshot From %Y-%m-%d %H-%M-%S.png",
    "Screenshot from %Y-%m-%d %H:%M:%S.png",
    "Screenshot_%Y%m%d_%H%M%S.png",
    "Screenshot_%Y%m%d-%H%M%S_Amazon.jpg",
    "Screenshot_%Y-%m-%d-%H-%M-%S-123_com.app.jpg",
    "%Y%m%d_%Hh%Mm%Ss_grim.png",
]


@pytest.mark.skipif(os.name == "nt", reason="Its strftime has no %-I.")
@given(st.sampled_from(NAMES), st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1)))
def test_each_systems_names_give_their_time(name, moment):
    assert time_in_name(moment.strftime(name)) == moment.replace(microsecond=0)


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        ("Captura de pantalla 2026-03-02 a la(s) 3.04.05 p.\u00a0m..png", datetime(2026, 3, 2, 15, 4, 5)),
        ("スクリーンショット 2026-03-02 午後3.04.05.png", datetime(2026, 3, 2, 15, 4, 5)),
        (unicodedata.normalize("NFD", "2026-03-02 오후 3.04.05.png"), datetime(2026, 3, 2, 15, 4, 5)),
        ("Screenshot_20260302_121532_com.amazon.jpg", datetime(2026, 3, 2, 12, 15, 32)),
        ("GMT20260302-181532_Recording.mp4", datetime(2026, 3, 2, 18, 15, 32, tzinfo=UTC)),
        ("2026-03-02_15-04.png", datetime(2026, 3, 2, 15, 4)),
        ("Screenshot (12).png", None),
        ("Game 3_2_2026 9_00_05 AM.png", None),
        ("order 2026030209000512.png", None),
    ],
)
def test_other_names(name, moment):
    assert time_in_name(name) == moment


@given(st.text())
def test_no_name_is_an_error(name):
    assert time_in_name(f"2026-03-02{name}") is None or name


def test_without_a_time_in_its_name_a_picture_has_its_metadatas(store, folder):
    pillow_heif.register_heif_opener()
    exif, notes = Image.Exif(), PngImagePlugin.PngInfo()
    exif.get_ifd(0x8769).update({0x9003: "2024:05:06 07:08:09", 0x9011: "+09:00"})
    notes.add_text("Creation Time", "Mon, 06 May 2024 07:08:10 +0900")
    (folder / "sub").mkdir()
    busy_picture(0).save(folder / "sub/IMG_1.HEIC", exif=exif.tobytes())
    busy_picture(1).save(folder / "shot.png", pnginfo=notes)
    Image.fromarray(np.full((20, 40), 0x8000, np.uint16)).save(folder / "deep.png")
    assert add(store, folder).added == 3
    assert [frame.start.isoformat() for frame in store.frames.get_many([1, 2])] == [
        "2024-05-06T07:08:09+09:00",
        "2024-05-06T07:08:10+09:00",
    ]
    assert np.abs(np.asarray(store.pictures.get(1), int) - np.asarray(busy_picture(0))).mean() < 5
    assert store.pictures.get(3).getpixel((0, 0)) == (128, 128, 128)


def test_an_import_stops_at_the_storage_limit_and_goes_on_once_that_is_raised(home, folder):
    for number in range(4):
        Image.effect_noise((900, 900), 9).convert("RGB").save(folder / f"{number}.jpg", quality=98)
    change_setting(home.settings_file, "storage.max_size", "1MB")
    with pytest.raises(RecallError, match=r"stopped after \d frames, at storage.max_size"):
        Recall().import_(folder)
    change_setting(home.settings_file, "storage.max_size", "9MB")
    report = Recall().import_(folder)
    assert report.added + report.already_there == 4 > report.added > 0
