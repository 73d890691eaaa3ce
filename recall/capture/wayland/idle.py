"""How long the user has been away: GNOME says, and elsewhere swayidle can tell."""

import os
import shutil
import subprocess
import threading
import time
from typing import IO

from jeepney import DBusAddress, new_method_call

from recall.capture.session import Session

_MUTTER = DBusAddress("/org/gnome/Mutter/IdleMonitor/Core", *["org.gnome.Mutter.IdleMonitor"] * 2)


class IdleWatch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._helper: subprocess.Popen[bytes] | None = None
        self._idle_since: float | None = None

    def seconds(self) -> float:
        if (milliseconds := self._session.ask(new_method_call(_MUTTER, "GetIdletime"))) is not None:
            return float(milliseconds) / 1000
        if not self._helper and shutil.which("swayidle"):
            # Without -C it would also carry out the user's own rules, and lock the screen.
            command = ["swayidle", "-C", os.devnull, "timeout", "1", "echo idle", "resume", "echo busy"]
            self._helper = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            threading.Thread(target=self._follow, args=(self._helper.stdout,), daemon=True).start()
        return time.monotonic() - since if (since := self._idle_since) else 0

    def close(self) -> None:
        if self._helper:
            self._helper.kill()
            self._helper.wait()

    def _follow(self, lines: IO[bytes]) -> None:
        with lines:
            for line in lines:
                self._idle_since = time.monotonic() - 1 if line == b"idle\n" else None
        self._idle_since = None
