"""Frames' pictures. No other module knows how they are encoded."""

import io

import apsw
from PIL import Image


def encode(image: Image.Image) -> bytes:
    """Pixel-exact. Slow enough to belong outside a transaction."""
    encoded = io.BytesIO()
    image.save(encoded, "WEBP", lossless=True, method=1, quality=60)
    return encoded.getvalue()


class Pictures:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def put(self, frame_id: int, data: bytes) -> None:
        """`data` comes from `encode`, or is an upright RGB picture file."""
        self._db.execute("INSERT INTO pictures VALUES (?, ?)", (frame_id, data))

    def get(self, frame_id: int) -> Image.Image:
        data = self._db.execute("SELECT data FROM pictures WHERE frame_id = ?", (frame_id,)).get
        return Image.open(io.BytesIO(data)).convert("RGB")
