import json
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from recall.cli import main
from recall.scene import Caption
from tests.support import DOT, add_frames, add_read_frames


@pytest.fixture
def run(home):
    def run(*arguments):
        return CliRunner().invoke(main, arguments, catch_exceptions=False, color=True)

    run("config", "set", "visual.model", "off")
    return run


def test_a_hit_in_json(run, store):
    add_read_frames(store, [["the invoice"]], caption=Caption("Mail", "Inbox"))
    assert json.loads(run("search", "invoice", "--json").stdout) == [
        {
            "id": 1,
            "start": "2026-03-02T09:00:00+00:00",
            "end": "2026-03-02T09:00:02+00:00",
            "app": "Mail",
            "title": "Inbox",
            "monitor": "screen",
            "snippet": "the invoice",
            "source": None,
            "offset": None,
            "routes": ["words"],
            "highlights": [[4, 11]],
            "boxes": [[0, 0, 100, 20]],
            "also": [],
        }
    ]


def test_the_terminal_shows_the_reading_the_match_and_other_sightings(run, store):
    for start in (0, 3600, 7200):
        add_read_frames(
            store, [["the invoice", "paid" * (start == 7200)]], start, caption=Caption("Mail", "Inbox")
        )
    found = run("search", "invoice", "-paid", "app:mail")
    assert found.stderr == "Searched for invoice, without paid, in the app mail.\n"
    assert click.style("invoice", fg="yellow", bold=True) in found.stdout
    assert click.unstyle(found.stdout).replace(" 2026", "").splitlines() == [
        "2  Mon 02 Mar  10:00  Mail  Inbox  (words)",
        "   the invoice",
        "   also Mon 02 Mar  09:00 (1)",
    ]
    assert "\x1b" not in CliRunner().invoke(main, ["search", "invoice"]).stdout
    assert run("search", "invoice", "--force").exit_code == 0
    assert "--since" in run("search", "invoice", "--sinse", "2h").stderr
    assert "Usage" in run("search", "-h").stdout


def test_looking_at_an_empty_home_succeeds_and_makes_no_store(run, home):
    found = run("search", "anything", "--json")
    assert (found.exit_code, found.stdout) == (0, "[]\n")
    status = json.loads(run("status", "--json").stdout)
    expected = {"state": "stopped", "pid": None, "frames": 0, "bytes": 0, "problems": []}
    assert status.items() >= (expected | {"pending": {"text": 0, "visual": 0}}).items()
    assert run("show", "1").exit_code == 1
    assert not home.store_file.exists()


def test_screen_text_cannot_drive_the_terminal(run, store):
    hostile = "invoice \x1b]0;owned\x07 \x9b2J \u202e [red]"
    add_read_frames(store, [[hostile]], caption=Caption(hostile, hostile))
    for arguments in (["search", "invoice"], ["search", "invoice", "--json"], ["show", "1"]):
        output = run(*arguments).stdout
        assert "[red]" in output
        assert not any(sequence in output for sequence in ("\x1b]", "\x07", "\x9b", "\u202e"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["search"], "nothing to search for"),
        (["search", "a", "--since", "whenever"], "'whenever' is not a time"),
        (["search", "a", "--limit", "0"], "at least 1"),
        (["search", "a", "--limit", "many"], "'many'"),
        (["search", "--like", "missing.png"], "missing.png"),
        (["search", "--like", __file__], "not a whole PNG"),
        (["show", "99999999999999999999999"], "no frame"),
        (["show", "1", "--out", "/no/such/folder.png"], "/no/such/folder.png"),
        (["show", "1", "--out", "picture.jpg"], ".png"),
        (["import", "missing"], "missing"),
        (["import", __file__], "not a whole PNG"),
        (["pause", "5"], "not a duration"),
        (["config", "get", "capture.intervall"], "did you mean capture.interval"),
        (["config", "set", "capture.interval", "-1"], "cannot be -1"),
    ],
)
def test_an_error_is_one_sentence_on_stderr(run, store, arguments, cause):
    add_frames(store, [DOT])
    result = run(*arguments)
    assert (result.exit_code > 0, result.stdout) == (True, "")
    [sentence] = [line for line in result.stderr.splitlines() if line and not line.startswith("Adding")]
    assert cause in sentence


def test_status_names_broken_settings_and_a_damaged_store(run, home):
    run("index")
    home.settings_file.write_text("[capture]\nintervl = 2\n")
    home.store_file.write_bytes(b"not a store" * 1000)
    settings, store = json.loads(run("status", "--json").stdout)["problems"]
    assert "capture.intervl" in settings
    assert "damaged" in store


def test_config_edit_checks_the_result(run, monkeypatch):
    monkeypatch.setenv("VISUAL", "sed -i s/model/modle/")
    assert "did you mean meaning.model" in run("config", "edit").stderr


def test_help_and_the_search_client_load_no_heavy_library():
    heavy = "{'numpy', 'pydantic', 'apsw', 'torch'}"
    code = f"import sys, recall.cli, recall.finder; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", main.commands)
def test_every_command_and_option_is_documented(name):
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    assert f"recall {name}" in manual
    assert all(
        flag in manual for option in main.commands[name].params for flag in option.opts if "--" in flag
    )


def test_no_color_is_honoured(run, store, monkeypatch):
    add_read_frames(store, [["the invoice"]])
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr("click._compat.isatty", lambda _: True)
    assert "\x1b" not in CliRunner().invoke(main, ["search", "invoice"]).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="It needs bash 4.4.")
def test_bash_completes_commands_and_settings(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    script = """eval "$(recall completion bash)"
        COMP_WORDS=(recall for) COMP_CWORD=1; _recall_completion recall
        COMP_WORDS=(recall config set storage.m) COMP_CWORD=3; _recall_completion recall
        echo ${COMPREPLY[@]}"""
    assert subprocess.check_output(["bash", "-c", script], text=True) == "forget storage.max_size\n"


def test_the_data_folder_can_be_set_and_is_never_guessed(run, home, store, tmp_path):
    assert "other files" in run("config", "set", "storage.folder", str(tmp_path)).stderr
    assert "history is still in" in run("config", "set", "storage.folder", str(tmp_path / "my data")).stderr
    run("index")
    assert (tmp_path / "my data/recall.db").exists()
    home.settings_file.write_text(home.settings_file.read_text() + "oops")
    assert "storage.folder cannot be read" in run("pause").stderr


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        ('[privcy]\nexclude_apps = ["a"]', "did you mean privacy.exclude_apps"),
        ('text.script = "Cyrilic"', "did you mean cyrillic"),
        ('privacy.exclusions = "no"', "privacy.exclusions"),
    ],
)
def test_a_mistake_names_the_nearest_right_thing_and_nothing_starts(run, home, written, advice):
    home.settings_file.write_text(written)
    assert advice in run("start").stderr
