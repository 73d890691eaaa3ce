"""Where Recall keeps its files, and how they are kept private."""

import os
import re
import tempfile
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import platformdirs

from recall.errors import RecallError

_NAMES_A_FOLDER = re.compile(rb"^[^#\n]*\bfolder\W*=", re.MULTILINE)


@dataclass(frozen=True)
class Home:
    config: Path
    usual_data: Path

    @classmethod
    def find(cls, root: str | Path | None = None) -> Self:
        """Under `root` or RECALL_HOME if there is one, and otherwise in the platform's usual folders."""
        if root := root or os.environ.get("RECALL_HOME"):
            root = Path(root).expanduser().resolve()
            return cls(root / "config", root / "data")
        folders = platformdirs.PlatformDirs("recall", appauthor=False)
        return cls(folders.user_config_path, folders.user_data_path)

    @cached_property
    def data(self) -> Path:
        """Read here and not through the settings, which are slow to load, and may be at fault elsewhere."""
        written = self.settings_file.read_bytes() if self.settings_file.exists() else b""
        if not _NAMES_A_FOLDER.search(written.replace(b"\0", b"")):
            return self.usual_data
        try:
            folder = tomllib.loads(written.decode("utf-8-sig")).get("storage", {}).get("folder")
            chosen = Path(folder).expanduser() if folder else None
        except (ValueError, TypeError, AttributeError) as error:
            raise RecallError(f"storage.folder cannot be read from {self.settings_file}: {error}.") from None
        if chosen and not chosen.is_dir():  # a new history must not start where a drive should be
            raise RecallError(f"storage.folder, {chosen}, is not there; connect its drive, or make it.")
        return chosen or self.usual_data

    @property
    def settings_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def store_file(self) -> Path:
        return self.data / "recall.db"


def make_private_folder(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def write_private(path: Path, text: str) -> None:
    """Replaces the file, whole or not at all, with one that only this user can read."""
    make_private_folder(path.parent)
    path = path.resolve()  # a link into the user's dotfiles stays a link
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        with open(draft, "w", encoding="utf-8", opener=private_opener) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def private_opener(path: str | Path, flags: int) -> int:
    return os.open(path, flags, 0o600)
