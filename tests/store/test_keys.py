"""With a real Secret Service: gnome-keyring, on a bus of the test's own."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall import Recall
from recall.errors import RecallError, StoreError
from recall.home import Home
from recall.store import Store
from recall.store.recovery import from_recovery_key, to_recovery_key
from tests.support import add_read_frames, recall, recall_json, running, text_picture, wait_for

LOOK_TWICE = """
from recall.home import Home
from recall.store.keys import move_key_to_keyring, obtain_key
obtain_key(Home.find())
print(move_key_to_keyring(Home.find()), flush=True)
input()
print(move_key_to_keyring(Home.find()))
"""


@pytest.fixture
def keyring_service(session_bus, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    private = dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"], str(tmp_path))

    def is_up():
        ask = ["dbus-send", "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets"]
        ask += ["org.freedesktop.Secret.Service.ReadAlias", "string:default"]
        return "login" in subprocess.run(ask, capture_output=True, text=True).stdout

    @contextmanager
    def service(unlock=True):
        command = ["gnome-keyring-daemon", "--foreground", "--components=secrets", *["--unlock"] * unlock]
        with running(*command, env=os.environ | private, stderr=subprocess.DEVNULL) as daemon:
            daemon.stdin.write("password")
            daemon.stdin.close()
            wait_for(is_up, 30)
            yield

    return service


@pytest.fixture
def picture(home, tmp_path):
    text_picture("marmalade").save(path := tmp_path / "picture.png")
    return path


def test_the_key_starts_in_a_file_and_moves_to_a_keyring(keyring_service, home, picture):
    recall("import", picture)
    [key_file] = home.config.glob("*.key")
    assert str(key_file) in recall("status").stdout
    with keyring_service():
        status = recall_json("status")
        assert (status["frames"], key_file.exists()) == (1, False)
        assert "in the file" not in " ".join(status["notes"])
        assert recall_json("search", "marmalade")


def test_a_running_process_notices_a_keyring_that_arrives_late(keyring_service):
    with ExitStack() as stack:
        process = stack.enter_context(running(sys.executable, "-c", LOOK_TWICE))
        assert process.stdout.readline() == "False\n"
        stack.enter_context(keyring_service())
        assert process.communicate("\n")[0] == "True\n"


def test_an_absent_or_locked_keyring_never_leads_to_a_new_key(
    keyring_service, home, picture, tmp_path, monkeypatch
):
    with keyring_service():
        recall("import", picture)
        with monkeypatch.context() as other_store:
            other_store.setenv("RECALL_HOME", str(tmp_path / "other"))
            recall("import", picture)
    before = home.store_file.read_bytes()

    assert "no keyring service" in recall("start", check=False).stderr
    with keyring_service(unlock=False):
        assert "the keyring" in recall("import", picture, check=False).stderr
        status = recall_json("status")
        assert status["frames"] is None
        assert "cannot be had" in status["problems"][0]
    assert (home.store_file.read_bytes(), list(tmp_path.rglob("*.key"))) == (before, [])
    with keyring_service():
        assert recall_json("search", "marmalade")


@pytest.mark.parametrize(
    ("lost", "message"), [("config/*.key", "cannot be had"), ("data/store.id", "is missing")]
)
def test_a_lost_file_is_named_and_nothing_is_replaced(home, lost, message):
    with Store.open(home):
        pass
    before = home.store_file.read_bytes()
    next(home.data.parent.glob(lost)).unlink()
    with pytest.raises(StoreError, match=message):
        Store.open(home)
    assert (home.store_file.read_bytes(), list(home.data.parent.glob(lost))) == (before, [])


def test_a_moved_home_keeps_its_key(home, tmp_path):
    with Store.open(home) as store:
        secret = store.key.secret
    with Store.open(Home.find(shutil.move(home.data.parent, tmp_path / "moved"))) as store:
        assert store.key.secret == secret


def test_a_recovery_key_restores_a_store_whose_keyring_is_lost(keyring_service, home, picture):
    with keyring_service():
        recall("import", picture)
        assert "`recall key`" in recall("status").stdout
        recovery_key = recall("key").stdout
        assert "`recall key`" not in recall("status").stdout
    assert "recall key --restore" in recall("search", "marmalade", check=False).stderr
    wrong = to_recovery_key("ab" * 32)
    assert "does not open" in recall("key", "--restore", typed=wrong, check=False).stderr
    recall("key", "--restore", typed=recovery_key)
    assert recall_json("search", "marmalade")


@given(st.binary(min_size=32, max_size=32), st.integers(7, 69))
def test_a_recovery_key_survives_being_typed_and_a_mistake_is_noticed(key, at):
    shown = to_recovery_key(key.hex())
    typed = "\ufeff " + shown.lower().replace("-", " ").replace("0", "O").replace("1", "l") + "\r\n"
    assert from_recovery_key(typed) == from_recovery_key(shown[7:]) == key.hex()
    with pytest.raises(RecallError, match="recovery key has"):
        from_recovery_key(shown[:at] + ("8" if shown[at] == "7" else "7") + shown[at + 1 :])


def test_a_backup_is_of_one_moment_and_restores_elsewhere(store, home, tmp_path, monkeypatch):
    monkeypatch.setattr("recall.store.store._PAGES_COPIED_AT_ONCE", 5)
    add_read_frames(store, [["marmalade"]])
    file, history = tmp_path / "my backup", Recall()
    recovery_key = history.recovery_key()
    history.backup(file)
    history.backup(
        file, on_progress=lambda *_: add_read_frames(store, [["later"]], 10 * store.frames.count())
    )
    assert store.frames.count() > 3
    assert (b"marmalade" in file.read_bytes(), file.stat().st_mode & 0o777) == (False, 0o600)
    for other in (home.store_file, home.settings_file):
        assert "not a backup" in recall("backup", other, check=False).stderr
    assert "history in" in recall("backup", "--restore", file, typed=recovery_key, check=False).stderr

    monkeypatch.setenv("RECALL_HOME", str(tmp_path / "elsewhere"))
    wrong = to_recovery_key("ab" * 32)
    assert "does not open" in recall("backup", "--restore", file, typed=wrong, check=False).stderr
    recall("backup", "--restore", file, typed=recovery_key)
    assert (recall_json("status")["frames"], recall("show", 1).stdout) == (1, "marmalade\n")
