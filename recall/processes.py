"""Names for processes that stay true when a pid is used again."""

import psutil


def this_process() -> str:
    return _name(psutil.Process())


def find_process(name: str) -> psutil.Process | None:
    """The process, if it is still running."""
    try:
        process = psutil.Process(int(name.partition(":")[0]))
        return process if _name(process) == name and process.status() != psutil.STATUS_ZOMBIE else None
    except psutil.Error:
        return None


def _name(process: psutil.Process) -> str:
    # psutil hashes the pid with a start time that, unlike create_time(), ignores changes of the clock.
    return f"{process.pid}:{hash(process)}"
