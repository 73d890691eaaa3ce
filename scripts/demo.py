"""Records a scripted desktop under Xvfb in a scratch folder, then searches it with the real commands."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from desktop import PYTHON_DOCS, Desktop
from measuring import COMMAND, use_home

TWO_CAPTURES_SECONDS = 4


def recall(*arguments: str, quiet: bool = False) -> str:
    if not quiet:
        print(f"\n$ recall {shlex.join(arguments)}", flush=True)
    output = subprocess.PIPE if quiet else None
    return subprocess.run([*COMMAND, *arguments], check=True, text=True, stdout=output).stdout


def main() -> None:
    scratch = Path(tempfile.mkdtemp(prefix="recall-demo-"))
    use_home(scratch)  # with no visual model, which is a 4.3 GB download
    with Desktop() as desktop:
        os.environ["DISPLAY"] = desktop.display
        desktop.open_browser((0, 0, 1300, 1050), PYTHON_DOCS / "tutorial/appetite.html")
        recall("start")
        try:
            print("\nReading a page, then typing in a terminal...", flush=True)
            time.sleep(TWO_CAPTURES_SECONDS)
            desktop.open_terminal((1000, 560, 880, 460))
            desktop.type("echo order more marmalade\n")
            time.sleep(TWO_CAPTURES_SECONDS)
        finally:
            recall("stop")
    recall("index")
    recall("search", "marmalade")
    recall("search", "desk", "calculator")
    best = json.loads(recall("search", "marmalade", "--json", quiet=True))[0]
    recall("show", str(best["id"]), "--out", str(scratch / "marmalade.png"))
    print(f"\nThe recording and that picture are in {scratch}. Set RECALL_HOME to it to search on.")


if __name__ == "__main__":
    main()
