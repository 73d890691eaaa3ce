"""Made-up screens and queries, for checking the engine on the user's machine."""

import math

from PIL import Image, ImageDraw, ImageFont

QUERIES = ("a line chart with a red spike", "invoice from the dentist", "terminal showing a failed test")

_SIZE = (640, 352)


def invoice() -> Image.Image:
    lines = [
        "Invoice 48213, Harbour Dental",
        "Check-up and cleaning   84.00",
        "X-ray   35.00",
        "Total   119.00",
    ]
    return _window("Mail", lines, "white", "#202020")


def dashboard() -> Image.Image:
    image = _window("API latency", ["p99 by region", "$ pytest: 1 failed, 212 passed"], "#1e1e2e", "#e0e0e0")
    curve = [
        (x, 300 - 15 * math.sin(x / 25) - 150 * math.exp(-(((x - 430) / 14) ** 2))) for x in range(20, 620)
    ]
    ImageDraw.Draw(image).line(curve, "#ff4040", width=3)
    return image


def _window(title: str, lines: list[str], paper: str, ink: str) -> Image.Image:
    image = Image.new("RGB", _SIZE, paper)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(18)
    draw.rectangle((0, 0, _SIZE[0], 30), "#3a6ea5")
    draw.text((10, 4), title, "white", font)
    draw.multiline_text((20, 50), "\n".join(lines), ink, font, spacing=12)
    return image
