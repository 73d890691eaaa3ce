"""What a search takes and gives, in plain types that load at once and travel as JSON."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Self

from recall.filters import Filter
from recall.scene import Box


@dataclass(frozen=True)
class LooksVector:
    maker: tuple[str, str]
    values: list[float]


@dataclass(frozen=True)
class Request:
    text: str
    within: Filter
    limit: int
    now: datetime  # the asker's, with their UTC offset
    text_vector: LooksVector | None = None  # of the `looks_text` of an earlier answer
    like: LooksVector | int | None = None  # a picture's, or a frame's id

    def to_json(self) -> str:
        return json.dumps(self, default=lambda one: one.isoformat() if one is self.now else vars(one))


@dataclass(frozen=True)
class Stretch:
    id: int  # of its best frame
    start: datetime
    end: datetime

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=_with_iso_times)


@dataclass(frozen=True)
class Hit(Stretch):
    """A stretch of time during which the thing was on screen."""

    app: str | None
    title: str | None
    monitor: str | None
    snippet: str
    source: str | None  # the best frame's file, if it was imported
    offset: float | None  # seconds into that, if it is a video
    routes: list[str]
    highlights: list[tuple[int, int]]  # the start and end of each match in the snippet
    boxes: list[Box]  # of the matching lines, on the best frame
    also: list[Stretch]  # other sightings of the same thing


@dataclass
class Answer:
    hits: list[Hit] = field(default_factory=list)
    reading: str = ""  # how the query was read, if not simply as text
    notices: list[str] = field(default_factory=list)  # why it may be incomplete
    looks_text: str | None = None  # for the visual model to embed, if that route has yet to be asked

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        for hit in fields["hits"]:
            for stretch in (hit, *hit["also"]):
                stretch |= {name: datetime.fromisoformat(stretch[name]) for name in ("start", "end")}
            hit["also"] = [Stretch(**stretch) for stretch in hit["also"]]
            hit["boxes"] = [Box(*box) for box in hit["boxes"]]
            hit["highlights"] = list(map(tuple, hit["highlights"]))
        return cls([Hit(**hit) for hit in fields.pop("hits")], **fields)


def _with_iso_times(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name: one.isoformat(timespec="seconds") if isinstance(one, datetime) else one for name, one in fields
    }
