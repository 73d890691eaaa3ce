"""From a picture to the grid of pixel blocks that the model sees."""

import math

import numpy as np
from PIL import Image

from recall.errors import ModelError

PATCH = 16
BLOCK = 32  # 2x2 patches, which the vision tower merges into one token
PATCHES_PER_BLOCK = 4
MAX_WIDTH = 1280
MAX_PIXELS = 1280 * 720
MIN_PIXELS = 4 * BLOCK * BLOCK


def to_rgb(image: Image.Image) -> Image.Image:
    """Eight-bit colour, with transparency laid on white."""
    if image.mode.startswith("I;16"):  # convert() would clip these to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def model_size(width: int, height: int) -> tuple[int, int]:
    """The size that the model sees: whole blocks, near the picture's own shape, within the pixel budget."""
    if width > MAX_WIDTH:
        width, height = MAX_WIDTH, max(1, round(height * MAX_WIDTH / width))
    columns, rows = (max(1, round(side / BLOCK)) for side in (width, height))
    area = columns * rows * BLOCK * BLOCK
    if area > MAX_PIXELS:
        shrink = math.sqrt(width * height / MAX_PIXELS)
        columns, rows = (math.floor(side / shrink / BLOCK) for side in (width, height))
    elif area < MIN_PIXELS:
        grow = math.sqrt(MIN_PIXELS / (width * height))
        columns, rows = (math.ceil(side * grow / BLOCK) for side in (width, height))
    if not columns or not rows:
        raise ModelError("The picture is too narrow for its height to be seen by the visual model.")
    return columns * BLOCK, rows * BLOCK


def as_model_sees(image: Image.Image) -> Image.Image:
    size = model_size(*image.size)
    return to_rgb(image).resize(size, Image.Resampling.BICUBIC)
