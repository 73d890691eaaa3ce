"""The stream engine: Qwen3-VL-Embedding vectors for screens, paying only for what changed."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recall.embed.engine import Engine
    from recall.embed.plan import Method

__all__ = ["Engine", "Method"]


def __getattr__(name: str) -> object:
    # These bring in torch and numpy, which those who only locate a model must not pay for.
    if module := {"Engine": "engine", "Method": "plan"}.get(name):
        return getattr(import_module(f"recall.embed.{module}"), name)
    raise AttributeError(name)
