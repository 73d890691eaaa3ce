import base64
import random
import string
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from recall.privacy.censor import Fragments, find_on_screen
from recall.privacy.own_output import CLOSING, GUTTER, OPENING, own_lines
from recall.privacy.rows import rows_by_window
from recall.privacy.secrets import REMOVED, find_secrets, redact_title, without
from recall.scene import Box, Line
from recall.store.recovery import to_recovery_key

COLUMNS = 80
WINDOW = Box(0, 0, 10 * COLUMNS + 10, 2000)
seeds = st.integers(0, 10**6).map(random.Random)


def noise(rng, length, alphabet=string.ascii_letters + string.digits):
    return "".join(rng.choices(alphabet, k=length))


def card(rng, start="4", length=16):
    body = start + noise(rng, length - len(start) - 1, string.digits)
    return body + luhn.calc_check_digit(body)


def grouped(number, sizes=(4, 4, 4, 4), gap=" "):
    return gap.join(number[sum(sizes[:at]) : sum(sizes[: at + 1])] for at in range(len(sizes)))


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


SECRETS = {
    "visa": card,
    "grouped": lambda rng: grouped(card(rng, "53")),
    "dashed": lambda rng: grouped(card(rng, "6011"), gap="-"),
    "amex": lambda rng: grouped(card(rng, "37", 15), (4, 6, 5)),
    "a space dropped": lambda rng: grouped(card(rng), (4, 8, 4)),
    "zero misread": lambda rng: grouped(card(rng, "4000")).replace("0", "O", 1),
    "github": lambda rng: "ghp_" + noise(rng, 36),
    "underscore misread": lambda rng: "ghp " + noise(rng, 35),
    "aws": lambda rng: "AKIA" + noise(rng, 16, string.ascii_uppercase + "234567"),
    "stripe": lambda rng: "sk_" + "live_" + noise(rng, 24),
    "openai": lambda rng: "sk-" + noise(rng, 48),
    "slack": lambda rng: "xoxb-" + "1234567890-" + noise(rng, 24),
    "google": lambda rng: "AIza" + noise(rng, 35),
    "telegram": lambda rng: "123456789:" + noise(rng, 35),
    "jwt": lambda rng: f"eyJ{noise(rng, 30)}.{noise(rng, 60)}.{noise(rng, 43)}",
    "recovery key": lambda rng: to_recovery_key(rng.randbytes(32).hex()),
}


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
    for text in [
        f"commit {rng.randbytes(20).hex()} (HEAD -> main)",
        f"sha256:{rng.randbytes(32).hex()}",
        f"request {uuid.UUID(bytes=rng.randbytes(16))}",
        f"Order {grouped(noise(rng, 17, string.digits), (3, 7, 7), '-')}",
        f"Order number: {card(rng)}",
        f"ratio 0.{card(rng)}",
        f"ISBN 978{noise(rng, 10, string.digits)} at {noise(rng, 13, string.digits)} ms",
        f"https://docs.example.com/document/d/{noise(rng, 44)}/edit",
        "token = tokenize.generate_tokens(readline)",
        "AbstractSingletonProxyFactoryBeanDefinitionRegistry2",
        "/usr/share/doc/python3/html/library/asyncio/Task/index",
        "task-management-for-remote-teams-2026",
        "4111 1111 1111 1112",
    ]:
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


def test_a_piped_answer_is_ours_and_what_surrounds_it_is_not():
    rows = [
        "lantern",
        "$ recall search marmalade today | cat",
        "Searched for marmalade.",
        *HIT,
        "$ ls",
        "  notes",
    ]
    assert not_ours(*rows) == ["lantern", "$ ls", "notes"]


def test_another_pane_above_an_answer_is_mostly_kept():
    pane = [f"line {letter} of the editor" for letter in string.ascii_lowercase]
    assert not_ours(*pane, *HIT, CLOSING) == pane[:-8]
