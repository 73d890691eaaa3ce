import base64
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_secrets import HARMLESS, SECRETS, card, grouped, noise

from recall.privacy.censor import Fragments, find_on_screen, where_one_was
from recall.privacy.own_output import CLOSING, GUTTER, OPENING, own_lines
from recall.privacy.rows import rows_by_window
from recall.privacy.secrets import REMOVED, find_secrets, redact_title, without
from recall.scene import Box, Line
from recall.store.recovery import to_recovery_key

COLUMNS = 80
WINDOW = Box(0, 0, 10 * COLUMNS + 10, 2000)
seeds = st.integers(0, 10**6).map(random.Random)


def redacted(text):
    return without(text, find_secrets(text))


def screen(*texts):
    """As a terminal shows them."""
    rows = [text[at : at + COLUMNS] for text in texts for at in range(0, len(text), COLUMNS)]
    lines = [
        Line(text.strip(), Box(10 * (len(text) - len(text.lstrip())), 20 * row, 10 * len(text.strip()), 18))
        for row, text in enumerate(rows)
    ]
    return next(rows_by_window(lines, [WINDOW]))


def censored(rows):
    found = find_on_screen(rows)
    return [without(line.text, found.get(line, [])) for row in rows for line in row.lines]


def not_ours(*texts):
    ours = set(own_lines(rows := screen(*texts)))
    return [row.text for row in rows if row.lines[0] not in ours]


@pytest.mark.parametrize("kind", SECRETS)
@given(seeds)
def test_a_secret_goes_and_the_rest_of_its_line_stays(kind, rng):
    assert redacted(f"paid with {SECRETS[kind](rng)}, thanks") == f"paid with {REMOVED}, thanks"


@given(seeds)
def test_a_value_that_is_named_as_a_secret_goes(rng):
    value = "a1b2c3" + noise(rng, 26, "0123456789abcdef")
    assert redacted(f'export SHOP_API_KEY="{value}"') == f'export SHOP_API_KEY="{REMOVED}"'
    assert value not in redacted(f"curl -H 'Authorization: Bearer {value}'")
    assert value not in redacted(f"postgres://admin:{value}@db.example")


@given(seeds)
def test_what_people_search_for_is_no_secret(rng):
    for text in (draw(rng) for draw in HARMLESS):
        assert redacted(text) == text


@given(seeds, st.integers(0, COLUMNS))
def test_a_token_goes_wherever_it_wraps(rng, indent):
    token = "ghp_" + noise(rng, 36)
    left = "".join(censored(screen(f"{'x' * indent} {token} done", "next line")))
    assert left.replace(REMOVED, "").replace(" ", "") == "x" * indent + "donenextline"


@given(seeds, st.integers(0, 3))
def test_a_private_key_goes_though_its_heading_has_scrolled_away(rng, scrolled):
    body = base64.encodebytes(rng.randbytes(57 * 4 + 6)).decode().split()
    left = censored(
        screen(*["-----BEGIN PRIVATE KEY-----", *body][scrolled:], "-----END PRIVATE KEY-----", "$ ls")
    )
    assert left[-len(body) + max(0, scrolled - 1) - 2 :] == [REMOVED] * (len(body) - max(0, scrolled - 1)) + [
        "-----END PRIVATE KEY-----",
        "$ ls",
    ]


def test_a_card_goes_from_four_fields():
    groups = grouped(card(random.Random(0))).split()
    lines = [Line(text, Box(100 * at, at % 2, 50, 18)) for at, text in enumerate(["Number", *groups])]
    assert censored(next(rows_by_window(lines, [WINDOW]))) == ["Number", *[REMOVED] * 4]


@pytest.mark.parametrize("kind", ["grouped", "github", "visa"])
@given(seeds, st.integers(6, 15), st.sampled_from(["", "|"]))
def test_a_half_typed_secret_is_a_fragment(kind, rng, length, caret):
    fragments = Fragments([secret := SECRETS[kind](rng)])
    text = f"card: {secret[:length].strip()}{caret}"
    assert without(text, fragments.find_in(text)) == f"card: {REMOVED}"
    assert not list(fragments.find_in("the card of 2026 has 1234 points"))


@pytest.mark.parametrize("shown", ["7mQ2wX9k", "7rnQ2vvX9k", "Q2wX9kZr"])
def test_the_middle_of_a_secret_is_a_fragment_however_its_lookalikes_are_read(shown):
    assert list(Fragments(["ghp_R47mQ2wX9kZrn5T"]).find_in(f"{shown} and more")) == [(0, len(shown))]


@pytest.mark.parametrize("label", ["Card No.", "Refund ", "Preferred: ", "12 "])
def test_a_card_goes_whatever_comes_before_it(label):
    assert redacted(f"{label}4111111111111111 12/29") == f"{label}{REMOVED} 12/29"


@given(seeds)
def test_a_table_of_numbers_holds_no_card(rng):
    lines = [Line(noise(rng, 4, "456"), Box(100 * x, 20 * y, 50, 18)) for x in range(4) for y in range(30)]
    assert find_on_screen(next(rows_by_window(lines, [WINDOW]))) == {}


def test_the_public_parts_of_a_secret_are_no_fragments():
    texts = [
        "postgres://user:password@localhost/db",
        "github_pat_11AbC9dEfG8hIjK7",
        to_recovery_key("ab" * 32),
    ]
    fragments = Fragments([text[start:end] for text in texts for start, end in find_secrets(text)])
    for text in ["Listening on localhost:3000", "Forgot your password?", "Issues - GitHub", "$ recall"]:
        assert not list(fragments.find_in(text))


@pytest.mark.parametrize(
    ("text", "goes"),
    [("4539 1488 03", True), ("ghp_R7mQ2x", True), ("2026-03-02 started", False), ("9fceb02d", False)],
)
def test_only_what_looks_like_its_remains_goes_from_a_secrets_place(text, goes):
    box = Box(0, 0, 90, 18)
    assert bool(list(where_one_was(Line(text, box), [Line(REMOVED, box)]))) == goes


def test_titles_lose_secrets_and_our_queries():
    assert redact_title(f"{grouped(card(random.Random(0)))} - Notes") == f"{REMOVED} - Notes"
    assert redact_title("~: recall search surprise party") == "~: recall search"
    assert redact_title("Total Recall search results") == "Total Recall search results"


HIT = ["2  Sat 02 Jan  10:16  XTerm  Terminal  (words)", "   " + "order more marmalade " * 6]


@given(
    st.integers(0, 7), st.sampled_from([HIT * 2, [f"{GUTTER}marmalade"] * 12, ['"title": "marmalade",'] * 12])
)
def test_an_answer_is_ours_however_far_it_has_scrolled(scrolled, answer):
    rows = ["$ alias marmalade", OPENING, *answer, CLOSING, "$ echo lantern", "lantern"]
    assert not_ours(*rows[scrolled:]) == ["$ echo lantern", "lantern"] or scrolled > len(answer) + 2


@pytest.mark.parametrize("mark", [OPENING, CLOSING])
@pytest.mark.parametrize("word", range(4))
@pytest.mark.parametrize("reading", ["", "xq3"])
def test_an_answer_keeps_its_bounds_when_a_word_of_a_mark_is_lost(mark, word, reading):
    damaged = mark.replace(mark.split()[word], reading)
    rows = ["$ ls", "$ alias", OPENING, *["marmalade"] * 20, CLOSING, "$ echo lantern"]
    assert not_ours(*(damaged if row == mark else row for row in rows)) == ["$ ls", "$ echo lantern"]


def test_a_piped_answer_is_ours_and_what_surrounds_it_is_not():
    rows = [
        "lantern",
        "~ recall search marmalade today | cat",
        "Searched for marmalade.",
        *HIT,
        "$ ls",
        "  notes",
    ]
    assert not_ours(*rows) == ["lantern", "$ ls", "notes"]


def test_another_pane_above_an_answer_is_mostly_kept():
    pane = [f"line {letter} of the editor" for letter in string.ascii_lowercase]
    assert not_ours(*pane, *HIT, CLOSING) == pane[:-8]


@pytest.mark.parametrize(
    "row",
    [
        "$ recall' forget --matching marmalade",
        "$recall_forget --matching marmalade",
        "rēcaīl~search marmalade",
        "recalT confiğ¯set privācy.exclude_apps marmalade",
        "recalī>¯order marmalade",
        '"snippēt":¯"marmalade"',
        "12 Tuē~05 Jan ¯10:16 XTerm marmalade",
        '[recaii:" unrecordēd,¯ending above]',
    ],
)
def test_a_row_is_ours_with_specks_of_the_row_above_in_it(row):
    assert not_ours(row, "$ echo lantern") == ["$ echo lantern"]


def test_a_command_is_ours_though_it_is_read_in_two_pieces():
    lines = [Line("$ recall", Box(0, 0, 80, 18)), Line("search marmalade", Box(90, 0, 160, 18))]
    assert list(own_lines(next(rows_by_window(lines, [WINDOW])))) == lines


@pytest.mark.parametrize("row", ["recall/search/words.py", "Total Recall search results", "recall searches"])
def test_what_only_resembles_a_command_is_not_ours(row):
    assert not_ours(row) == [row]


@given(seeds, st.lists(st.sampled_from([" ", "~", "¯", "_", "' ", " ~"]), min_size=3, max_size=3))
def test_a_card_goes_with_specks_in_its_gaps(rng, gaps):
    number = grouped(card(rng)).replace(" ", "{}").format(*gaps)
    assert redacted(f"card {number} paid") == f"card {REMOVED} paid"
