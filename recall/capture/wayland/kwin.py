"""KWin lists its windows only to a script, which Recall loads for as long as it records."""

from contextlib import suppress
from importlib.resources import files

from jeepney import DBusAddress, MatchRule, Message, Properties, new_method_call, new_method_return
from jeepney.bus_messages import message_bus

from recall.capture.desktop import NoWindowList
from recall.capture.session import Session
from recall.capture.wayland.scripted import Scripted
from recall.errors import RecallError

_NAME = "org.screenrecall.Windows"
_SCRIPTING = DBusAddress("/Scripting", "org.kde.KWin", "org.kde.kwin.Scripting")
_EFFECTS = DBusAddress("/Effects", "org.kde.KWin", "org.kde.kwin.Effects")
_REARRANGING = set("overview windowview presentwindows desktopgrid slide cube zoom magnifier".split())
_PATIENCE_SECONDS = 1


class KWin(Scripted):
    def __init__(self) -> None:
        self._session = Session()
        self._held: Message | None = None  # the script's last call, whose answer makes it list again

    def shows_overview(self) -> bool:
        _, effects = self._session.ask(Properties(_EFFECTS).get("activeEffects")) or ("as", [])
        return not _REARRANGING.isdisjoint(effects)

    def close(self) -> None:
        with suppress(RecallError):
            self._unload()
        self._session.close()

    def _describe(self) -> str:
        if bus := self._session.connection():
            with bus.filter(MatchRule(type="method_call", interface=_NAME)) as calls:
                # KWin gives up on a call after 25 seconds, as in a pause, and then the script is loaded anew.
                for _ in range(2):
                    held, self._held = self._held, None
                    if held:
                        bus.send(new_method_return(held))
                    else:
                        self._load()
                    with suppress(TimeoutError):
                        self._held = call = bus.recv_until_filtered(calls, timeout=_PATIENCE_SECONDS)
                        return str(call.body[0])
        raise NoWindowList("KWin does not run Recall's script, which lists its windows.")

    def _load(self) -> None:
        self._unload()
        self._session.ask(message_bus.RequestName(_NAME))
        script = str(files(__package__).joinpath("kwin.js"))
        self._session.ask(new_method_call(_SCRIPTING, "loadScript", "ss", (script, _NAME)))
        self._session.ask(new_method_call(_SCRIPTING, "start"))

    def _unload(self) -> None:
        self._session.ask(new_method_call(_SCRIPTING, "unloadScript", "s", (_NAME,)))
