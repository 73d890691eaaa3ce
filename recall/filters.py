"""The times and windows that a search is limited to."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from recall.scene import Caption
from recall.times import to_ms

_EARLIEST, _LATEST = -(2**62), 2**62


@dataclass(frozen=True)
class Filter:
    since_ms: int = _EARLIEST
    until_ms: int = _LATEST
    # By the clock on the wall where each frame was recorded, counted as if that were UTC.
    wall_since_ms: int = _EARLIEST
    wall_until_ms: int = _LATEST
    apps: tuple[str, ...] = ()  # parts that the name must hold
    titles: tuple[str, ...] = ()

    def during(self, since: datetime | None, until: datetime | None) -> Self:
        """Narrowed further. A time with no zone is a wall-clock time."""
        narrowed = self
        for moment, end, tighter in ((since, "since_ms", max), (until, "until_ms", min)):
            if moment:
                field = end if moment.tzinfo else f"wall_{end}"
                ms = to_ms(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
                narrowed = replace(narrowed, **{field: tighter(ms, getattr(self, field))})
        return narrowed

    def admits(self, caption: Caption | None) -> bool:
        app, title = (text.casefold() for text in caption or ("", ""))
        return all(part.casefold() in app for part in self.apps) and all(
            part.casefold() in title for part in self.titles
        )
