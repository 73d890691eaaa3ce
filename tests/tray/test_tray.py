"""A day's use by mouse, with a real tray under Xvfb."""

import subprocess
import sys

import numpy as np
import psutil
import pytest
from PIL import ImageColor
from playwright.sync_api import expect

from recall.ocr.models import load_model
from recall.ocr.reader import Reader
from recall.processes import _name, find_process
from recall.service.runner import find_runner
from recall.tray.icons import COLOURS
from tests.support import recall, recall_json, running, wait_for, wait_for_status


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Gives the address that a browser is next started with."""
    (program := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/address')
    program.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(program))
    (file := tmp_path / "address").touch()
    recall("config", "set", "visual.model", "off")
    return lambda: wait_for(lambda: file.read_text().strip(), 30)


def start_tray_host(desktop):
    desktop.run(
        "trayer",
        "--edge",
        "top",
        "--align",
        "right",
        "--widthtype",
        "pixel",
        "--width",
        "200",
        "--height",
        "32",
    )


def icon(desktop, look):
    def place():
        strip = np.asarray(desktop.settled_screenshot())[:32]
        rows, columns = np.nonzero((strip == ImageColor.getrgb(COLOURS[look])).all(axis=2))
        return len(rows) > 100 and (int(columns.mean()), int(rows.mean()))

    return wait_for(place, 30)


def test_with_no_menu_a_click_opens_the_page_even_if_the_tray_comes_late(desktop, opened):
    with running(sys.executable, "-m", "recall", "tray"):
        recall("start")
        start_tray_host(desktop)
        desktop.click(*icon(desktop, "recording"))
        assert opened().endswith("#/search")
        assert "running already" in recall("tray", check=False).stderr
        recall("stop")
        icon(desktop, "trouble")


@pytest.mark.parametrize("victim", ["tray", "painter"])
def test_neither_half_of_the_icon_outlives_the_other(desktop, session_bus, victim):
    start_tray_host(desktop)
    with running(sys.executable, "-m", "recall", "tray", stderr=subprocess.PIPE) as tray:
        icon(desktop, "trouble")
        [painter] = psutil.Process(tray.pid).children()
        name = _name(painter)
        (tray if victim == "tray" else painter).kill()
        assert tray.wait(30) != 0
        wait_for(lambda: not find_process(name), 30)
        assert ("The tray icon was lost" in tray.stderr.read()) == (victim == "painter")


def test_install_find_pause_forget_quit_and_uninstall(desktop, session_bus, opened, browser, home):
    start_tray_host(desktop)
    recall("service", "install")
    assert "the icon has a menu" in recall("doctor").stdout
    reader = Reader(load_model("default"))

    def choose(look, *labels):
        desktop.click(*icon(desktop, look), button=3)
        for label in labels:

            def shown(label=label):
                return next(
                    (one.box for one in reader.read(desktop.settled_screenshot()) if label in one.text), None
                )

            box = wait_for(shown, 20)
            desktop.click(box.left + 9, box.top + box.height // 2)

    desktop.open_terminal((50, 100, 600, 300), "Pantry")
    desktop.type("echo marmalade\n")
    wait_for(lambda: recall_json("search", "marmalade"))
    choose("recording", "Search")
    (page := browser.new_page()).goto(opened())
    page.get_by_role("searchbox").fill("marmalade")
    page.locator(".hit", has_text="marmalade").first.click()
    expect(page.locator("#text mark").first).to_have_text("marmalade", timeout=30_000)

    choose("recording", "Pause", "an hour")
    wait_for_status(lambda status: status["state"] == "paused")
    choose("paused", "Forget", "5 minutes")
    wait_for_status(lambda status: status["frames"] == 0)
    choose("paused", "Resume")
    wait_for_status(lambda status: status["state"] == "recording")
    choose("recording", "Quit")
    wait_for(lambda: not find_runner(home))
    assert recall_json("status")["state"] == "stopped"
    assert "removed" in recall("service", "uninstall").stdout
