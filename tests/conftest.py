import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from make_model import make_model
from playwright.sync_api import sync_playwright

from recall.home import Home
from recall.service.runner import stop_service
from recall.settings import change_setting
from recall.store import Store
from tests.hub import Hub
from tests.support import running

# It activates no services, so one is there only when a test has started it.
BUS = """<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""

# pytest's workers inherit this. Without it, two that use torch at once spin on each other's cores.
os.environ["OMP_WAIT_POLICY"] = "passive"

if sys.platform != "linux":  # these start X11, Wayland or D-Bus, or read /proc
    collect_ignore = ["service", "tray", "web", "store/test_keys.py"]
    collect_ignore_glob = [
        "*/test_end_to_end.py",
        "*/test_faults.py",
        *(f"capture/test_{one}.py" for one in ("camera", "session", "wayland", "x11")),
    ]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    phases=[Phase.explicit, Phase.generate],  # examples share a store, which misleads shrinking
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps every test, and what it starts, from the user's files, screen, keyring and network."""
    monkeypatch.setenv("RECALL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub-client"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user-config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in (
        "DISPLAY",
        "WAYLAND_DISPLAY",
        "DBUS_SESSION_BUS_ADDRESS",
        "SWAYSOCK",
        "XDG_CURRENT_DESKTOP",
        "XDG_RUNTIME_DIR",
        "HF_HUB_CACHE",
        "HF_TOKEN",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    home = Home.find()
    change_setting(home.settings_file, "meaning.model", "off")
    yield home
    stop_service(home)


@pytest.fixture
def store(home):
    with Store.open(home) as store:
        yield store


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("tiny"), "tiny")


def from_the_hub(file):
    """Its folder. In a new process, since in this one `home` may have cut off the network."""
    fetch = f"from recall.embed.source import *; print({file}.parent)"
    return Path(subprocess.check_output([sys.executable, "-c", fetch], text=True).strip())


@pytest.fixture(scope="session")
def encoder_folder():
    return from_the_hub("fetch_encoder(DEFAULT_ENCODER).tokenizer")


@pytest.fixture(scope="session")
def script_encoder_folder():
    return from_the_hub("fetch_script_encoder(fetch_encoder(DEFAULT_ENCODER), SCRIPT_ENCODER).other_scripts")


@pytest.fixture
def desktop(home, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("The test desktop is Xvfb.")
    from desktop import Desktop

    with Desktop(1280, 720) as desktop:
        monkeypatch.setenv("DISPLAY", desktop.display)
        yield desktop


@pytest.fixture
def session_bus(home, tmp_path, monkeypatch):
    (config := tmp_path / "bus.xml").write_text(BUS)
    with running("dbus-daemon", f"--config-file={config}", "--print-address") as bus:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address := bus.stdout.readline().strip())
        yield address


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def hub(home, tiny_model, monkeypatch):
    with Hub(tiny_model) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield hub
