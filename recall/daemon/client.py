"""Finds, starts, stops and questions the daemon from another process."""

import http.client
import json
import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import psutil

from recall.daemon.protocol import HOST, Address, Download, Pending, Report, Status, address_file
from recall.errors import RecallError
from recall.home import Home, make_private_folder, private_opener
from recall.processes import find_process
from recall.search.messages import Answer, LooksVector, Request

COMMAND = sys.executable, "-P", "-m", "recall"
ALREADY_RUNNING = 3  # the exit status of a second daemon

_LONGEST_LOG = 10**6
_START_SECONDS = 90
_STOP_SECONDS = 15
_STOP_REQUEST_SECONDS = 2
_REPORT_SECONDS = 10
_QUERY_SECONDS = 600  # a cold model on a slow CPU


class RunningDaemon:
    def __init__(self, address: Address, process: psutil.Process) -> None:
        self._address = address
        self._process = process
        self.pid = process.pid

    @classmethod
    def find(cls, home: Home) -> Self | None:
        try:
            address = Address(**json.loads(address_file(home).read_bytes()))
        except FileNotFoundError, ValueError, TypeError:
            return None
        process = find_process(address.process)
        return cls(address, process) if process else None

    @classmethod
    def start(cls, home: Home) -> Self:
        """Starts a daemon that outlives this process, and returns once it has tried its first frame."""
        from recall.store import Store

        with Store.open(home):  # any trouble with the key is best reported from here
            pass
        child = launch(home, "start", "--foreground")
        deadline = time.monotonic() + _START_SECONDS
        while not (daemon := cls.find(home)):
            if child.poll() not in (None, ALREADY_RUNNING) or time.monotonic() > deadline:
                child.kill()
                raise RecallError(f"Recall did not start; see {log_file(home)}.")
            time.sleep(0.05)
        return daemon

    def stop(self) -> None:
        """Returns once it has gone. Every write is a transaction, so even killing it loses nothing."""
        with suppress(psutil.NoSuchProcess):
            try:  # Windows has no signal that asks nicely
                self._request("POST", "/stop", _STOP_REQUEST_SECONDS)
            except RecallError:
                self._process.terminate()
            deadline = time.monotonic() + _STOP_SECONDS
            while find_process(self._address.process):
                if time.monotonic() > deadline:
                    self._process.kill()
                time.sleep(0.05)

    def report(self) -> Report:
        return Report(**_with_download(self._request("GET", "/report", _REPORT_SECONDS)))

    def status(self) -> Status:
        fields = _with_download(self._request("GET", "/status", _REPORT_SECONDS))
        return Status(pending=Pending(**fields.pop("pending")), **fields)

    def hurry(self) -> None:
        """Lifts its CPU budget for a few seconds."""
        self._request("POST", "/hurry", _REPORT_SECONDS)

    def ticket(self) -> str:
        """An address that opens the page once, for this user."""
        return str(self._request("POST", "/ticket", _REPORT_SECONDS))

    def drop_caches(self) -> None:
        self._request("POST", "/drop_caches", _REPORT_SECONDS)

    def search(self, request: Request) -> Answer:
        body = request.to_json().encode()
        return Answer.from_json(self._request("POST", "/search", _QUERY_SECONDS, body, "application/json"))

    def embed(self, text_or_png: str | bytes) -> LooksVector:
        body = text_or_png.encode() if isinstance(text_or_png, str) else text_or_png
        kind = "text/plain" if isinstance(text_or_png, str) else "image/png"
        return LooksVector(**self._request("POST", "/embed", _QUERY_SECONDS, body, kind))

    def _request(self, method: str, path: str, timeout: float, body: bytes = b"", kind: str = "") -> Any:
        headers = {"Authorization": f"Bearer {self._address.token}", "Content-Type": kind}
        try:
            # Not urllib, which would hand the request to any proxy that the environment names.
            with closing(http.client.HTTPConnection(HOST, self._address.port, timeout=timeout)) as connection:
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                content = response.read()
        except OSError, http.client.HTTPException:
            raise RecallError(f"The recorder (pid {self.pid}) does not answer; stop and start it.") from None
        if response.status != http.client.OK:
            raise RecallError(content.decode(errors="replace"))
        return json.loads(content)


def launch(home: Home, *arguments: str) -> subprocess.Popen[bytes]:
    """Runs a command of ours in the background, with its errors in the log. It may outlive this process."""
    environment = dict(os.environ)
    if environment.get("RECALL_HOME"):
        environment["RECALL_HOME"] = str(home.config.parent)  # it may be relative to this folder
    make_private_folder(home.data)
    with open(log_file(home), "a", opener=private_opener) as log:
        if log.tell() > _LONGEST_LOG:
            log.truncate(0)
        return subprocess.Popen(
            [*COMMAND, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd=home.data,
            env=environment,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def log_file(home: Home) -> Path:
    return home.data / "daemon.log"


def _with_download(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"download": fields["download"] and Download(**fields["download"])}
