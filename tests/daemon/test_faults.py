"""What goes wrong in months of running. Nothing committed may be lost, and `status` must tell the truth."""

import json
import os
import random
import re
import resource
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from recall import Recall, RecallError
from recall.daemon import supervisor
from recall.daemon.budget import Budget
from recall.daemon.protocol import address_file
from recall.daemon.worker import Assignment
from recall.indexing.backlog import set_aside_problem
from recall.settings import TextSettings
from recall.store import Store
from recall.store.jobs import Stage
from tests.support import (
    COMMAND,
    add_frames,
    add_read_frames,
    busy_picture,
    recall,
    recall_json,
    text_picture,
    wait_for,
    wait_for_status,
)

GRAB_BYTES = 4 * 1280 * 720


@pytest.fixture(autouse=True)
def quick(home):
    home.settings_file.write_text('capture.interval = 0.1\nvisual.model = "off"\nmeaning.model = "off"\n')


def found(word):
    return wait_for(lambda: Recall().search(word))


def test_kills_at_random_moments_lose_nothing():
    script = Path(__file__).parents[2] / "scripts/kill_rounds.py"
    assert "10 kills" in subprocess.check_output([sys.executable, script, "--rounds", "10"], text=True)


@pytest.mark.parametrize(("fault", "said"), [(signal.SIGKILL, "died"), (signal.SIGSTOP, "hung")])
def test_a_frame_that_kills_or_hangs_every_worker_is_set_aside_and_the_queue_moves_on(
    home, store, monkeypatch, fault, said
):
    monkeypatch.setattr(supervisor, "FIRST_RETRY_SECONDS", 0.1)
    monkeypatch.setattr(supervisor, "_SLOW_POLL_SECONDS", 0.1)
    add_frames(store, [text_picture("lantern")])
    [bad] = add_frames(store, [text_picture(*(f"slow to read {n} " * 4 for n in range(7)))], start=99)
    watching = supervisor.Supervisor(Assignment(Stage.TEXT, home, store.key, TextSettings()), Budget())
    problems = set()
    try:
        while not set_aside_problem(store, Stage.TEXT):
            query = "SELECT worker FROM jobs WHERE frame_id = ? AND stage = 'text'"
            if (worker := store.db.execute(query, (bad,)).get) and psutil.pid_exists(
                pid := int(worker.partition(":")[0])
            ):
                with store.transaction():  # so that it is not stopped with the lock in hand
                    os.kill(pid, fault)
                with monkeypatch.context() as impatient:
                    if fault == signal.SIGSTOP:
                        impatient.setattr(supervisor, "HUNG_SECONDS", 0.5)
                    problems.add(wait_for(lambda: watching.problem))
            time.sleep(0.005)
        assert found("lantern")
    finally:
        watching.stop()
    assert [said in problem for problem in problems] == [True]
    assert "failed on 1 frame" in Recall().status().problems[0]


def test_damage_is_reported_nothing_is_written_and_the_rest_can_be_saved(home, tmp_path, desktop):
    with Store.open(home) as store:
        for number in range(40):
            add_read_frames(store, [[f"lantern{number} {'x' * 900}"]], 10 * number)
        page = store.db.execute(
            "SELECT pageno FROM dbstat WHERE name = 'lines' AND pagetype = 'leaf' LIMIT 1"
        ).get
    with home.store_file.open("r+b") as file:
        file.seek(4096 * (page - 1) + 99)
        file.write(b"damage")
    assert "is damaged" in recall("show", 1, check=False).stderr
    damaged = home.store_file.read_bytes()
    assert "waiting" in recall("start").stdout
    assert "recall export" in recall_json("status")["problems"][0]
    assert "FAIL  Store" in recall("doctor", check=False).stdout
    recall("stop")
    assert "left out: 4." in recall("export", tmp_path / "saved").stderr
    assert home.store_file.read_bytes() == damaged
    assert (other := Recall(tmp_path / "new", notify=lambda _: None)).import_(tmp_path / "saved").added == 36
    assert other.search("lantern39")


def test_a_store_from_a_newer_version_is_named_and_left_alone(home):
    with Store.open(home) as store:
        store.db.pragma("user_version", 99)
    before = home.store_file.read_bytes()
    assert "newer Recall" in recall("start", check=False).stderr
    assert ("newer Recall" in recall_json("status")["problems"][0], home.store_file.read_bytes()) == (
        True,
        before,
    )


def test_a_read_only_data_folder_is_named_and_nothing_is_lost(home):
    with Store.open(home) as store:
        add_read_frames(store, [["lantern"]])
    script = 'mount --bind -o ro "$0" "$0" && exec "$@"'
    read_only = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, home.data]
    if subprocess.run([*read_only, "true"]).returncode:
        pytest.skip("no user namespaces")
    for command in ("start", "status"):
        said = subprocess.run([*read_only, *COMMAND, command], capture_output=True, text=True)
        assert f"Read-only file system: {home.data}" in said.stdout + said.stderr
    recall("start")
    assert found("lantern")


def test_when_writes_fail_it_says_so_and_resumes_once_they_work(desktop, home, store):
    desktop.open_terminal((50, 50, 600, 300), "lantern")
    recall("start")
    found("lantern")
    daemon = psutil.Process(recall_json("status")["pid"])
    with Store.open(home) as reader, reader.snapshot():
        # The limit must leave room for a grab's buffer, so the log is held beyond it.
        reader.frames.count()
        store.db.execute("INSERT INTO facts VALUES (hex(zeroblob(?)))", (GRAB_BYTES,))
        daemon.rlimit(resource.RLIMIT_FSIZE, (GRAB_BYTES, resource.RLIM_INFINITY))
        desktop.type("echo marmalade\n")
        status = wait_for_status(lambda status: status["state"] == "waiting")
        assert "cannot be used" in status["problems"][0]
        daemon.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert all(Recall().frame(hit.id) for hit in found("marmalade") + found("lantern"))
    wait_for_status(lambda status: (status["state"], status["problems"]) == ("recording", []))


def test_monitors_come_and_go(desktop):
    desktop.open_terminal((0, 50, 400, 300), "lantern")
    recall("start")
    found("lantern")
    desktop.divide_into_monitors(2)
    desktop.type("echo marmalade\n")
    assert Recall().frame(found("marmalade")[0].id).width == 640
    for name in ("part-0", "part-1"):
        subprocess.run(["xrandr", "--delmonitor", name], check=True)
    desktop.type("echo telescope\n")
    assert (Recall().frame(found("telescope")[0].id).width, recall_json("status")["problems"]) == (1280, [])


def test_starts_at_once_after_a_crash_give_one_recorder(home):
    recall("start")
    address = json.loads(address_file(home).read_text())
    psutil.Process(recall_json("status")["pid"]).kill()
    wait_for_status(lambda status: status["state"] == "stopped")
    with socket.create_server(("127.0.0.1", address["port"])), ThreadPoolExecutor() as threads:
        said = set(threads.map(lambda _: re.search(r"pid (\d+)", recall("start").stdout)[1], range(3)))
    assert said == {str(recall_json("status")["pid"])}


def test_it_runs_with_its_standard_streams_closed(desktop):
    desktop.open_terminal((50, 50, 600, 300), "lantern")
    with subprocess.Popen(
        ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *COMMAND, "start", "--foreground"]
    ) as daemon:
        try:
            wait_for_status(lambda status: status["state"] == "recording")
            assert found("lantern")
        finally:
            daemon.terminate()
            with suppress(subprocess.TimeoutExpired):
                daemon.wait(20)
            daemon.kill()
    assert daemon.returncode == 0


def test_search_import_forget_and_backup_at_once_while_recording(desktop, home, tmp_path):
    (folder := tmp_path / "shots").mkdir()
    for number in range(8):
        text_picture(f"harbour {number}").save(folder / f"2026-03-02_09-00-0{number}.png")
    desktop.open_terminal((50, 50, 600, 300), "lantern")
    desktop.type("while sleep 0.2; do echo $RANDOM; done\n")
    recall("start")
    commands = [("import", folder), ("backup", tmp_path / "backup")]
    commands += [("search", "harbour"), ("forget", "--last", "2s", "--yes")] * 3
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda command: recall(*command), commands))
    assert all(Recall().frame(hit.id) for hit in found("harbour") + found("lantern"))
    assert recall_json("status")["problems"] == []
    with Store.open(home) as store:
        assert store.db.execute("SELECT count(source) FROM frames").get == 8
        assert store.db.pragma("integrity_check") == "ok"


def test_what_is_past_a_limit_is_refused_within_little_memory(tmp_path):
    Image.new("1", (16_000, 16_000)).save(huge := tmp_path / "huge.png")
    with (tmp_path / "large.png").open("wb") as large:
        large.truncate(2**32)
    capped = ["prlimit", f"--data={500 * 10**6}", *COMMAND]
    for arguments, cause in [
        (["import", huge], "80,000,000 pixels"),
        (["import", large.name], "larger than 256 MB"),
        (["search", "a " * 50_000], "the limit is 1,000"),
    ]:
        assert cause in subprocess.run([*capped, *arguments], capture_output=True, text=True).stderr


@given(st.sampled_from(["pictures SET layout", "sheets SET data"]), st.integers(0, 10**6).map(random.Random))
def test_a_garbled_patch_gives_a_picture_or_a_clear_error(store, target, rng):
    if not store.frames.count():
        add_frames(store, [busy_picture(0, (160, 96))])
    table, _, column = target.split()
    whole = store.db.execute(f"SELECT {column} FROM {table} LIMIT 1").get
    garbled = bytearray(whole[: rng.choice([len(whole), rng.randrange(len(whole)) + 1])])
    garbled[rng.randrange(len(garbled))] = rng.randrange(256)
    store.db.execute(f"UPDATE {target} = ? WHERE rowid = 1", (bytes(garbled),))
    try:
        outcome = store.pictures.get(1).size
    except RecallError as error:
        outcome = str(error)
    store.db.execute(f"UPDATE {target} = ? WHERE rowid = 1", (whole,))
    assert outcome in [(160, 96), "A stored picture is damaged."]
