"""Each system's way to run a command at login."""

import plistlib
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from recall.errors import RecallError

NAME, LABEL = "recall", "org.screenrecall.recall"
_DESCRIPTION = "Recall screen history"
_LONGEST_RUN_VALUE = 260
_TRIES_WHILE_DRAINING = 10


class Manager:
    """As it stands, one that reads a file at login and does nothing before."""

    name: str
    file: Path

    def describe(self, command: Sequence[str]) -> bytes:
        raise NotImplementedError

    def is_installed(self) -> bool:
        return self.file.exists()

    def install(self, command: Sequence[str]) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(self.describe(command))

    def start(self) -> bool:
        """False if it cannot before the next login."""
        return False

    def uninstall(self) -> None:
        self.file.unlink()


class Autostart(Manager):
    name = "an autostart entry"

    def __init__(self) -> None:
        self.file = platformdirs.user_config_path() / "autostart" / f"{NAME}.desktop"

    def describe(self, command: Sequence[str]) -> bytes:
        # Escaped once as an argument, and once more as a value.
        quoted = ('"{}"'.format(re.sub(r'(["`$\\])', r"\\\1", one)) for one in command)
        line = " ".join(quoted).replace("\\", "\\\\").replace("%", "%%")
        return (
            f"[Desktop Entry]\nType=Application\nName={_DESCRIPTION}\nExec={line}\nNoDisplay=true\n".encode()
        )


class Systemd(Manager):
    name = "a systemd user unit"

    def __init__(self) -> None:
        self.file = platformdirs.user_config_path() / "systemd/user" / f"{NAME}.service"

    @staticmethod
    def has_graphical_session() -> bool:
        """Plain sway and i3 never reach that target."""
        with suppress(RecallError):
            _run("systemctl", "--user", "is-active", "graphical-session.target")
            return True
        return False

    def describe(self, command: Sequence[str]) -> bytes:
        quoted = ('"{}"'.format(re.sub(r'(["\\])', r"\\\1", one).replace("%", "%%")) for one in command)
        return f"""[Unit]
Description={_DESCRIPTION}
PartOf=graphical-session.target
After=graphical-session.target

[Service]
ExecStart=:{" ".join(quoted)}
Restart=on-failure
RestartSec=5
# A browser that the tray started is no part of it.
KillMode=process

[Install]
WantedBy=graphical-session.target
""".encode()

    def start(self) -> bool:
        for arguments in (["daemon-reload"], ["enable", self.file.name], ["restart", self.file.name]):
            _run("systemctl", "--user", *arguments)
        return True

    def uninstall(self) -> None:
        with suppress(RecallError):  # the manager may not be running
            _run("systemctl", "--user", "disable", "--now", self.file.name)
        (self.file.parent / "graphical-session.target.wants" / self.file.name).unlink(missing_ok=True)
        super().uninstall()


class Launchd(Manager):
    name = "a launchd agent"

    def __init__(self) -> None:
        self.file = Path.home() / "Library/LaunchAgents" / f"{LABEL}.plist"

    def describe(self, command: Sequence[str]) -> bytes:
        # With no shell around it, since the permission to record goes to the first program.
        return plistlib.dumps(
            {
                "Label": LABEL,
                "ProgramArguments": list(command),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "LimitLoadToSessionType": "Aqua",
                "ProcessType": "Interactive",
            }
        )

    def start(self) -> bool:
        with suppress(RecallError):  # or it would go on with the old definition
            _run("launchctl", "bootout", f"{self._domain()}/{LABEL}")
        bootstrap = "launchctl", "bootstrap", self._domain(), str(self.file)
        for _ in range(_TRIES_WHILE_DRAINING):
            with suppress(RecallError):
                _run(*bootstrap)
                return True
            time.sleep(1)
        _run(*bootstrap)
        return True

    def uninstall(self) -> None:
        with suppress(RecallError):
            _run("launchctl", "bootout", f"{self._domain()}/{LABEL}")
        super().uninstall()

    def _domain(self) -> str:
        return f"gui/{Path.home().stat().st_uid}"


if sys.platform == "win32":
    import winreg

    class RunKey(Manager):
        name = "a Run entry in the registry"
        file = Path(r"Software\Microsoft\Windows\CurrentVersion\Run")

        def is_installed(self) -> bool:
            with suppress(FileNotFoundError), self._key() as key:
                return bool(winreg.QueryValueEx(key, NAME))
            return False

        def install(self, command: Sequence[str]) -> None:
            windowless = Path(command[0]).with_name("pythonw.exe")
            if len(line := subprocess.list2cmdline([windowless, *command[1:]])) > _LONGEST_RUN_VALUE:
                raise RecallError(f"Windows starts no command over {_LONGEST_RUN_VALUE} characters: {line}")
            with self._key() as key:
                winreg.SetValueEx(key, NAME, 0, winreg.REG_SZ, line)

        def uninstall(self) -> None:
            with self._key() as key:
                winreg.DeleteValue(key, NAME)

        def _key(self) -> winreg.HKEYType:
            return winreg.CreateKey(winreg.HKEY_CURRENT_USER, str(self.file))

    def managers() -> list[Manager]:
        return [RunKey()]

else:

    def managers() -> list[Manager]:
        """Those that this system may have, the one to use first."""
        if sys.platform == "darwin":
            return [Launchd()]
        return [Systemd(), Autostart()] if Systemd.has_graphical_session() else [Autostart(), Systemd()]


def _run(*command: str) -> None:
    try:
        subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError) as error:
        raise RecallError(
            f"`{' '.join(command)}` failed. {getattr(error, 'stderr', '') or ''}".strip()
        ) from None
