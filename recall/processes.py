"""Names for processes that stay true when a pid is used again."""

import os
import sys

import psutil

_STANDARD_ERROR = 2


def this_process() -> str:
    return _name(psutil.Process())


def find_process(name: str) -> psutil.Process | None:
    """The process, if it is still running."""
    try:
        process = psutil.Process(int(name.partition(":")[0]))
        return process if _name(process) == name and process.status() != psutil.STATUS_ZOMBIE else None
    except psutil.Error:
        return None


def name_of(pid: int | None) -> str:
    """The program's, or "" if that cannot be known."""
    try:
        return psutil.Process(pid).name() if pid else ""
    except psutil.Error:
        return ""


def forbid_core_dumps() -> None:
    """For this process and its children, whose memory holds the key and the screen."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def fill_standard_streams() -> None:
    """One that was closed would become the next file or pipe to be opened, and be closed again in a child."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= _STANDARD_ERROR:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _name(process: psutil.Process) -> str:
    # psutil hashes the pid with a start time that, unlike create_time(), ignores changes of the clock.
    return f"{process.pid}:{hash(process)}"
