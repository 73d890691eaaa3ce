import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall.filters import Filter
from recall.indexing.reel import Reel
from recall.pictures.cells import to_pixels
from recall.scene import Box, Caption, Window
from recall.search.messages import Request
from recall.search.query import parse
from recall.search.searcher import Searcher
from tests.support import DOT, add_read_frames, at

THURSDAY_NOON = datetime(2026, 3, 5, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("today", "Thu 05 Mar 2026 00:00", "Thu 05 Mar 2026 23:59"),
        ("yesterday afternoon", "Wed 04 Mar 2026 12:00", "Wed 04 Mar 2026 17:59"),
        ("yesterday at 3", "Wed 04 Mar 2026 14:00", "Wed 04 Mar 2026 15:59"),
        ("this morning at 9:30am", "Thu 05 Mar 2026 08:30", "Thu 05 Mar 2026 10:29"),
        ("last night", "Wed 04 Mar 2026 18:00", "Thu 05 Mar 2026 05:59"),
        ("last night at 1", "Thu 05 Mar 2026 00:00", "Thu 05 Mar 2026 01:59"),
        ("last night at 12", "Wed 04 Mar 2026 23:00", "Thu 05 Mar 2026 00:59"),
        ("friday night at 11", "Fri 27 Feb 2026 22:00", "Fri 27 Feb 2026 23:59"),
        ("yesterday 3pm", "Wed 04 Mar 2026 14:00", "Wed 04 Mar 2026 15:59"),
        ("in march last year", "Sat 01 Mar 2025 00:00", "Mon 31 Mar 2025 23:59"),
        ("Last Tuesday", "Tue 03 Mar 2026 00:00", "Tue 03 Mar 2026 23:59"),
        ("last thursday", "Thu 26 Feb 2026 00:00", "Thu 26 Feb 2026 23:59"),
        ("friday evening", "Fri 27 Feb 2026 17:00", "Fri 27 Feb 2026 23:59"),
        ("some time last week", "Mon 23 Feb 2026 00:00", "Sun 01 Mar 2026 23:59"),
        ("over the weekend", "Sat 28 Feb 2026 00:00", "Sun 01 Mar 2026 23:59"),
        ("two weeks ago", "Mon 16 Feb 2026 00:00", "Sun 22 Feb 2026 23:59"),
        ("3 days ago", "Mon 02 Mar 2026 00:00", "Mon 02 Mar 2026 23:59"),
        ("a few days ago", "Sat 28 Feb 2026 00:00", "Tue 03 Mar 2026 23:59"),
        ("an hour ago", "Thu 05 Mar 2026 10:25", "Thu 05 Mar 2026 11:59"),
        ("in the last 10 minutes", "Thu 05 Mar 2026 11:50", "Thu 05 Mar 2026 11:59"),
        ("in March", "Sun 01 Mar 2026 00:00", "Tue 31 Mar 2026 23:59"),
        ("in may", "Thu 01 May 2025 00:00", "Sat 31 May 2025 23:59"),
        ("last month", "Sun 01 Feb 2026 00:00", "Sat 28 Feb 2026 23:59"),
        ("on 24th of December", "Wed 24 Dec 2025 00:00", "Wed 24 Dec 2025 23:59"),
        ("on Feb 2, 2024", "Fri 02 Feb 2024 00:00", "Fri 02 Feb 2024 23:59"),
        ("on 2026-03-02", "Mon 02 Mar 2026 00:00", "Mon 02 Mar 2026 23:59"),
        ("in 2025", "Wed 01 Jan 2025 00:00", "Wed 31 Dec 2025 23:59"),
    ],
)
@pytest.mark.parametrize("form", ["red spike, {}", "{} red spike", "find when I saw red spike {}"])
def test_a_time_in_plain_words_is_taken_out_and_shown(form, phrase, start, end):
    query = parse(form.format(phrase), Filter(), THURSDAY_NOON)
    assert query.reading == f"red spike, from {start} to {end}"


def test_in_the_small_hours_tonight_is_the_night_under_way():
    assert "from Wed 04 Mar 2026 18:00" in parse("tonight", Filter(), THURSDAY_NOON.replace(hour=1)).reading


def test_an_open_period():
    assert parse("x since tuesday", Filter(), THURSDAY_NOON).reading == "x, from Tue 03 Mar 2026 00:00"
    assert parse("x before march", Filter(), THURSDAY_NOON).reading == "x, to Sat 28 Feb 2026 23:59"


@pytest.mark.parametrize(
    "text",
    [
        *[
            "may",
            "march madness",
            "Sun Microsystems",
            "2048",
            "tiles in 2048",
            "black friday",
            "java on sun",
            "last minute flights",
            "2026-03-02",
        ],
        *['"yesterday" lyrics', "monday.com", "on Feb 31", "ls -l", "git rebase --onto", "-40 degrees"],
    ],
)
def test_words_that_only_look_like_a_date_or_an_exclusion_are_text(text):
    query = parse(text, Filter(), THURSDAY_NOON)
    assert (query.reading, query.within, query.text) == ("", Filter(), text.replace('"', ""))


pieces = (
    "last on in at 999 0 31 29 12 pm ago a days years feb sun night since before 1970 2099 the past -ab app:x"
)


@given(
    st.lists(st.sampled_from(pieces.split()), max_size=5),
    st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)),
)
def test_no_mixture_of_time_words_is_an_error_or_an_empty_period(words, now):
    within = parse(" ".join(words), Filter(), now.replace(tzinfo=UTC)).within
    assert within.wall_since_ms <= within.wall_until_ms


def test_afternoon_is_by_the_clock_where_the_user_then_was(store, home):
    tokyo, summer = timezone(timedelta(hours=9)), timezone(timedelta(hours=2))
    for title, hour, zone in [
        ("morning", 11, tokyo),
        ("Tokyo", 13, tokyo),
        ("Berlin", 17, summer),
        ("late", 19, summer),
    ]:
        reel = Reel(store, "screen")
        reel.add(
            datetime(2026, 3, 4, hour, tzinfo=zone),
            to_pixels(DOT),
            [Window(Caption("A", title), Box(0, 0, 8, 8))],
        )
    hits = (
        Searcher(home.settings_file)
        .search(store, Request("yesterday afternoon", Filter(), 10, THURSDAY_NOON))
        .hits
    )
    assert [(hit.title, hit.start.hour) for hit in hits] == [("Berlin", 17), ("Tokyo", 13)]


def test_a_change_of_offset_starts_a_run(store):
    reel = Reel(store, "screen")
    for second, hours in enumerate([1, 2]):
        reel.add(at(second).astimezone(timezone(timedelta(hours=hours))), to_pixels(DOT))
    assert [frame.start.hour for frame in store.frames.get_many([1, 2])] == [10, 11]


def test_with_no_text_the_period_is_listed_window_by_window(store, search):
    for start, title in enumerate(["one", "two", "one", "three"]):
        add_read_frames(store, [[]] * 2, 100 * start, caption=Caption("App", title))
    assert [(hit.title, hit.end) for hit in search(until=at(250))] == [
        ("one", at(204)),
        ("two", at(104)),
        ("one", at(4)),
    ]
    assert [hit.title for hit in search("title:t", limit=1)] == ["three"]


def test_before_and_after_some_hours_ago_meet_at_that_very_time():
    before, after = (parse(f"x {one} 2 hours ago", Filter(), THURSDAY_NOON) for one in ("before", "after"))
    assert (before.reading, after.reading) == ("x, to Thu 05 Mar 2026 09:59", "x, from Thu 05 Mar 2026 10:00")
