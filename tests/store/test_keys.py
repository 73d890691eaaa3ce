"""With a real Secret Service: gnome-keyring, on a bus of the test's own."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from recall.errors import StoreError
from recall.home import Home
from recall.store import Store
from tests.support import recall, recall_json, text_picture, wait_for

# It activates no services, so a keyring is there only when a test has started one.
BUS = """<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
LOOK_TWICE = """
from recall.home import Home
from recall.store.keys import move_key_to_keyring, obtain_key
obtain_key(Home.find())
print(move_key_to_keyring(Home.find()), flush=True)
input()
print(move_key_to_keyring(Home.find()))
"""


@contextmanager
def running(*command, **options):
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def keyring_service(tmp_path, monkeypatch):
    (config := tmp_path / "bus.xml").write_text(BUS)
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

    with running("dbus-daemon", f"--config-file={config}", "--print-address") as bus:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.stdout.readline().strip())
        yield service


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
        assert "key" not in " ".join(status["notes"])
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
