"""Apple Vision and the other scripts' models cannot be had here, so the bundled model stands in for both."""

import hashlib
import sys
import threading
from contextlib import nullcontext
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace
from typing import get_args
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest
from rapidocr.inference_engine.base import InferSession

from recall import RecallError
from recall.ocr import models
from recall.ocr.reader import Reader
from recall.scene import Box
from tests.support import text_picture

PICTURE = text_picture("Invoice 48213", "due on Friday")


@pytest.fixture
def listings(monkeypatch):
    """Points each of RapidOCR's recognisers at a local server."""
    bundled = models.bundled("rec")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=bundled.parent)) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        listings = list(InferSession.model_info.onnxruntime["PP-OCRv5"].rec.values())
        for listed in listings:
            monkeypatch.setitem(listed, "model_dir", f"http://127.0.0.1:{server.server_port}/{bundled.name}")
            monkeypatch.setitem(listed, "SHA256", hashlib.sha256(bundled.read_bytes()).hexdigest())
        yield listings
        server.shutdown()


@pytest.mark.parametrize("script", get_args(models.Script)[1:])
def test_each_script_has_a_model_that_is_downloaded_once(listings, script):
    models.load_model(script)
    for listed in listings:
        listed.model_dir += ".gone"
    assert Reader(models.load_model(script)).read(PICTURE)[0].text == "Invoice 48213"


@pytest.mark.parametrize("field", ["model_dir", "SHA256"])
def test_a_missing_or_altered_download_is_refused(listings, field):
    for listed in listings:
        listed[field] += "0"
    with pytest.raises(RecallError, match="korean text could not be downloaded"):
        models.load_model("korean")


@pytest.fixture
def vision(monkeypatch):
    paddle, vision = models.load_model("default"), MagicMock()

    def observations():
        png = vision.VNImageRequestHandler.alloc().initWithData_options_.call_args.args[0]
        picture = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
        height, width, _ = picture.shape
        for line in paddle.read([picture])[0]:
            corner = (line.box.left / width, 1 - line.box.bottom / height)
            box = (corner, (line.box.width / width, line.box.height / height))
            candidates = [SimpleNamespace(string=MagicMock(return_value=line.text))]
            yield MagicMock(**{"boundingBox.return_value": box, "topCandidates_.return_value": candidates})

    vision.VNRecognizeTextRequest.alloc().init().results = observations
    monkeypatch.setitem(sys.modules, "Vision", vision)
    monkeypatch.setitem(sys.modules, "objc", SimpleNamespace(autorelease_pool=nullcontext))
    monkeypatch.setattr(models.platform, "mac_ver", lambda: ("15.2", (), "arm64"))
    yield vision.VNImageRequestHandler.alloc().initWithData_options_.return_value.performRequests_error_
    del sys.modules["recall.ocr.apple"]


def test_on_macos_visions_boxes_land_on_their_lines(vision):
    vision.return_value = (True, None)
    first, second = Reader(models.load_model("default")).read(PICTURE)
    assert (first.text, second.text, vision.call_count) == ("Invoice 48213", "due on Friday", 1)
    assert first.box.holds_centre_of(Box(24, 24, 150, 28))
    assert second.box.holds_centre_of(Box(24, 68, 150, 28))


def test_a_failure_of_vision_is_not_an_empty_screen(vision):
    vision.return_value = (False, SimpleNamespace(code=lambda: 11))
    with pytest.raises(RecallError, match="error 11"):
        Reader(models.load_model("default")).read(PICTURE)
