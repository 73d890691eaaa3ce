"""The icon's three looks, which differ in shape as well as colour."""

from functools import cache
from typing import Literal

from PIL import Image, ImageDraw

type Look = Literal["recording", "paused", "trouble"]

COLOURS = {"recording": "#3b6cf6", "paused": "#e0a000", "trouble": "#d93036"}
_STROKES = {
    "recording": [[(128, 60), (128, 128), (172, 164)]],
    "paused": [[(100, 80), (100, 176)], [(156, 80), (156, 176)]],
    "trouble": [[(128, 56), (128, 148)], [(128, 172), (128, 200)]],
}


@cache
def draw_icon(look: Look) -> Image.Image:
    # Clear parts keep the colour, since an X11 tray shows no transparency.
    icon = Image.new("RGBA", (256, 256), f"{COLOURS[look]}00")
    pen = ImageDraw.Draw(icon)
    pen.ellipse((8, 8, 248, 248), COLOURS[look])
    for stroke in _STROKES[look]:
        pen.line(stroke, "white", 28, "curve")
    return Image.merge("RGBA", [band.reduce(4) for band in icon.split()])
