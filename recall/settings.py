"""The user's settings, in a TOML file that keeps their comments."""

import difflib
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import psutil
import tomlkit
from pydantic import (
    BaseModel,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from tomlkit.exceptions import TOMLKitError

from recall.embed.source import DEFAULT_ENCODER, DEFAULT_MODEL, SCRIPT_ENCODER, ModelSource, is_hub_name
from recall.errors import RecallError
from recall.home import write_private
from recall.ocr.models import Script
from recall.times import parse_duration

_DEFAULT_MEMORY_LIMIT = 6 * 10**9
_SMALLEST_STORE = 10**6
_SIZE = re.compile(r"\d+(\.\d+)? ?[KMGT]i?B", re.IGNORECASE)
_to_bytes = TypeAdapter(ByteSize).validate_python
# Each with the words that it takes in place of a path.
_PATH_SETTINGS = {
    "model": ["off"],
    "other_scripts": ["auto", "off"],
    "frame_adapter": [""],
    "query_adapter": [""],
}


def _is_the_same_from_any_folder(name: str, info: ValidationInfo) -> str:
    words = _PATH_SETTINGS[str(info.field_name)]
    if name in words or is_hub_name(name) or Path(name).expanduser().is_absolute():
        return name
    raise ValueError(f"it must be a hub name, a full path, or {' or '.join(map(repr, words))}")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class CaptureSettings(_Section):
    interval: float = Field(default=2.0, ge=0.05, le=3600)

    @field_validator("interval", mode="before")
    @classmethod
    def _accept_units(cls, value: object) -> object:
        if isinstance(value, str):
            with suppress(ValueError):
                return float(value)
            with suppress(RecallError):
                return parse_duration(value).total_seconds()
        return value


class TextSettings(_Section):
    script: Script = "default"


class MeaningSettings(_Section):
    model: str = DEFAULT_ENCODER
    other_scripts: str = "auto"

    @property
    def script_model(self) -> str:
        """Empty for none. Whoever has chosen their own model gets no download that they did not ask for."""
        if self.other_scripts == "auto":
            return SCRIPT_ENCODER if self.model == DEFAULT_ENCODER else ""
        return "" if self.other_scripts == "off" else self.other_scripts

    @property
    def enabled(self) -> bool:
        return self.model != "off"

    _check_paths = field_validator("model", "other_scripts")(_is_the_same_from_any_folder)


class IndexingSettings(_Section):
    cores: float = Field(default=0.5, ge=0.01, le=1024)


class PrivacySettings(_Section):
    exclusions: bool = True
    exclude_apps: list[str] = []
    exclude_titles: list[str] = []
    trusted_browsers: list[str] = []

    @field_validator("exclude_apps", "exclude_titles", "trusted_browsers", mode="before")
    @classmethod
    def _is_a_list_of_names(cls, rules: object) -> object:
        if isinstance(rules, list) and all(isinstance(rule, str) and rule.strip() for rule in rules):
            return rules
        raise ValueError('it must be a list of names, none of them blank, such as ["Signal", "My Bank"]')


class StorageSettings(_Section):
    folder: str = ""
    max_size: str = "20GB"
    keep_days: float = Field(default=0, ge=0, le=100_000)  # 0 for no limit

    @property
    def max_size_bytes(self) -> int:
        return _to_bytes(self.max_size)

    @property
    def usable_bytes(self) -> int:
        """Short of the limit, by room for what is recorded while the oldest frames are being let go."""
        return round(0.95 * self.max_size_bytes)

    def keep_since_ms(self, now: float) -> int | None:
        """It moves by up to an hour at once, since whole runs are far cheaper to erase than frames."""
        if not self.keep_days:
            return None
        step = 3600 * min(self.keep_days, 1)
        return round(1000 * step * ((now - 86_400 * self.keep_days) // step))

    @field_validator("folder")
    @classmethod
    def _is_a_full_path(cls, folder: str) -> str:
        if not folder or Path(folder).expanduser().is_absolute():
            return folder
        raise ValueError("it must be a full path, or '' for the usual folder")

    @field_validator("max_size", mode="before")
    @classmethod
    def _is_a_size(cls, size: object) -> object:
        if _SIZE.fullmatch(str(size)) and _to_bytes(str(size)) >= _SMALLEST_STORE:
            return size
        raise ValueError("it must be a size with its unit, such as 20GB, and at least 1MB")


class VisualSettings(_Section):
    model: str = DEFAULT_MODEL
    frame_adapter: str = ""
    query_adapter: str = ""
    device: str = "auto"
    dtype: Literal["auto", "int8", "bfloat16", "float16", "float32"] = "auto"
    memory_limit: str = "auto"

    @property
    def enabled(self) -> bool:
        return self.model != "off"

    @property
    def source(self) -> ModelSource:
        return ModelSource(self.model, self.frame_adapter, self.query_adapter)

    @property
    def memory_limit_bytes(self) -> int:
        if self.memory_limit == "auto":
            return min(_DEFAULT_MEMORY_LIMIT, psutil.virtual_memory().total // 2)
        return _to_bytes(self.memory_limit)

    _check_paths = field_validator("model", "frame_adapter", "query_adapter")(_is_the_same_from_any_folder)

    @field_validator("memory_limit", mode="before")
    @classmethod
    def _is_a_size(cls, size: object) -> object:
        if size == "auto" or _SIZE.fullmatch(str(size)):
            return size
        raise ValueError("it must be auto, or a size with its unit, such as 4GB")

    @field_validator("device")
    @classmethod
    def _is_a_device(cls, device: str) -> str:
        if device in ("auto", "cpu", "cuda", "mps") or re.fullmatch(r"cuda:\d+", device):
            return device
        raise ValueError("it must be auto, cpu, cuda, cuda:N or mps")


class Settings(_Section):
    capture: CaptureSettings = CaptureSettings()
    indexing: IndexingSettings = IndexingSettings()
    meaning: MeaningSettings = MeaningSettings()
    privacy: PrivacySettings = PrivacySettings()
    storage: StorageSettings = StorageSettings()
    text: TextSettings = TextSettings()
    visual: VisualSettings = VisualSettings()

    def by_key(self) -> dict[str, Any]:
        sections = self.model_dump()
        return {f"{name}.{key}": value for name in sections for key, value in sections[name].items()}


def load_settings(path: Path) -> Settings:
    return _parse_settings(path, path.read_bytes() if path.exists() else b"")


@lru_cache(1)  # the daemon asks every second, and a search each time
def _parse_settings(path: Path, _content: bytes) -> Settings:
    return _validate(_read(path), f" in {path}")


def change_setting(path: Path, key: str, typed: str) -> Settings:
    """Sets a key to a value as typed in a shell. The file is left alone unless the result is valid."""
    require_key(key)
    value: object = typed
    section, name = key.split(".")
    if (
        name in _PATH_SETTINGS
        and typed not in ("", "off", *_PATH_SETTINGS[name])
        and (typed.startswith(".") or Path(typed).exists())
    ):
        value = str(Path(typed).resolve())
    with suppress(TOMLKitError):
        value = tomlkit.value(typed)
    document = _read(path)
    if not isinstance(document.get(section), dict):
        document[section] = {}
    document[section][name] = value
    settings = _validate(document, "")
    write_private(path, tomlkit.dumps(document))
    return settings


def require_key(key: str) -> None:
    if key not in Settings().by_key():
        raise _unknown(key, "")


def _read(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return tomlkit.document()
    except (TOMLKitError, UnicodeDecodeError) as error:
        raise RecallError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def _validate(document: tomlkit.TOMLDocument, where: str) -> Settings:
    try:
        return Settings.model_validate(document.unwrap())
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            inner = next(iter(first["input"]), "") if isinstance(first["input"], dict) else ""
            raise _unknown(f"{key}.{inner}" if inner else key, where) from None
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        choices = re.findall(r"'(\w+)'", reason) if first["type"] == "literal_error" else []
        near = difflib.get_close_matches(str(first["input"]).lower(), choices, n=1)
        advice = f"did you mean {near[0]}?" if near else f"{reason}."
        raise RecallError(f"{key}{where} cannot be {first['input']!r}: {advice}") from None


def _unknown(key: str, where: str) -> RecallError:
    keys = list(Settings().by_key())
    near = difflib.get_close_matches(key, keys, n=1)
    advice = f"did you mean {near[0]}?" if near else f"the settings are {', '.join(keys)}."
    return RecallError(f"{key}{where} is not a setting; {advice}")
