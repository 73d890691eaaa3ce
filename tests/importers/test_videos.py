from datetime import datetime, timedelta

import pytest
from PIL import ImageDraw

from recall import Recall
from tests.support import add, recall, text_picture, write_video

START = datetime(2026, 3, 2, 9).astimezone()


def spans(store):
    return [(one.offset, (one.end - START).total_seconds()) for one in store.frames.get_many(range(99))]


def with_caret(picture):
    ImageDraw.Draw(picture).line((300, 20, 300, 44), "black", 2)
    return picture


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp4", "libx264"), ("MOV", "libx264"), ("mkv", "libx265"), ("webm", "libvpx-vp9")]
)
def test_noise_and_a_caret_are_no_change_and_a_new_word_is(store, tmp_path, suffix, codec):
    before, after = ["a lantern in the harbour"] * 5, ["a lantern in the harbour"] * 5 + ["jam"]
    pictures = {tenth: text_picture(*(before if tenth < 75 else after)) for tenth in range(0, 120, 2)}
    pictures = {tenth: with_caret(one) if tenth // 15 % 2 else one for tenth, one in pictures.items()}
    quick = {"crf": "32"} | ({"preset": "veryfast"} if "x26" in codec else {"deadline": "realtime"})
    file = write_video(tmp_path / f"Screencast from 2026-03-02 09-00-00.{suffix}", pictures, codec, **quick)
    assert (add(store, file).added, add(store, file).already_there) == (2, 2)
    assert spans(store) == [(0, 8), (8, pytest.approx(12, abs=0.3))]


def test_a_hit_names_the_file_and_the_offset_in_a_recording_with_few_frames(tmp_path):
    words = {0: "lantern", 5: "marmalade", 830: "telescope", 900: "telescope"}
    (folder := tmp_path / "recordings").mkdir()
    write_video(
        folder / "2026-03-02_09-00-00.mp4", {tenth: text_picture(word) for tenth, word in words.items()}
    )
    recall("import", folder)
    assert "2026-03-02_09-00-00.mp4 at 0:01:23" in recall("search", "telescope").stdout
    [hit] = Recall(notify=lambda _: None).search("marmalade")
    assert (hit.offset, hit.end) == (0.5, START + timedelta(seconds=83))


def test_a_broken_video_is_named_and_the_rest_go_on(store, tmp_path):
    (folder := tmp_path / "recordings").mkdir()
    whole = write_video(folder / "whole.mp4", {0: text_picture("lantern")})
    (folder / "cut.mp4").write_bytes(whole.read_bytes()[:500])
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    report = add(store, folder)
    assert (report.added, [one.split()[0][-8:] for one in sorted(report.skipped)]) == (
        1,
        ["/cut.mp4", "list.mp4"],
    )


def test_tags_that_are_not_utf8_do_no_harm(store, tmp_path):
    file = write_video(tmp_path / "old.mkv", {0: text_picture("lantern")})
    file.write_bytes(file.read_bytes().replace(b"Lavf", b"L\xe0vf"))
    assert add(store, file).added == 1
