"""One encrypted SQLite file for pictures, text and vectors. All SQL lives in this package."""

from recall.store.store import Store

__all__ = ["Store"]
