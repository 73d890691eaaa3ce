"""What the daemon and its clients say to each other."""

from pathlib import Path

from pydantic import BaseModel

from recall.home import Home

HOST = "127.0.0.1"
LOADING = "loading; the first time, a check of int8 can take minutes"  # as `Report.engine`


class Address(BaseModel):
    """How to reach the last daemon that started, if its process lives. Only its user can read this."""

    process: str
    port: int
    token: str


class Download(BaseModel):
    done: int
    total: int


class Report(BaseModel):
    """What only the daemon knows of its own health."""

    recorder_problem: str | None = None
    text_problem: str | None = None
    visual_problem: str | None = None
    storage_problem: str | None = None
    on_battery: bool = False
    download: Download | None = None
    engine: str | None = None

    @property
    def problems(self) -> list[str]:
        found = [self.recorder_problem, self.text_problem, self.visual_problem, self.storage_problem]
        return list(filter(None, found))


class VectorReply(BaseModel):
    maker: tuple[str, str]
    vector: list[float]


def address_file(home: Home) -> Path:
    return home.data / "daemon.json"
