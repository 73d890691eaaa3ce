from types import SimpleNamespace

import psutil
import pytest

from recall import RecallError
from recall.settings import Settings, change_setting, load_settings


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


def test_a_change_keeps_comments_and_links(path, tmp_path):
    path.symlink_to(real := tmp_path / "dotfile.toml")
    real.write_text("# mine\n[capture]\ninterval = 9  # slow\n")
    change_setting(path, "capture.interval", "0.5")
    assert real.read_text() == "# mine\n[capture]\ninterval = 0.5  # slow\n"


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("capture.interval", "5", 5.0),
        ("capture.interval", '"3"', 3.0),
        ("capture.interval", "1m", 60.0),
        ("visual.model", "off", "off"),
        ("visual.model", '"Org/Name-2B"', "Org/Name-2B"),
        ("visual.model", "01-ai/Name", "01-ai/Name"),
        ("visual.memory_limit", "3.5GB", "3.5GB"),
        ("visual.frame_adapter", "", ""),
        ("visual.device", "cuda:1", "cuda:1"),
    ],
)
def test_values_as_typed_in_a_shell(path, key, typed, value):
    change_setting(path, key, typed)
    assert load_settings(path).by_key() == Settings().by_key() | {key: value}


def test_a_relative_folder_is_remembered_in_full(path, tmp_path, monkeypatch):
    (tmp_path / "models/tiny").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert change_setting(path, "visual.model", "models/tiny").visual.model == str(tmp_path / "models/tiny")


@pytest.mark.parametrize(
    ("key", "typed"),
    [("capture.interval", bad) for bad in ("0", "nan", "true", "soon")]
    + [
        ("visual.device", "gpu"),
        ("visual.memory_limit", "4"),
        ("visual.model", ""),
        ("visual.model", "of"),
        ("visual", "off"),
    ],
)
def test_a_bad_change_names_its_key_and_leaves_the_file(path, key, typed):
    path.write_text("# mine\n")
    with pytest.raises(RecallError, match=key):
        change_setting(path, key, typed)
    assert path.read_text() == "# mine\n"


def test_a_file_as_notepad_saves_it(path):
    path.write_bytes(b"\xef\xbb\xbf[capture]\r\ninterval = 3\r\n")
    assert load_settings(path).capture.interval == 3


def test_a_bad_value_can_be_mended_with_set(path):
    path.write_text("capture.interval = 'x'\n")
    assert change_setting(path, "capture.interval", "4").capture.interval == 4


@pytest.mark.parametrize(
    ("typed", "machine", "limit"), [("auto", 32e9, 6e9), ("auto", 8e9, 4e9), ("3.5 gb", 8e9, 3.5e9)]
)
def test_the_memory_limit(path, monkeypatch, typed, machine, limit):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=int(machine)))
    assert change_setting(path, "visual.memory_limit", typed).visual.memory_limit_bytes == limit
