"""The daemon's log, which says what went wrong and never what was on screen."""

import sys
import traceback
from contextlib import suppress
from datetime import datetime

from recall.errors import RecallError, describe


def report(error: BaseException, unless: str | None = None) -> str:
    """The error as a sentence for `status`. It is logged too, `unless` that would repeat this sentence."""
    sentence = describe(error)
    if sentence != unless:
        where = "" if isinstance(error, RecallError) else "".join(traceback.format_tb(error.__traceback__))
        with suppress(OSError):  # a full disk must not hide the problem from `status` as well
            print(f"{where}{datetime.now():%Y-%m-%d %H:%M:%S} {sentence}", file=sys.stderr, flush=True)
    return sentence
