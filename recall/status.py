"""Asks the daemon for the status, which is quick. Only with none that answers does it load the store."""

from recall.daemon.client import RunningDaemon
from recall.daemon.protocol import Report, Status
from recall.errors import RecallError
from recall.home import Home


def read_status(home: Home) -> Status:
    report = Report()
    if daemon := RunningDaemon.find(home):
        try:
            return daemon.status()
        except RecallError as error:
            report = Report({"recorder": str(error)})

    from recall.daemon.health import gather_status

    return gather_status(home, daemon.pid if daemon else None, report)
