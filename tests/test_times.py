from datetime import datetime, timedelta

import pytest

from recall import RecallError
from recall.times import parse_duration, parse_period

THURSDAY_NOON = datetime(2026, 3, 5, 12)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2026-03-02", "2026-03-02 00:00", "2026-03-02 23:59"),
        ("2026-03-02 09:30", "2026-03-02 09:30", "2026-03-02 09:30"),
        ("25/02/2026", "2026-02-25 00:00", "2026-02-25 23:59"),
        ("yesterday", "2026-03-04 00:00", "2026-03-04 23:59"),
        ("last tuesday", "2026-03-03 00:00", "2026-03-03 23:59"),
        ("last week", "2026-02-23 00:00", "2026-03-01 23:59"),
        ("february", "2026-02-01 00:00", "2026-02-28 23:59"),
        ("2025", "2025-01-01 00:00", "2025-12-31 23:59"),
        ("2h", "2026-03-05 10:00", "2026-03-05 10:00"),
        ("1.5h", "2026-03-05 10:30", "2026-03-05 10:30"),
        ("10 minutes ago", "2026-03-05 11:50", "2026-03-05 11:50"),
    ],
)
def test_periods(text, start, end):
    assert [f"{moment:%Y-%m-%d %H:%M}" for moment in parse_period(text, THURSDAY_NOON)] == [start, end]


def test_a_hits_own_time_can_be_given_back():
    text = "2026-03-02T09:00:05+01:00"
    assert parse_period(text)[0] == datetime.fromisoformat(text)


@pytest.mark.parametrize("text", ["", "5", "soonish", "01/02/2026", "1.2.26", "2026-02-30", "0001-01-01"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(RecallError):
        parse_period(text)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("15 minutes", 900), ("1.5H", 5400)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "5", "1:30", "0s", "-5m", "soon", "99999999d", "1e400"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(RecallError):
        parse_duration(text)
