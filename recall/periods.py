"""Periods in plain English, such as "last tuesday evening". All are in the past, or under way."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_VAGUE_COUNTS = {
    "a": (1, 1),
    "an": (1, 1),
    "a couple of": (2, 3),
    "a few": (2, 5),
    "few": (2, 5),
    "couple of": (2, 3),
}
_PARTS_OF_DAY = {"morning": (4, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)}
_SECONDS = {
    "min": 60,
    "minute": 60,
    "hour": 3600,
    "day": 86_400,
    "week": 604_800,
    "month": 2_678_400,
    "year": 31_622_400,
}


def _names(names: list[str]) -> str:
    return "|".join([*names, *(name[:3] for name in names), "sept" if "may" in names else "tues|thurs"])


_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join([*_VAGUE_COUNTS, *_NUMBERS[1:]])})"
_UNIT = rf"(?P<unit>{'|'.join(_SECONDS)})s?"
_MONTH, _WEEKDAY = rf"(?P<month>{_names(_MONTHS)})", rf"(?P<weekday>{_names(_WEEKDAYS)})"
_DATE, _YEAR = r"(?P<date>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19[7-9]|20\d)\d)"
_PART = rf"(?P<part>{'|'.join(_PARTS_OF_DAY)})"
_HOUR = r"(?:at |around |(?=\S+ ?[ap]m))(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d))? ?(?P<half>[ap]m)?"
_WITHIN_DAY = rf"(?: (?:in the |at )?{_PART})?(?: {_HOUR})?"
_HEDGE = re.compile(r"(?:(?:some ?time|earlier|around|about|maybe|from) )*")


class Period(NamedTuple):
    """With no zone, these are wall-clock times. None leaves an end open."""

    start: datetime | None
    end: datetime | None  # the last millisecond


_Fields = dict[str, str | None]
_Span = tuple[datetime, datetime]  # the end is the first moment after it


def read_period(phrase: str, now: datetime) -> Period | None:
    """The period, if the whole phrase names one. A bare "may" or "friday" names none."""
    phrase = phrase.lower().replace(",", "")
    phrase = phrase[len(hedge[0]) :] if (hedge := _HEDGE.match(phrase)) else phrase
    relation, _, rest = phrase.partition(" ")
    if relation in ("since", "after", "before"):
        span = _span(rest, now) or _span(f"on {rest}", now) or _span(f"in {rest}", now)
        if span and span[0].tzinfo and relation != "since":  # vagueness about hours would only cut more off
            span = _span(f"past {rest.removesuffix(' ago')}", now) or span
            span = span[0], span[0]
        if span and relation == "before":
            return Period(None, span[0] - timedelta(milliseconds=1))
        return span and Period(span[relation == "after"], None)
    span = _span(phrase, now)
    return span and Period(span[0], span[1] - timedelta(milliseconds=1))


def _span(phrase: str, now: datetime) -> _Span | None:
    for pattern, resolve in _FORMS:
        if found := re.fullmatch(pattern, phrase):
            with suppress(ValueError, OverflowError):  # 31 February, or 25 o'clock
                return _narrowed(resolve(found.groupdict(), now), found.groupdict())
    return None


def _narrowed(span: _Span, fields: _Fields) -> _Span:
    day, part = span[0], fields.get("part")
    if hour_text := fields.get("hour"):
        hour = _hour_of_day(hour_text, fields["half"], part)
        moment = day.replace(hour=hour, minute=int(fields["minute"] or 0))
        moment += timedelta(days=part == "night" and hour < 12)
        return moment - timedelta(hours=1), moment + timedelta(hours=1)
    if part:
        return day + timedelta(hours=_PARTS_OF_DAY[part][0]), day + timedelta(hours=_PARTS_OF_DAY[part][1])
    return span


def _hour_of_day(text: str, half: str | None, part: str | None) -> int:
    hour = int(text)
    if not half and (hour > 12 or text.startswith("0")):
        return hour
    # With no am or pm, "at 3" is more likely in the afternoon.
    is_pm = {"morning": False, "night": 6 <= hour < 12, None: hour < 7 or hour == 12}.get(part, True)
    return hour % 12 + 12 * (half == "pm" if half else is_pm)


def _this_part(fields: _Fields, now: datetime) -> _Span:
    """In the small hours, the evening and the night are still those of the day before."""
    return _units_back(now, "day", fields["part"] in ("evening", "night") and now.hour < 6)


def _units_back(now: datetime, unit: str, count: int) -> _Span:
    """The whole day, week, month or year."""
    today = datetime(now.year, now.month, now.day)
    if unit in ("day", "week"):
        length = timedelta(seconds=_SECONDS[unit])
        start = today - timedelta(days=today.weekday() * (unit == "week")) - count * length
        return start, start + length
    months = 12 if unit == "year" else 1
    first = (12 * now.year + now.month - 1) // months * months - count * months
    start, end = (datetime(month // 12, month % 12 + 1, 1) for month in (first, first + months))
    return start, end


def _counts(fields: _Fields) -> tuple[int, int]:
    text = fields["count"] or "a"
    if text in _VAGUE_COUNTS:
        return _VAGUE_COUNTS[text]
    number = int(text) if text.isdigit() else _NUMBERS.index(text)
    return number, number


def _ago(fields: _Fields, now: datetime) -> _Span:
    """People are vague about these, so a week or month ago reaches half a unit beyond the calendar's."""
    (fewest, most), unit = _counts(fields), str(fields["unit"])
    length = timedelta(seconds=_SECONDS[unit])
    if length < timedelta(days=1):
        moment = now.astimezone(UTC)
        return moment - 1.5 * most * length - timedelta(minutes=5), moment - (fewest - 1) * length / 2
    start, end = _units_back(now, unit, most)[0], _units_back(now, unit, fewest)[1]
    if unit in ("week", "month"):
        today, slack = _units_back(now, "day", 0)[0], timedelta(days=length.days // 2)
        start = min(start, today - most * length - slack)
        end = max(end, today - fewest * length + slack + timedelta(days=1))
    return start, end


def _latest(fields: _Fields, now: datetime) -> _Span:
    moment = now.astimezone(UTC)
    return moment - timedelta(seconds=_counts(fields)[1] * _SECONDS[str(fields["unit"])]), moment


def _weekday(fields: _Fields, now: datetime) -> _Span:
    back = (now.weekday() - _number_of(fields["weekday"], _WEEKDAYS)) % 7
    return _units_back(now, "day", back or 7 * (fields.get("which") == "last"))


def _weekend(fields: _Fields, now: datetime) -> _Span:
    is_under_way = now.weekday() >= 5 and fields["which"] != "last"
    monday = _units_back(now, "week", not is_under_way)[1]
    return monday - timedelta(days=2), monday


def _month(fields: _Fields, now: datetime) -> _Span:
    back = now.month - 1 - _number_of(fields["month"], _MONTHS)
    if year := fields["year"] or (fields["back"] and now.year - (fields["back"] == "last")):
        return _units_back(now, "month", back + 12 * (now.year - int(year)))
    return _units_back(now, "month", back % 12 or 12 * (fields.get("which") == "last"))


def _date(fields: _Fields, now: datetime) -> _Span:
    month = str(fields["month"])
    month_and_day = (
        int(month) if month.isdigit() else 1 + _number_of(month, _MONTHS),
        int(str(fields["date"])),
    )
    day = datetime(int(fields["year"] or now.year - (month_and_day > (now.month, now.day))), *month_and_day)
    return day, day + timedelta(days=1)


def _year(fields: _Fields, now: datetime) -> _Span:
    if (back := now.year - int(str(fields["year"]))) < 0:
        raise ValueError
    return _units_back(now, "year", back)


def _number_of(name: str | None, names: list[str]) -> int:
    return [one[:3] for one in names].index(str(name)[:3])


_FORMS: list[tuple[str, Callable[[_Fields, datetime], _Span]]] = [
    (f"today{_WITHIN_DAY}", lambda _, now: _units_back(now, "day", 0)),
    (f"(?:this |to(?=night)){_PART}(?: {_HOUR})?", _this_part),
    (f"yesterday{_WITHIN_DAY}", lambda _, now: _units_back(now, "day", 1)),
    (f"last (?=night){_PART}(?: {_HOUR})?", lambda _, now: _units_back(now, "day", 1)),
    (f"(?:the )?day before yesterday{_WITHIN_DAY}", lambda _, now: _units_back(now, "day", 2)),
    (f"(?P<which>last|on(?! sun$| sat$)|this) {_WEEKDAY}{_WITHIN_DAY}", _weekday),
    (f"(?P<weekday>{'|'.join(_WEEKDAYS)}) {_PART}(?: {_HOUR})?", _weekday),
    ("(?P<which>last|this|over the|at the|on the) weekend", _weekend),
    (
        "(?P<which>last|this) (?P<unit>week|month|year)",
        lambda fields, now: _units_back(now, str(fields["unit"]), fields["which"] == "last"),
    ),
    (f"{_COUNT} {_UNIT} ago", _ago),
    (f"(?!last minute$)(?:(?:in|within|over) )?(?:the )?(?:last|past) (?:{_COUNT} )?{_UNIT}", _latest),
    (f"(?P<which>in|during|last) {_MONTH}(?: {_YEAR}| (?P<back>last|this) year)?", _month),
    (f"on {_MONTH} {_DATE}(?: {_YEAR})?{_WITHIN_DAY}", _date),
    (f"on (?:the )?{_DATE} (?:of )?{_MONTH}(?: {_YEAR})?{_WITHIN_DAY}", _date),
    (rf"on {_YEAR}-(?P<month>\d\d)-{_DATE}{_WITHIN_DAY}", _date),
    (f"(?:in|during) {_YEAR}", _year),
]
