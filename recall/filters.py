"""The times and windows that a search is limited to."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from recall.scene import Caption
from recall.times import to_ms
from recall.tokens import fold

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
    other_apps: tuple[str, ...] = ()  # parts that it must not
    other_titles: tuple[str, ...] = ()

    @classmethod
    def of(cls, app: str, title: str) -> Self:
        """Either may be empty."""
        return cls(apps=(app,) if app else (), titles=(title,) if title else ())

    def during(self, since: datetime | None, until: datetime | None) -> Self:
        """Narrowed further. A time with no zone is a wall-clock time."""
        narrowed = self
        for moment, end, tighter in ((since, "since_ms", max), (until, "until_ms", min)):
            if moment:
                field = end if moment.tzinfo else f"wall_{end}"
                ms = to_ms(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
                narrowed = replace(narrowed, **{field: tighter(ms, getattr(self, field))})
        return narrowed

    @property
    def times_only(self) -> Self:
        return replace(self, apps=(), titles=(), other_apps=(), other_titles=())

    @property
    def names_times(self) -> bool:
        return self.times_only != Filter()

    @property
    def names_windows(self) -> bool:
        return bool(self.apps or self.titles or self.other_apps or self.other_titles)

    def admits(self, caption: Caption | None) -> bool:
        if not self.names_windows:
            return True
        app, title = map(fold, caption or ("", ""))
        rules = [
            (app, self.apps, True),
            (title, self.titles, True),
            (app, self.other_apps, False),
            (title, self.other_titles, False),
        ]
        return all((fold(part) in text) == wanted for text, parts, wanted in rules for part in parts)
