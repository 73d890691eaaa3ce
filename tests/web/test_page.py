"""The real daemon and page, in Chromium."""

import base64
import io
import re

import pytest
from playwright.sync_api import expect

from recall import Recall
from recall.scene import Box, Caption, Line, Window
from recall.search.viewing import find_address
from recall.settings import load_settings
from tests.support import add_frames, add_read_frames, at, busy_picture, recall, text_picture, wait_for_status

HOSTILE = '<img src=x onerror="document.title=1">😀 quince <b>'
DAY = 86_400

expect.set_options(timeout=30_000)


def window(app, title):
    return [Window(Caption(app, title), Box(0, 0, 640, 352))]


@pytest.fixture
def open_page(browser):
    complaints = []

    def open_page():
        recall("start")
        page = browser.new_page(locale="en-GB", timezone_id="UTC")
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda message: "Policy" in message.text and complaints.append(message.text))
        page.on("request", lambda one: "//127.0.0.1:" in one.url or complaints.append(one.url))
        page.goto(recall("open", "--print").stdout.strip())
        return page

    recall("config", "set", "visual.model", "off")
    yield open_page
    assert complaints == []


@pytest.fixture
def history(store):
    shop = [text_picture("shop.example.org/jam", "order more marmalade"), text_picture("lantern")]
    add_frames(store, shop, windows=window("firefox", "Shop"))
    add_frames(store, [text_picture("harbour")], start=600, windows=window("Mail", "Inbox"))
    add_frames(store, [text_picture("telescope")], monitor="second", windows=window("Notes", "List"))
    add_frames(store, [text_picture("marmalade recipe")], start=DAY, windows=window("Mail", "Recipes"))
    store.breaks.put(at(100), at(500), "paused")


def test_search_open_step_and_go_back_by_keyboard(history, open_page):
    page = open_page()
    expect(page.locator(".hit img")).to_have_count(4)  # the frames were unread, and are read to be shown
    page.keyboard.type("marmal", delay=30)
    expect(page.locator("#hits h2")).to_have_text([re.compile("3 March 2026"), re.compile("2 March 2026")])
    expect(page.locator(".hit mark")).to_have_text(["marmalade"] * 2)
    assert "marmal" not in page.url + page.title()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)

    expect(page.locator("#text mark")).to_have_text("marmalade")
    screen, mark = (page.locator(one).bounding_box() for one in ("#screen", "#text mark"))
    assert (mark["x"] - screen["x"], mark["y"] - screen["y"]) == pytest.approx((150, 70), abs=12)
    expect(page.locator("#address")).to_have_attribute("href", "https://shop.example.org/jam")
    page.locator("#text span").last.click(click_count=3)
    assert page.evaluate("getSelection().toString()").strip() == "order more marmalade"
    expect(page.locator("#legend li")).to_have_text(["firefox 4 s", "Mail 2 s", "Paused or locked"])

    page.keyboard.press("ArrowRight")
    expect(page.locator("#text")).to_have_text("lantern")
    page.get_by_label("Monitor").select_option("second")
    expect(page.locator("#text")).to_have_text("telescope")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("marmal")
    expect(page.locator(".hit").last).to_be_focused()
    page.get_by_label("App", exact=True).select_option("Mail")
    expect(page.locator(".hit strong")).to_have_text(["Recipes"])
    page.get_by_label("Time", exact=True).select_option("Today")
    expect(page.locator("#hits")).to_contain_text("Try any time")

    page.get_by_role("link", name="Timeline").click()
    expect(page.locator("#text")).to_have_text("marmalade recipe")
    page.locator("#day").click()
    expect(page.get_by_label(re.compile(r"\b4 March"))).to_be_disabled()
    page.get_by_label(re.compile(r"\b2 March")).click()
    expect(page.locator("#clock")).to_have_text("09:00:00")
    page.get_by_label("Monitor").select_option("screen")
    strip = page.get_by_role("slider").bounding_box()
    page.mouse.move(strip["x"] + 1, strip["y"] + 9)
    page.mouse.down()
    page.mouse.move(strip["x"] + strip["width"], strip["y"] + 9, steps=40)
    expect(page.locator("#text")).to_have_text("harbour")


def test_pause_forget_and_exclude(history, open_page, home):
    page = open_page()
    page.locator("#state").click()
    page.get_by_text("Pause for an hour").click()
    expect(page.locator("#state")).to_contain_text("Paused until")
    page.locator("#state").click()
    page.get_by_text("Resume recording").click()
    wait_for_status(lambda status: status["state"] == "waiting")

    page.get_by_role("link", name="Settings").click()
    expect(page.locator("#figures")).to_contain_text("5 frames in")
    page.get_by_label("From").fill("2026-03-02T09:05")
    page.get_by_label("To", exact=True).fill("2026-03-02T23:00")
    for answer, frames in (("Keep", 5), ("Delete for good", 4)):
        page.get_by_text("Forget this range").click()
        expect(page.get_by_role("dialog")).to_contain_text("This deletes 1 frame")
        page.get_by_role("button", name=answer).click()
        wait_for_status(lambda status, frames=frames: status["frames"] == frames)
    expect(page.locator("#forgotten")).to_have_text("Forgot 1 frame.")

    page.get_by_label("Apps whose name holds").fill("Notes")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator("#figures")).to_contain_text("3 frames in")
    assert load_settings(home.settings_file).privacy.exclude_apps == ["Notes"]
    page.get_by_label("Remove the rule Notes").click()
    expect(page.locator(".card .chip")).to_have_count(0)


def test_screen_text_stays_text_and_empty_or_broken_states_explain_themselves(store, open_page):
    page = open_page()
    expect(page.locator("#hits")).to_contain_text("Nothing has been recorded yet")
    expect(page.get_by_role("alert")).to_contain_text("no display")
    add_read_frames(store, [[HOSTILE]], caption=Caption(HOSTILE, HOSTILE))
    page.keyboard.type("quince")
    expect(page.locator(".hit strong")).to_have_text(HOSTILE)
    expect(page.locator(".hit mark")).to_have_text("quince")
    page.locator(".hit").click()
    expect(page.locator("#text")).to_have_text(HOSTILE)
    assert (page.locator("b, img[src=x]").count(), page.title()) == (0, "Recall screen history")
    controls = "button, input, select, a, [role=slider]"
    nameless = "all => all.filter(one => !(one.ariaLabel || one.textContent || one.labels?.length))"
    assert page.locator(controls).filter(visible=True).evaluate_all(nameless) == []

    page.goto(page.url.rpartition("/")[0] + "/99")
    expect(page.locator("#stage")).to_contain_text("There is no frame 99")
    recall("stop")
    expect(page.get_by_role("alert")).to_contain_text("Recall is not running")


def test_a_dropped_picture_finds_its_screen(store, open_page, tiny_model):
    for seed in range(3):
        add_frames(store, [busy_picture(seed)], start=100 * seed, windows=window("App", f"Screen {seed}"))
    recall("config", "set", "visual.model", tiny_model)
    page = open_page()
    Recall().index()
    busy_picture(1).save(png := io.BytesIO(), "PNG")
    drop = """data => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(data), char => char.charCodeAt(0))], "a.png"));
        dispatchEvent(new DragEvent("drop", {dataTransfer}));
    }"""
    page.evaluate(drop, base64.b64encode(png.getvalue()).decode())
    expect(page.locator(".hit").first).to_contain_text(re.compile("Screen 1.*by looks"))
    page.evaluate(drop, base64.b64encode(b"no picture").decode())
    expect(page.locator("#hits")).to_contain_text("That file is not a whole")
    page.get_by_label("Stop searching by picture").click()
    page.get_by_role("searchbox").fill("screen")
    expect(page.locator("#summary")).to_contain_text("searching by looks")
    expect(page.locator("#summary")).to_have_text("3 moments")
    assert page.locator("#notices").text_content() == ""


@pytest.mark.parametrize(
    ("app", "text", "top", "address"),
    [
        (
            "Chromium",
            "docs.python.org/3/library/re.html#flags",
            50,
            "https://docs.python.org/3/library/re.html#flags",
        ),
        ("firefox", "O http://router.lan:8080/admin", 50, "http://router.lan:8080/admin"),
        ("Chromium", "javascript:alert(1)", 50, None),
        ("Chromium", "/usr/share/doc/index.html", 50, None),
        ("Chromium", "example.org", 400, None),
        ("XTerm", "example.org", 50, None),
    ],
)
def test_an_address_comes_only_from_a_browsers_toolbar(app, text, top, address):
    shown = Window(Caption(app, "Title"), Box(0, 0, 900, 900))
    assert find_address([Line(text, Box(100, top, 400, 20), shown.caption)], [shown], 1080) == address
