"""Errors whose message is written for the user: one sentence that names the cause."""


class RecallError(Exception):
    """Something that the user can act on. The message never holds screen text or a title."""


class ModelError(RecallError):
    """A model cannot be fetched, loaded or run."""


class StoreError(RecallError):
    """The store or its key cannot be used."""


def is_out_of_memory(error: BaseException) -> bool:
    # torch and onnxruntime say so only in the message.
    return isinstance(error, MemoryError) or "out of memory" in str(error) or "allocate memory" in str(error)


def describe(error: BaseException) -> str:
    """A sentence that is safe to show and to log."""
    if isinstance(error, RecallError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
    if is_out_of_memory(error):
        return "There is not enough memory."
    # A library's message may quote its input, and that can be screen text.
    return f"Unexpected {type(error).__name__}."
