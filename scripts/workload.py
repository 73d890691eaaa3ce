"""What is known about a frame of a recorded workload, besides its pixels."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from recall.scene import Window


class Notes(BaseModel):
    windows: list[Window] = []
    words: list[str] = []  # that the page in front really shows, according to the browser

    @classmethod
    def beside(cls, frame: Path) -> Self:
        """Empty for a picture that is not from a workload."""
        file = frame.with_suffix(".json")
        return cls.model_validate_json(file.read_bytes()) if file.exists() else cls()

    def save_beside(self, frame: Path) -> None:
        frame.with_suffix(".json").write_text(self.model_dump_json(), encoding="utf-8")
