"""GNOME lists its windows only to an extension, so Recall ships one."""

import json
import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import platformdirs
from jeepney import DBusAddress, Properties, new_method_call

from recall.capture.desktop import NoWindowList
from recall.capture.session import Session, address_of
from recall.capture.wayland.scripted import Scripted

UUID = "windows@screen-recall"
_EXTENSION = DBusAddress("/org/screenrecall/Windows", "org.gnome.Shell", "org.screenrecall.Windows")
_FIRST_WITH_MODULES, _VERSIONS_AHEAD = 45, 12
_OLD_IMPORTS = (
    "const {Gio, Meta} = imports.gi;\nconst Main = imports.ui.main;\nvar init = () => new Windows();\n"
)


class Gnome(Scripted):
    def __init__(self, session: Session) -> None:
        self._session = session

    def _describe(self) -> str:
        if described := self._session.ask(new_method_call(_EXTENSION, "Describe")):
            return str(described)
        raise NoWindowList(
            "GNOME lists windows only to Recall's extension: run `recall service install` and log in again."
        )


def install_extension(session: Session) -> bool:
    """False if GNOME is not running. It loads a new extension only at login."""
    if not (found := session.ask(Properties(address_of("org.gnome.Shell")).get("ShellVersion"))):
        return False
    version = int(found[1].partition(".")[0])
    script = files(__package__).joinpath("gnome.js").read_text("utf-8")
    versions = range(version, version + _VERSIONS_AHEAD)
    if version < _FIRST_WITH_MODULES:
        script = _OLD_IMPORTS + re.sub(r"^import .*\n|^export default ", "", script, flags=re.MULTILINE)
        versions = range(version, _FIRST_WITH_MODULES)
    metadata = {"uuid": UUID, "name": "Recall", "description": "Lets Recall hide private windows."}
    _folder().mkdir(parents=True, exist_ok=True)
    (_folder() / "extension.js").write_text(script, "utf-8")
    (_folder() / "metadata.json").write_text(
        json.dumps(metadata | {"shell-version": list(map(str, versions))})
    )
    _set_enabled(True)
    return True


def remove_extension() -> None:
    if _folder().exists():
        _set_enabled(False)
        shutil.rmtree(_folder())


def _set_enabled(enabled: bool) -> None:
    """`gnome-extensions enable` refuses one that the shell has not loaded yet."""
    key = ["org.gnome.shell", "enabled-extensions"]
    names = set(re.findall("'(.*?)'", subprocess.check_output(["gsettings", "get", *key], text=True)))
    subprocess.run(
        ["gsettings", "set", *key, str(sorted(names | {UUID} if enabled else names - {UUID}))], check=True
    )


def _folder() -> Path:
    return platformdirs.user_data_path() / "gnome-shell/extensions" / UUID
