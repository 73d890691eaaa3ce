"""The stream engine: Qwen3-VL-Embedding vectors for screens, paying only for what changed."""

from importlib import import_module
from typing import TYPE_CHECKING

from recall.embed.plan import Method

if TYPE_CHECKING:
    from recall.embed.engine import Engine

__all__ = ["Engine", "Method"]


def __getattr__(name: str) -> object:
    # Engine brings in torch, which those who only locate a model must not pay for.
    if name == "Engine":
        return import_module("recall.embed.engine").Engine
    raise AttributeError(name)
