import random
import re
import string
import threading

import pytest
from click.testing import CliRunner

from recall import Recall, RecallError
from recall.cli import main
from recall.indexing.backlog import Consumer
from recall.indexing.reel import Reel
from recall.pictures.cells import to_pixels
from recall.scene import Box, Caption, Window
from recall.store import Store, eraser
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker
from tests.support import DOT, add_frames, add_read_frames, at, recall, text_picture
from tests.traces import EVERYWHERE, Traces, decrypted


def left(store):
    return [frame.id for frame in store.frames.get_many(range(999))]


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    "condition",
    [{"matching": "MARMALADE"}, {"app": "pantry"}, {"title": "marma"}, {"since": at(11), "until": at(13)}],
)
def test_nothing_is_left_of_what_is_forgotten_and_the_rest_opens(store, home, condition):
    reel, pantry = Reel(store, "screen"), [Window(Caption("Pantry", "marmalade jars"), Box(0, 100, 640, 252))]
    before, during = text_picture("lantern"), text_picture("lantern", "", "more marmalade")
    for second, picture, windows in [
        (0, before, []),
        (10, during, pantry),
        (20, text_picture("lantern", "quince"), []),
    ]:
        reel.add(at(second), to_pixels(picture), windows)
    store.vectors.put(2, Maker("weights"), [[1.0]])
    assert Traces(home).of("marmalade") == EVERYWHERE

    assert Recall().forget(**condition) == 1
    traces = Traces(home)
    assert (traces.of("marmalade"), traces.of("pantry"), traces.of("lantern")) == (set(), set(), EVERYWHERE)
    assert (left(store), store.vectors.of_frame(2), Recall().frame(1)) == ([1, 3], None, before)


def test_no_copy_of_a_word_is_left_in_any_page_of_a_well_used_store(store, home):
    rng = random.Random(0)

    def words(count):
        return " ".join("".join(rng.choices(string.ascii_lowercase, k=14)) for _ in range(count))

    def stored():
        texts = store.db.execute("SELECT text FROM lines UNION ALL SELECT title FROM captions")
        return {word[-9:].encode() for (text,) in texts for word in text.split()}

    for number in range(40):
        page = [words(rng.randint(1, 4)) for _ in range(200)]
        screens = [page[6 * top :][:20] for top in range(30)]
        add_read_frames(store, screens, 100 * number, "ab"[number % 2], Caption("Web", words(2)))
    before = stored()
    for first in rng.sample(range(1200), 15):
        store.eraser.forget(range(first, first + rng.randint(5, 90)), lambda *_: None)
    raw = set(re.findall(rb"(?=([a-z]{9}))", decrypted(home)))
    assert raw & before == stored() != before
    assert (store.db.pragma("integrity_check"), store.db.pragma("foreign_key_check")) == ("ok", None)


def test_matching_takes_misread_partial_and_half_typed_sightings_but_no_guess(store):
    screens = [
        "$ echo",
        "$ echo mar",
        "$ echo marmal|",
        "$ echo marmalade",
        "MARMA1ADE",
        "orange_marmalades",
        "marinade",
    ]
    add_read_frames(store, [[text, "lantern"] for text in screens])
    assert Recall().forget(matching="marmalade lantern") == 5
    assert left(store) == [1, 7]
    assert Recall().forget(matching="in") == Recall().forget(matching="marinade quince") == 0


def test_a_short_word_is_not_matched_within_others(store):
    add_read_frames(store, [["current account"], ["billing"], ["the rent"], ["card 1111"]])
    assert (Recall().forget(matching="rent"), Recall().forget(matching="1111"), left(store)) == (1, 1, [1, 2])


def test_what_is_recorded_while_the_question_stands_goes_too(store):
    add_read_frames(store, [["marmalade"]])
    assert (
        Recall().forget(matching="marmalade", confirm=lambda _: add_read_frames(store, [["marmalade"]], 9))
        == 2
    )


def test_an_app_is_forgotten_though_it_was_not_in_front(store):
    windows = [
        Window(Caption("Editor", ""), Box(0, 0, 4, 8), True),
        Window(Caption("Signal", ""), Box(4, 0, 4, 8)),
    ]
    add_frames(store, [DOT], windows=windows)
    add_frames(store, [DOT], start=10, windows=windows[:1])
    assert (Recall().forget(app="signal"), left(store)) == (1, [2])


def test_a_frame_that_is_forgotten_while_it_is_being_indexed_leaves_nothing(store):
    add_frames(store, [DOT])
    saved = []

    class Overtaken:
        def compute(self, frame):
            Recall().forget(everything=True)

        def save(self, frame, result):
            saved.append(frame)

    assert Consumer(store, Overtaken(), Backlog(Stage.TEXT)).index_next()
    assert saved == []


def test_it_waits_for_a_reader_and_says_so_if_that_never_finishes(store, home, monkeypatch):
    add_read_frames(store, [["marmalade"], ["quince"], ["lantern"]])
    with Store.open(home) as reader:
        reader.db.execute("BEGIN DEFERRED; SELECT count(*) FROM lines").get  # noqa: B018
        with monkeypatch.context() as impatient:
            impatient.setattr(eraser, "READER_PATIENCE_SECONDS", 0)
            with pytest.raises(RecallError, match="still reading"):
                Recall().forget(matching="marmalade")
        (finishing := threading.Timer(1, reader.db.execute, ["COMMIT"])).start()
        assert Recall().forget(matching="quince") == 1
        finishing.join()
        raw = decrypted(home)
    assert [word in raw for word in (b"marmalade", b"quince", b"lantern")] == [False, False, True]


def test_everything_goes_and_the_store_still_works(store, home):
    add_read_frames(store, [["marmalade"]], caption=Caption("Pantry", "jars"))
    store.passages.put(1, Maker("weights"), [[1.0]], ["[0]"])
    assert Recall().forget(everything=True) == 1
    assert not any(word in decrypted(home).lower() for word in (b"marmalade", b"pantry"))
    assert add_read_frames(store, [["quince"], ["lantern"]]) == [2, 3]
    assert Recall().forget(matching="quince") == 1
    assert (b"quince" in decrypted(home), len(Recall().search("lantern"))) == (False, 1)


@pytest.mark.parametrize(
    "arguments",
    [[], ["--app", " "], ["--matching", ""], ["--matching", "?!"], ["--all", "--app", "x"], ["--last", ""]],
)
def test_a_vague_request_deletes_nothing(store, arguments):
    add_read_frames(store, [["marmalade"]])
    assert (run("forget", "--yes", *arguments).exit_code, left(store)) == (1, [1])


def test_without_a_terminal_it_shows_what_would_go_and_needs_yes(store):
    add_read_frames(store, [["marmalade"]], caption=Caption("Pantry", "jars"))
    refused = recall("forget", "--all", check=False)
    assert (
        "1 frame, from Mon 02 Mar 2026 09:00:00 to Mon 02 Mar 2026 09:00:02 (in front: Pantry 1)"
        in refused.stdout
    )
    assert ("--yes" in refused.stderr, refused.returncode, left(store)) == (True, 1, [1])
    assert "Forgot 1 frame." in run("forget", "--all", "--yes").stdout


def test_a_new_rule_offers_to_forget_what_it_would_have_hidden(store):
    add_read_frames(store, [["balance"]], caption=Caption("Web", "My Bank's page"))
    offer = run("config", "set", "privacy.exclude_titles", '["my bank", "other"]').stdout
    assert offer.splitlines()[1:] == ["To delete them: recall forget --title 'my bank'"]
    assert left(store) == [1]


@pytest.mark.parametrize("rules", ["signal", '[""]', '["a", 1]', '["a"'])
def test_a_malformed_rule_is_refused(rules):
    assert "list of names" in run("config", "set", "privacy.exclude_apps", rules).stderr


@pytest.mark.parametrize("shown", ["ask for nicholas today", "ask fornicholas today", "ask nicho1as"])
def test_matching_does_not_depend_on_the_letter_before_the_word(store, shown):
    add_read_frames(store, [[shown], ["something else"]])
    assert Recall().forget(matching="nicholas") == 1
