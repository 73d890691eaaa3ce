"""Recall records the screen and answers "when did I see X?"."""

from importlib import import_module
from typing import TYPE_CHECKING

from recall.errors import RecallError

if TYPE_CHECKING:
    from recall.history import Recall

__all__ = ["Recall", "RecallError"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command and the engine do not each load the whole product.
    if name == "Recall":
        return import_module("recall.history").Recall
    raise AttributeError(name)
