"""Times and durations as people type them."""

import math
import re
from datetime import UTC, datetime, timedelta

from recall.errors import RecallError
from recall.periods import read_period

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_DURATION = timedelta(days=3650)
_DAY_MONTH_OR_MONTH_DAY = re.compile(
    r"(?<![\d./:-])(\d\d?)([./-])(\d\d?)(?:\2\d{2,4})?(?![\d./:-]|\s*[hmsdw])"
)


def to_ms(moment: datetime) -> int:
    """Milliseconds since 1970. A time with no zone is local."""
    return (moment.astimezone() - _EPOCH) // timedelta(milliseconds=1)


def utc_offset(moment: datetime) -> int:
    """In seconds."""
    return int((moment.utcoffset() or timedelta()).total_seconds())


def parse_duration(text: str) -> timedelta:
    import pytimeparse2

    seconds = pytimeparse2.parse(text) if re.search(r"\d\s*[a-z]", text, re.IGNORECASE) else None
    if not isinstance(seconds, int | float) or not math.isfinite(seconds) or seconds <= 0:
        raise RecallError(f"{text!r} is not a duration; write one such as 90s, 15m or 1h30m.")
    if seconds > _LONGEST_DURATION.total_seconds():
        raise RecallError(f"{text!r} is longer than ten years.")
    return timedelta(seconds=seconds)


def parse_period(text: str, now: datetime | None = None) -> tuple[datetime, datetime]:
    """The first and last moment of what the text names. With no zone, they are wall-clock times."""
    now = now or datetime.now()
    if re.fullmatch(r"[\d.]+ ?(s|m|h|sec|min|minute|hour)s?( ?\d+[ms])*( ago)?", text):
        moment = now.astimezone() - parse_duration(text.removesuffix(" ago"))
        return moment, moment
    # "Two weeks ago" is vague in a query, but as a bound it is that very week.
    start, end = (
        not text.endswith("ago") and (read_period(text, now) or read_period(f"on {text}", now))
    ) or (None, None)
    return (start, end) if start and end else _parse_freely(text, now)


def _parse_freely(text: str, now: datetime) -> tuple[datetime, datetime]:
    from dateparser.date import DateDataParser  # slow to load

    numeric = _DAY_MONTH_OR_MONTH_DAY.search(text)
    if numeric and numeric[1] != numeric[3] and max(int(numeric[1]), int(numeric[3])) <= 12:
        raise RecallError(f"{text!r} could be day-month or month-day; write it as YYYY-MM-DD.")
    settings = {"PREFER_DATES_FROM": "past", "RETURN_TIME_AS_PERIOD": True, "RELATIVE_BASE": now}
    parsed = DateDataParser(languages=["en"], settings=settings).get_date_data(text)
    moment: datetime | None = parsed.date_obj
    if moment is None or not 1970 <= moment.year < 9999 or re.fullmatch(r"\s*\d{1,3}\s*", text):
        raise RecallError(f"{text!r} is not a time; write one such as 2026-03-02 14:00, yesterday or 2h.")

    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    match parsed.period:
        case "day":
            start, end = day, day + timedelta(days=1)
        case "week":
            start = day - timedelta(days=day.weekday())
            end = start + timedelta(weeks=1)
        case "month":
            start = day.replace(day=1)
            end = (start + timedelta(days=31)).replace(day=1)
        case "year":
            start = day.replace(month=1, day=1)
            end = start.replace(year=start.year + 1)
        case _:
            return moment, moment
    return start, end - timedelta(milliseconds=1)
