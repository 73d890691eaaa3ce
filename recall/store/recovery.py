"""A store's key in a form that can be written down, with a checksum."""

import base64
import binascii
import re
import textwrap
import zlib

from recall.errors import RecallError

_PREFIX = "RECALL"
_STANDARD, _CROCKFORD = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_WRITE, _READ = str.maketrans(_STANDARD, _CROCKFORD), str.maketrans(_CROCKFORD + "OIL", _STANDARD + "ABB")
_GROUP, _CHARACTERS = 7, 56


def to_recovery_key(secret: str) -> str:
    key = bytes.fromhex(secret)
    letters = base64.b32encode(key + _checksum(key)).decode().translate(_WRITE)
    return "-".join([_PREFIX, *textwrap.wrap(letters, _GROUP)])


def from_recovery_key(typed: str) -> str:
    """Case, spaces and dashes do not matter, nor do O for 0 and I or L for 1."""
    letters = re.sub(r"[\W_]", "", typed.upper()).removeprefix(_PREFIX)
    if len(letters) != _CHARACTERS:
        raise RecallError(
            f"A recovery key has {_CHARACTERS} characters after {_PREFIX}, and this has {len(letters)}."
        )
    try:
        decoded = base64.b32decode(letters.translate(_READ))
    except binascii.Error, ValueError:
        decoded = b""
    if not decoded or decoded[32:] != _checksum(decoded[:32]):
        raise RecallError("The recovery key has a mistake in it.")
    return decoded[:32].hex()


def _checksum(key: bytes) -> bytes:
    return zlib.crc32(key).to_bytes(4)[:3]
