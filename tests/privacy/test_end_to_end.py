"""The real command, daemon, desktop and OCR. Each test plants a marker, and a control that must be found."""

import re
import subprocess
import sys
import time

import psutil
import pytest

from recall import Recall
from recall.daemon.client import RunningDaemon
from recall.store import Store
from tests.services import service
from tests.support import COMMAND, recall, recall_json, running, text_picture, wait_for, wait_for_status
from tests.traces import EVERYWHERE, Traces

LEFT, RIGHT, WHOLE = (0, 0, 630, 400), (640, 0, 630, 400), (0, 0, 1000, 660)


@pytest.fixture(autouse=True)
def quick(home):
    home.settings_file.write_text('capture.interval = 0.5\nvisual.model = "off"\nmeaning.model = "off"\n')


def await_word(word):
    wait_for(lambda: Recall(notify=lambda _: None).search(f'"{word}"'))


def traces_once_seen(control, home):
    await_word(control)
    recall("stop")
    recall("index")
    traces = Traces(home)
    assert traces.of(control) == EVERYWHERE
    return traces


def test_excluded_windows_and_a_locked_screen_leave_no_trace(desktop, session_bus, home):
    recall("config", "set", "privacy.exclude_titles", '["diary"]')
    recall("start")
    desktop.open_terminal(LEFT, "Diary of quinces")
    desktop.type("echo marmalade\n")
    desktop.open_terminal((0, 440, 630, 200), "Passwords", "-class", "KeePassXC")
    desktop.type("echo telescope\n")
    desktop.open_terminal(RIGHT)
    with service("org.gnome.ScreenSaver", GetActive=lambda *_: ("b", True)):
        status = wait_for_status(lambda status: status["state"] == "waiting")
        assert ("locked" in status["notes"][0], status["problems"]) == (True, [])
        desktop.type("echo harbour\n")
        time.sleep(1.5)
        desktop.type("clear\n")
        desktop.settled_screenshot()
    desktop.type("echo lantern\n")
    traces = traces_once_seen("lantern", home)
    assert [traces.of(word) for word in ("marmalade", "quinces", "telescope", "keepass", "harbour")] == [
        set()
    ] * 5


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_a_private_window_beside_an_ordinary_one_leaves_no_trace(desktop, home, tmp_path, browser):
    ordinary, private = (tmp_path / f"{word}.html" for word in ("lantern", "marmalade"))
    for page in (ordinary, private):
        page.write_text(f"<title>{page.stem}</title><body bgcolor=#ffff00><h1>{page.stem}s</h1>")
    recall("start")
    if browser == "chromium":
        desktop.open_browser(LEFT, ordinary)
        desktop.open_browser(RIGHT, "about:blank", "--incognito")
    else:
        desktop.open_firefox(LEFT, ordinary)
        desktop.open_with_key(RIGHT, "ctrl+shift+p")

    def shows_the_page():
        desktop.press("ctrl+l")
        desktop.type(f"{private.as_uri()}\n")
        return desktop.settled_screenshot().getpixel((1100, 350)) == (255, 255, 0)

    wait_for(shows_the_page)
    time.sleep(2)
    assert traces_once_seen("lanterns", home).of("marmalade") == set()


def test_secrets_that_are_typed_slowly_leave_no_trace(desktop, home):
    token = "ghp_" + "R7mQ2xVt9LwZ4kHb6NcY8dFs3JpA5eGu1TrX"
    desktop.open_terminal(WHOLE)
    recall("start")
    for part in ["# card 4539 14", "88 0343", " 6467\n", f"# {token[:11]}", f"{token[11:]}\n"]:
        desktop.type(part)
        time.sleep(1)
    # Echoed, since a word that is caught half typed is in no one sheet.
    desktop.type("# commit 9fceb02d0ae598e95dc970b74767f19372d61af8\necho order 112-7765412-3098221\n")
    traces = traces_once_seen("3098221", home)
    assert [traces.of(part) for part in ("4539 14", "1488", "0343", token[4:11], token[-12:])] == [set()] * 5
    assert recall_json("search", "9fceb02d")


def test_what_we_print_in_a_recorded_terminal_does_not_come_back(desktop, home, tmp_path):
    text_picture("order more marmalade", "for the harbour").save(tmp_path / "list.png")
    recall("import", tmp_path / "list.png")
    desktop.open_terminal(WHOLE)
    variables = f"RECALL_HOME={home.data.parent} PYTHON_KEYRING_BACKEND=keyring.backends.fail.Keyring"
    desktop.type(f"export {variables} PATH={sys.prefix}/bin:$PATH; clear\n")
    recall("start")

    def run(command, answer=""):
        desktop.type(f"{command}\n{answer}touch {tmp_path}/done\n")
        wait_for((tmp_path / "done").exists)
        (tmp_path / "done").unlink()
        time.sleep(1)

    for command in (
        "recall search marmalade",
        "recall show 1",
        "recall search marmalade --json",
        "recall key",
    ):
        run(command)
    run("recall forget --matching marmalade", answer="y\n")
    run("recall search marmalade")
    desktop.type("echo lantern\n")
    traces = traces_once_seen("lantern", home)
    group = Recall().recovery_key().split("-")[3]
    assert [traces.of(word) for word in ("marmalade", "harbour", group)] == [set()] * 3


def test_forgetting_while_the_daemon_records_and_reads(desktop, home):
    desktop.open_terminal(LEFT)
    recall("start")
    desktop.type("echo lantern\n")
    await_word("lantern")
    for word in ("marmalade", "marmalade quince"):
        desktop.type(f"echo {word}\n")
        time.sleep(1)
    desktop.type("clear\n")
    time.sleep(1.5)
    family = psutil.Process(recall_json("status")["pid"]).children()
    workers = [one for one in family if "spawn_main" in " ".join(one.cmdline())]
    assert "Forgot" in recall("forget", "--matching", "marmalade", "--yes").stdout
    assert psutil.wait_procs(workers, 20)[1] == [] != workers
    desktop.type("echo compass\n")
    await_word("compass")
    traces = Traces(home)
    assert (traces.of("marmalade"), traces.of("quince"), traces.of("lantern")) == (set(), set(), EVERYWHERE)


def test_a_full_run_reaches_no_other_machine_and_writes_nothing_elsewhere(
    desktop, home, tiny_model, script_encoder_folder, tmp_path, monkeypatch
):
    """With the meaning models under their hub names, and nothing set to hold a library back."""
    (scratch := tmp_path / "scratch").mkdir()
    home.settings_file.write_text(f'visual.model = "{tiny_model}"')
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_HUB_CACHE", str(script_encoder_folder.parents[2]))
    monkeypatch.setenv("TMPDIR", str(scratch))
    desktop.open_terminal(LEFT, "marmalade")
    strace = "strace -f -qq --seccomp-bpf -e connect,sendto,sendmsg,sendmmsg,execve -e signal=none -s 999"
    # With -o it would ignore signals, and a failure of this test would then wait for it for ever.
    watch = [*strace.split(), "--interruptible=waiting", "-A", "-o", log := tmp_path / "calls", *COMMAND]
    with running(*watch, "start", "--foreground") as tracer:
        wait_for_status(lambda status: status["frames"] and status["pending"] == {"text": 0, "visual": 0})
        found = subprocess.check_output([*watch, "search", "marmalade", "--json"], text=True)
        token = RunningDaemon.find(home)._address.token
        recall("stop")
        tracer.wait(30)
    assert all(route in found for route in ("words", "meaning", "looks"))
    calls = log.read_text()
    assert set(re.findall(r'inet_(?:addr|pton)\((?:AF_INET6, )?"(.*?)"', calls)) == {"127.0.0.1"}
    assert "htons(53)" not in calls
    with Store.open(home) as store:
        assert not any(
            secret in line
            for line in calls.splitlines()
            if "execve" in line
            for secret in (token, store.key.secret)
        )
    assert [path for path in scratch.rglob("*") if path.is_file()] == []
    assert {path.stat().st_mode & 0o077 for path in (home.data, home.config, *home.data.iterdir())} == {0}
