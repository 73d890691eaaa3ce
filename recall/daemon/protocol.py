"""What the daemon and its clients say to each other. Plain types, since a search must start at once."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from recall.home import Home

HOST = "127.0.0.1"
LOADING = "loading; the first time, a check of int8 can take minutes"  # as `Report.engine`

type State = Literal["recording", "paused", "waiting", "stopped"]


@dataclass(frozen=True)
class Address:
    """How to reach the last daemon that started, if its process lives. Only its user can read this."""

    process: str
    port: int
    token: str


@dataclass(frozen=True)
class Download:
    done: int
    total: int


@dataclass
class Report:
    """What only the daemon knows of its own health."""

    problems: dict[str, str] = field(default_factory=dict)  # by the part that has it
    on_battery: bool = False
    is_blind: bool = False  # to the screen, which is locked, say
    notes: list[str] = field(default_factory=list)
    download: Download | None = None
    engine: str | None = None

    def state(self, is_paused: bool) -> State:
        if is_paused:
            return "paused"
        return "waiting" if "recorder" in self.problems or self.is_blind else "recording"


@dataclass
class Pending:
    text: int = 0
    visual: int = 0


@dataclass
class Status:
    state: State
    pid: int | None
    frames: int | None = 0  # None when the store cannot be read
    bytes: int | None = 0
    max_bytes: int | None = None
    days_that_fit: int | None = None  # of recording like that so far, with pictures
    pending: Pending = field(default_factory=Pending)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # worth knowing, but nothing is failing
    download: Download | None = None
    engine: str | None = None


def address_file(home: Home) -> Path:
    return home.data / "daemon.json"
