"""The real command, daemon, desktop, OCR and engine, with the tiny model."""

import shutil
import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import psutil
import pytest
from desktop import PYTHON_DOCS, Desktop
from make_model import make_model
from PIL import Image

from recall import Recall
from recall.embed import source
from tests.support import busy_picture, recall, recall_json, text_picture, wait_for, wait_for_status

NOTHING_PENDING = {"text": 0, "visual": 0}


def indexed():
    return wait_for_status(lambda status: status["pending"] == NOTHING_PENDING)


def workers(pid):
    return [child for child in psutil.Process(pid).children() if "spawn_main" in " ".join(child.cmdline())]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def has_loaded(pid, library):
    return library in Path(f"/proc/{pid}/maps").read_text()


def test_a_word_typed_in_a_terminal_is_found_with_its_time_app_and_picture(
    desktop, tiny_model, encoder_folder, home, tmp_path
):
    recall("config", "set", "meaning.model", encoder_folder)
    recall("config", "set", "visual.model", tiny_model)
    desktop.open_browser((0, 0, 700, 500), PYTHON_DOCS / "tutorial/appetite.html")
    desktop.settled_screenshot().save(page := tmp_path / "page.png")
    assert "recording" in recall("start").stdout
    desktop.open_terminal((720, 200, 540, 400), title="Pantry")
    typed_at = datetime.now().astimezone().replace(microsecond=0)
    desktop.type("echo marmalade\n")
    screen = desktop.settled_screenshot()
    shown_at = datetime.now().astimezone()
    time.sleep(5)
    status = indexed()

    hit = recall_json("search", "marmalade")[0]
    assert (hit["app"], hit["title"], hit["routes"]) == ("XTerm", "Pantry", ["words", "meaning", "looks"])
    assert typed_at <= datetime.fromisoformat(hit["start"]) <= shown_at + timedelta(seconds=4)
    assert datetime.fromisoformat(hit["end"]) > shown_at
    recall("show", hit["id"], "--out", tmp_path / "hit.png")
    assert "marmalade" in recall("show", hit["id"], "--text").stdout
    typed_words = (720, 225, 880, 240)
    assert screen.crop(typed_words).getcolors(2) is None
    assert Image.open(tmp_path / "hit.png").crop(typed_words) == screen.crop(typed_words)
    wait_for(
        lambda: Recall().frame(Recall().status().frames).tobytes() == desktop.settled_screenshot().tobytes()
    )

    assert recall_json("search", "whetting appetite")[0]["app"] == "Chromium"
    assert recall_json("search", "scripting language for automating chores today")[0]["app"] == "Chromium"
    assert recall_json("search", "marmalade", "--fast")[0]["routes"] == ["words", "meaning"]
    assert recall_json("search", "pantry", "--app", "xterm")[0]["title"] == "Pantry"
    assert recall_json("search", "--like", page)[0]["app"] == "Chromium"
    assert (status["state"], status["problems"]) == ("recording", [])
    assert not has_loaded(status["pid"], "libtorch")
    assert not has_loaded(status["pid"], "onnxruntime")

    family = [psutil.Process(status["pid"]), *workers(status["pid"])]
    recall("stop")
    assert not any(map(is_alive, family))
    assert recall_json("search", "marmalade")[0]["id"] == hit["id"]
    assert (home.data / "daemon.log").read_text() == ""


def test_a_pause_outlasts_a_restart_and_a_kill(desktop):
    recall("config", "set", "visual.model", "off")
    recall("config", "set", "capture.interval", "0.1")
    recall("start")
    recall("pause")
    desktop.open_terminal((50, 50, 600, 300))
    recall("stop")
    assert "paused" in recall("start").stdout
    psutil.Process(recall_json("status")["pid"]).kill()
    wait_for_status(lambda status: (status["state"], status["pid"]) == ("stopped", None))
    recall("start")
    status = recall_json("status")
    assert (status["state"], status["frames"]) == ("paused", 1)
    recall("resume")
    wait_for_status(lambda status: (status["state"], status["frames"]) == ("recording", 2))


def test_it_waits_for_a_display_and_outlives_it(monkeypatch):
    recall("config", "set", "visual.model", "off")
    said = recall("start").stdout
    assert "waiting" in said
    assert "no display" in said
    assert "already running" in recall("start").stdout
    assert "already running" in recall("start", "--foreground", check=False).stderr
    recall("stop")

    with Desktop(640, 480) as earlier:
        monkeypatch.setenv("DISPLAY", earlier.display)
    assert "waiting" in recall("start").stdout
    with Desktop(640, 480, earlier.display):
        wait_for_status(lambda status: (status["state"], status["frames"]) == ("recording", 1))
    wait_for_status(lambda status: status["state"] == "waiting" and earlier.display in status["problems"][0])


def test_words_work_at_once_and_waiting_frames_are_embedded_when_the_model_arrives(desktop, hub):
    hub.refuses = True
    hub.finish_weights.clear()
    desktop.open_terminal((50, 50, 600, 300), title="Pantry")
    assert "4.3 GB" in recall("start").stdout
    status = wait_for_status(lambda status: status["problems"] and not status["pending"]["text"])
    assert status["problems"] == [
        f"The visual model {source.DEFAULT_MODEL} could not be downloaded: the hub answered 403 Forbidden."
    ]
    assert (status["state"], status["pending"]["visual"]) == ("recording", 1)
    found = recall("search", "pantry")
    assert "Pantry" in found.stdout
    assert "Not searched by looks" in found.stderr

    hub.refuses = False
    status = wait_for_status(lambda status: status["download"] and status["download"]["done"])
    assert status["problems"] == []
    assert f"of {(hub.folder / source.WEIGHTS).stat().st_size / 1e6:.1f} MB" in recall("status").stdout
    hub.finish_weights.set()
    assert indexed()["download"] is None
    assert recall_json("search", "pantry")[0]["routes"] == ["words", "looks"]
    revision = source.PINNED_REVISIONS[source.DEFAULT_MODEL]
    assert {path.rpartition("/")[0] for path in hub.paths} == {f"/{source.DEFAULT_MODEL}/resolve/{revision}"}


@pytest.fixture
def shots(tmp_path):
    (folder := tmp_path / "shots").mkdir()
    for minute in range(4):
        busy_picture(minute).save(folder / f"2026-03-02_09-0{minute}-00.png")
    return sorted(folder.iterdir())


def test_another_model_embeds_the_history_again(shots, tiny_model, tmp_path):
    recall("config", "set", "visual.model", tiny_model)
    recall("import", shots[0].parent)
    recall("index")
    assert recall_json("search", "--like", shots[1])[0]["source"] == str(shots[1])

    recall("config", "set", "visual.model", make_model(tmp_path / "other", "tiny", seed=1))
    assert recall_json("status")["pending"] == {"text": 0, "visual": 4}
    assert "embedded no frame" in recall("search", "--like", shots[1], check=False).stderr
    recall("start")
    indexed()
    assert recall_json("search", "--like", shots[2])[0]["source"] == str(shots[2])

    make_model(tmp_path / "other", "tiny", seed=2)  # in the same folder, under the running daemon
    recall("index")
    indexed()
    assert recall_json("search", "--like", shots[3])[0]["source"] == str(shots[3])


def test_a_killed_worker_is_replaced_and_none_outlives_a_killed_daemon(shots, tiny_model, tmp_path):
    recall("config", "set", "visual.model", tiny_model)
    recall("start")
    recall("import", shots[0].parent)
    pid = indexed()["pid"]
    [visual] = [worker for worker in workers(pid) if has_loaded(worker.pid, "libtorch")]
    visual.kill()
    wait_for(lambda: "visual worker died" in " ".join(Recall().status().problems))
    text_picture("marmalade").save(tmp_path / "later.png")
    recall("import", tmp_path / "later.png")
    assert "died" not in " ".join(indexed()["problems"])

    orphans = workers(pid)
    psutil.Process(pid).kill()
    assert orphans
    wait_for(lambda: not any(map(is_alive, orphans)))


def test_the_visual_worker_gives_way_and_does_not_spin(shots, tiny_model, monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY")
    recall("config", "set", "visual.model", tiny_model)
    recall("start")
    recall("import", shots[0].parent)
    [visual] = [worker for worker in workers(indexed()["pid"]) if has_loaded(worker.pid, "libtorch")]
    assert (visual.nice(), visual.environ()["OMP_WAIT_POLICY"]) == (19, "passive")


def test_deleting_the_data_folder_ends_the_recorder(home):
    recall("config", "set", "visual.model", "off")
    recall("start")
    daemon = psutil.Process(recall_json("status")["pid"])
    shutil.rmtree(home.data)
    wait_for(lambda: not is_alive(daemon))
    assert not home.data.exists()


def test_a_model_over_its_memory_limit_is_refused_with_the_figures_until_there_is_room(shots, tiny_model):
    recall("config", "set", "visual.model", tiny_model)
    recall("config", "set", "visual.memory_limit", "500MB")
    recall("import", shots[0])
    recall("start")
    status = wait_for_status(lambda status: "its limit is 500.0 MB" in " ".join(status["problems"]))
    assert status["pending"] == {"text": 0, "visual": 1}
    recall("config", "set", "visual.memory_limit", "3GB")
    assert "memory" not in " ".join(indexed()["problems"])


def test_doctor_passes_the_arithmetic_and_fails_random_weights(tiny_model):
    recall("config", "set", "visual.model", tiny_model)
    done = recall("doctor", "--model", check=False)
    verdicts = [
        line.partition(":")[0].split(maxsplit=1) for line in done.stdout.splitlines() if line[0] != " "
    ]
    assert verdicts == [
        ["FAIL", "Published scores"],
        ["ok", "Streamed against exact"],
        ["ok", "One frame against stock transformers"],
    ]
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


def test_the_daemon_follows_the_storage_limits_and_returns_the_space(home, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for days_ago, word in [(9, "marmalade"), (3, "telescope"), (2, "harbour"), (1, "lantern")]:
        picture = Image.effect_noise((900, 900), 6).convert("RGB")
        picture.paste(text_picture(word, size=(300, 80)))
        picture.save(folder / f"{datetime.now() - timedelta(days_ago):%Y-%m-%d_%H-%M-%S}.jpg", quality=98)
    recall("config", "set", "visual.model", "off")
    recall("import", folder)
    recall("config", "set", "storage.max_size", "1MB")
    recall("start")
    wait_for_status(lambda status: status["bytes"] <= 10**6)
    wait_for(lambda: home.store_file.stat().st_size <= 10**6)
    [old], [new] = recall_json("search", "marmalade"), recall_json("search", "lantern")
    assert (
        "let go to save space" in recall("show", old["id"], "--out", tmp_path / "x.png", check=False).stderr
    )
    assert recall("show", old["id"], "--text").stdout == "marmalade\n"
    assert Recall().frame(new["id"]).size == (900, 900)

    recall("config", "set", "storage.keep_days", "7")
    wait_for_status(lambda status: status["frames"] == 3)
    assert recall_json("search", "marmalade") == []
