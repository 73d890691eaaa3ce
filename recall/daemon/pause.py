"""The pause switch. It is a file, so it holds through any restart and needs neither daemon nor key."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from recall.home import Home, write_private


@dataclass(frozen=True)
class Pause:
    until: datetime | None  # None until it is lifted

    def __str__(self) -> str:
        end = f"{self.until:%a %d %b %H:%M:%S}" if self.until else "`recall resume`"
        return f"Recording is paused until {end}."


def pause(home: Home, duration: timedelta | None = None) -> Pause:
    until = datetime.now().astimezone() + duration if duration else None
    write_private(_file(home), until.isoformat() if until else "")
    return Pause(until)


def resume(home: Home) -> None:
    _file(home).unlink(missing_ok=True)


def current_pause(home: Home) -> Pause | None:
    try:
        written = _file(home).read_text(errors="replace")
    except FileNotFoundError:
        return None
    with suppress(ValueError):  # whatever is not a time means paused for good
        until = datetime.fromisoformat(written).astimezone()
        return Pause(until) if until > datetime.now().astimezone() else None
    return Pause(None)


def _file(home: Home) -> Path:
    return home.data / "paused"
