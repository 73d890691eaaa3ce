"""Reads whole frames with RapidOCR, whose wheel holds its models."""

import os

import numpy as np
from PIL import Image

from recall.scene import Box, Line

# onnxruntime reports to its maker unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from rapidocr import RapidOCR

LONGEST_SIDE = 5120  # larger pictures are shrunk to this, which bounds the detector's memory


class Reader:
    def __init__(self) -> None:
        self._ocr = RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.max_side_len": LONGEST_SIDE,
                "Det.limit_type": "max",
                "Det.limit_side_len": LONGEST_SIDE,
                # Screen text is upright, and the orientation classifier turns some of it upside down.
                "Global.use_cls": False,
                # Most lines are short. Alone, and with little padding, they cost only their own width.
                "Rec.rec_batch_num": 1,
                "Rec.rec_img_shape": [3, 48, 96],
            }
        )

    def read(self, image: Image.Image) -> list[Line]:
        result = self._ocr(image)
        # With no legible text, the result is of another class, which lacks these.
        texts, corners = getattr(result, "txts", None), getattr(result, "boxes", None)
        if not texts or corners is None:
            return []
        return [Line(text.strip(), _enclose(points)) for text, points in zip(texts, corners, strict=True)]


def _enclose(points: np.ndarray) -> Box:
    left, top = map(int, points.min(axis=0))
    right, bottom = map(int, points.max(axis=0))
    return Box(left, top, right - left, bottom - top)
