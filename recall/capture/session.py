"""What a Linux desktop says of itself over D-Bus. One with no bus or no such service counts as unlocked."""

import os
import time
from contextlib import suppress
from typing import Any, Literal

import psutil
from jeepney import DBusAddress, DBusErrorResponse, Message, MessageFlag, Properties, new_method_call
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg

from recall.errors import RecallError

# These tell nobody that they are running.
LOCKERS = {"i3lock", "slock", "xlock", "xsecurelock", "xtrlock", "swaylock", "hyprlock", "gtklock", "waylock"}

_SCREENSAVERS = {
    f"org.{desktop}.ScreenSaver" for desktop in ("freedesktop", "gnome", "cinnamon", "mate", "xfce")
}
_LOGIN = DBusAddress(
    "/org/freedesktop/login1/session/auto", "org.freedesktop.login1", "org.freedesktop.login1.Session"
)
_LIST_NAMES, _GET_LOCKED_HINT = message_bus.ListNames(), Properties(_LOGIN).get("LockedHint")
_PATIENCE_SECONDS, _RETRY_SECONDS = 5, 10

type Bus = Literal["SESSION", "SYSTEM"]


def address_of(service: str) -> DBusAddress:
    """For a service whose object and interface are named as it is."""
    return DBusAddress("/" + service.replace(".", "/"), service, service)


class Session:
    def __init__(self) -> None:
        self._buses: dict[Bus, DBusConnection] = {}
        self._retry_at: dict[Bus, float] = {}

    def is_locked(self) -> bool:
        savers = _SCREENSAVERS & {*(self.ask(_LIST_NAMES) or ())}
        is_saving = any(self.ask(new_method_call(address_of(name), "GetActive")) for name in savers)
        return is_saving or self.ask(_GET_LOCKED_HINT, "SYSTEM") == ("b", True)

    def has(self, service: str) -> bool:
        return bool(self.ask(message_bus.NameHasOwner(service)))

    def connection(self, bus: Bus = "SESSION") -> DBusConnection | None:
        if bus not in self._buses and time.monotonic() >= self._retry_at.get(bus, 0):
            self._retry_at[bus] = time.monotonic() + _RETRY_SECONDS
            with suppress(KeyError, OSError, RuntimeError, ValueError):  # no address, or nothing usable there
                self._buses[bus] = open_dbus_connection(bus)
        return self._buses.get(bus)

    def ask(self, question: Message, bus: Bus = "SESSION") -> Any:
        """The first value of the answer, or None if there is nobody to give it. No service is started."""
        if not (connection := self.connection(bus)):
            return None
        question.header.flags |= MessageFlag.no_auto_start
        try:
            with suppress(DBusErrorResponse):
                reply = connection.send_and_get_reply(question, timeout=_PATIENCE_SECONDS)
                return next(iter(unwrap_msg(reply)), None)
            return None
        except OSError:
            raise RecallError("The desktop does not answer on D-Bus, so the screen may be locked.") from None

    def close(self) -> None:
        for connection in self._buses.values():
            connection.close()


class LockerWatch:
    """Finds a locker among the user's processes, looking at each only while it is new."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._cleared: set[int] = set()  # seen twice, since at first it may not have had its name yet

    def is_locked(self) -> bool:
        pids = set(psutil.pids())
        lockers = set(filter(_is_locker, pids - self._cleared))
        self._seen, self._cleared = pids, pids & self._seen - lockers
        return bool(lockers)


def _is_locker(pid: int) -> bool:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        is_mine = process.uids().real == os.getuid()
        return is_mine and process.name() in LOCKERS and process.status() != psutil.STATUS_ZOMBIE
    return False
