"""What the daemon and its clients say to each other. Plain types, since a search must start at once."""

from dataclasses import dataclass, field
from pathlib import Path

from recall.home import Home

HOST = "127.0.0.1"
LOADING = "loading; the first time, a check of int8 can take minutes"  # as `Report.engine`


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
    download: Download | None = None
    engine: str | None = None


def address_file(home: Home) -> Path:
    return home.data / "daemon.json"
