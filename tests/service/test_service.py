import plistlib
import subprocess
import sys

import psutil
import pytest

from recall.daemon.client import RunningDaemon
from recall.service.managers import Autostart, Launchd, Systemd
from recall.service.runner import find_runner
from recall.store import Store
from tests.support import recall, recall_json, wait_for, wait_for_status

AWKWARD = 'my "own" 100% $HOME `x` \\ café'


@pytest.fixture
def program(tmp_path):
    (folder := tmp_path / "a folder").mkdir()
    (program := folder / "the program").write_text(f'#!/bin/sh\nprintf %s "$1" > "{tmp_path}/argument"')
    program.chmod(0o700)
    return str(program)


def test_an_autostart_entry_is_valid_and_passes_any_argument(program, tmp_path):
    (entry := Autostart()).install([program, AWKWARD])
    subprocess.run(["desktop-file-validate", entry.file], check=True)
    subprocess.run(["gio", "launch", entry.file], check=True)
    wait_for(lambda: (tmp_path / "argument").exists() and (tmp_path / "argument").read_text() == AWKWARD, 10)


def test_systemd_accepts_the_unit(program, tmp_path, monkeypatch):
    (unit := Systemd()).install([program, AWKWARD])
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    checked = subprocess.run(
        ["systemd-analyze", "--user", "verify", unit.file], capture_output=True, text=True
    )
    assert (checked.returncode, checked.stderr) == (0, "")


def test_a_launchd_agent_holds_the_command_as_it_is():
    assert plistlib.loads(Launchd().describe([sys.executable, AWKWARD]))["ProgramArguments"] == [
        sys.executable,
        AWKWARD,
    ]


def test_it_starts_at_login_waits_for_the_key_outlives_a_crash_and_uninstalls(home, monkeypatch):
    recall("config", "set", "visual.model", "off")
    assert "not installed" in recall("service", "status").stdout
    assert "autostart" in recall("service", "install").stdout
    assert "is running" in recall("service", "status").stdout
    psutil.Process(first := recall_json("status")["pid"]).kill()
    wait_for_status(lambda status: status["pid"] not in (None, first))
    recall("stop")
    assert (find_runner(home), "stopped until" in recall("service", "status").stdout) == (None, True)
    assert "FAIL  Service" in recall("doctor", check=False).stdout

    with Store.open(home) as store:
        away = store.key.file.rename(home.config / "away")
    with monkeypatch.context() as at_login:
        at_login.delenv("RECALL_HOME")
        subprocess.run(["gio", "launch", Autostart().file], check=True, stdout=subprocess.DEVNULL)
    wait_for(lambda: "cannot be had" in (home.data / "daemon.log").read_text())
    away.rename(store.key.file)
    wait_for(lambda: RunningDaemon.find(home))

    assert "removed" in recall("service", "uninstall").stdout
    assert (Autostart().is_installed(), find_runner(home), recall_json("status")["state"]) == (
        False,
        None,
        "stopped",
    )
    assert home.store_file.exists()


def test_it_waits_while_the_data_folders_drive_is_away(home, tmp_path):
    recall("config", "set", "visual.model", "off")
    recall("config", "set", "storage.folder", (drive := tmp_path / "drive") / "recall")
    recall("service", "install")
    daemon = psutil.Process(recall_json("status")["pid"])
    drive.rename(tmp_path / "unplugged")
    wait_for(lambda: not daemon.is_running() or daemon.status() == psutil.STATUS_ZOMBIE)
    assert ("connect its drive" in recall("status", check=False).stderr, drive.exists()) == (True, False)
    (tmp_path / "unplugged").rename(drive)
    wait_for_status(lambda status: status["pid"] not in (None, daemon.pid))
    recall("stop")


def test_doctor_passes_on_a_desktop_and_names_a_missing_one(desktop, monkeypatch):
    desktop.open_terminal((50, 50, 600, 300))
    passed = [line[6:].partition(":")[0] for line in recall("doctor").stdout.splitlines() if line[:2] == "ok"]
    assert passed == ["Window list", "Display and permission", "Frames", "OCR", "Disk"]
    monkeypatch.delenv("DISPLAY")
    failed = recall("doctor", check=False)
    assert ("FAIL  Display: There is no display" in failed.stdout, failed.returncode) == (True, 1)
