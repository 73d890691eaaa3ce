"""Looks for a word in every place where Recall could have left it."""

import struct
import subprocess
from functools import cache

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

from recall import Recall
from recall.ocr.models import load_model
from recall.ocr.reader import Reader
from recall.pictures.cells import to_image
from recall.pictures.sheets import Sheet
from recall.store import Store
from recall.tokens import skeleton

PAGE, RESERVED = 4096, 32
LOG_HEADER, LOG_FRAME_HEADER = 32, 24
LONGEST_BY_CHANCE = 4  # digits, in a file of random numbers
EVERYWHERE = {"search", "pictures", "sheets", "decrypted"}


def decrypted(home):
    """Every page of the file and its log, free and outdated ones too, which SQLite itself would not show."""
    with Store.open(home) as store:
        key = bytes.fromhex(store.key.secret)
        # Read by another process, since closing the file here would drop this one's locks.
        file, log = (_read_apart(f"{home.store_file}{suffix}") for suffix in ("", "-wal"))
    pages = [(at // PAGE + 1, file[at : at + PAGE]) for at in range(0, len(file), PAGE)]
    for at in range(LOG_HEADER, len(log) - PAGE, LOG_FRAME_HEADER + PAGE):
        pages.append((int.from_bytes(log[at : at + 4]), log[at + LOG_FRAME_HEADER :][:PAGE]))
    return b"".join(_decrypt(key, number, page) for number, page in pages)


def _read_apart(path):
    return subprocess.run(["cat", path], capture_output=True).stdout


def _is_random(path):
    return path.suffix in (".key", ".id") or path.name == "daemon.json"


def _decrypt(key, number, page):
    nonce, (counter,) = page[-RESERVED:][:12], struct.unpack("<I", page[-RESERVED:][12:16])

    def chacha(key, block, data):
        start = struct.pack("<I", ((counter ^ number) + block) % 2**32) + nonce
        return Cipher(algorithms.ChaCha20(key, start), None).decryptor().update(data)

    return chacha(chacha(key, 0, bytes(64))[32:], 1, page[:-RESERVED])


@cache
def _reader():
    return Reader(load_model("default"))


def read_picture_text(picture):
    return " ".join(line.text for line in _reader().read(picture))


class Traces:
    def __init__(self, home):
        self._history = Recall(home.data.parent, notify=lambda _: None)
        with Store.open(home) as store:
            ids = [one for (one,) in store.db.execute("SELECT frame_id FROM pictures")]
            pictures = [self._history.frame(one) for one in ids]
            sheets = [
                Sheet(*row).cells()
                for row in store.db.execute("SELECT number, first_column, data FROM sheets")
            ]
        files = [
            path for path in home.data.parent.rglob("*") if path.is_file() and path != home.settings_file
        ]
        self._texts = {
            "pictures": skeleton(" ".join(map(read_picture_text, pictures))),
            "sheets": skeleton(
                " ".join(read_picture_text(to_image(one.reshape(len(one), -1))) for one in sheets)
            ),
        }
        self._bytes = {
            "decrypted": decrypted(home).lower(),
            "files": b"".join(_read_apart(one) for one in files if not _is_random(one)).lower(),
        }
        self._random = b"".join(map(_read_apart, filter(_is_random, files))).lower()

    def of(self, word):
        """The places that hold it."""
        places = {name for name, text in self._texts.items() if skeleton(word) in text}
        places |= {name for name, data in self._bytes.items() if word.lower().encode() in data}
        if len(word) > LONGEST_BY_CHANCE and word.lower().encode() in self._random:
            places.add("files")
        return places | ({"search"} if self._history.search(f'"{word}"') else set())
