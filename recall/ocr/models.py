"""Chooses the model for a script. The default one comes in RapidOCR's wheel; it downloads the others."""

import logging
import platform
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import platformdirs
from filelock import FileLock

from recall.errors import RecallError

if TYPE_CHECKING:
    from recall.ocr.reader import Model

Script = Literal["default", "arabic", "cyrillic", "devanagari", "korean", "tamil", "telugu", "thai"]

_RAPIDOCR_NAMES = {"tamil": "ta", "telugu": "te", "thai": "th"}
_FIRST_MACOS_TO_DETECT_LANGUAGES = 13


def load_model(script: Script) -> Model:
    if (
        script == "default"
        and int(platform.mac_ver()[0].partition(".")[0] or 0) >= _FIRST_MACOS_TO_DETECT_LANGUAGES
    ):
        from recall.ocr.apple import VisionModel

        return VisionModel()

    from recall.ocr.paddle import PaddleModel

    recogniser = bundled("rec") if script == "default" else _download(script)
    return PaddleModel(bundled("det"), recogniser)


def bundled(task: Literal["det", "rec"]) -> Path:
    package = find_spec("rapidocr")  # importing it would take longer than loading the models
    assert package
    return Path(str(package.origin)).with_name("models") / f"PP-OCRv6_{task}_small.onnx"


def _download(script: Script) -> Path:
    from rapidocr.inference_engine.base import InferSession
    from rapidocr.utils.download_file import DownloadFile, DownloadFileException, DownloadFileInput

    name = f"{_RAPIDOCR_NAMES.get(script, script)}_PP-OCRv5_rec_mobile"
    listed = InferSession.model_info.onnxruntime["PP-OCRv5"].rec[name]
    file = platformdirs.user_cache_path("recall", appauthor=False, ensure_exists=True) / f"{name}.onnx"
    silent = logging.Logger(name, logging.CRITICAL)
    failure = f"The OCR model for {script} text could not be downloaded from {listed.model_dir}."
    with FileLock(file.with_suffix(".lock")):
        try:
            DownloadFile.run(DownloadFileInput(listed.model_dir, file, silent, listed.SHA256))
        except DownloadFileException:
            raise RecallError(failure) from None
        if not DownloadFile.check_file_sha256(file, listed.SHA256):
            raise RecallError(failure)
    return file
