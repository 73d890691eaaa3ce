"""Apple's Vision, on macOS 13 and later."""

from collections.abc import Iterator, Sequence

import cv2
import objc
import Vision

from recall.errors import RecallError
from recall.ocr.mosaic import mosaics
from recall.ocr.regions import Colours
from recall.scene import Box, Line


class VisionModel:
    def read(self, pieces: Sequence[Colours]) -> list[list[Line]]:
        lines: list[list[Line]] = [[] for _ in pieces]
        # Vision would join pieces that lie side by side into one line.
        for mosaic, places in mosaics(pieces, side_by_side=False):
            with objc.autorelease_pool():
                for text, box in _recognise(mosaic):
                    for index, place in places.items():
                        if place.holds_centre_of(box):
                            lines[index].append(Line(text, box.within(place)))
        return lines


def _recognise(picture: Colours) -> Iterator[tuple[str, Box]]:
    request = Vision.VNRecognizeTextRequest.alloc().init()
    request.setRecognitionLevel_(Vision.VNRequestTextRecognitionLevelAccurate)
    request.setAutomaticallyDetectsLanguage_(True)
    request.setUsesLanguageCorrection_(False)  # it would mend identifiers into words
    request.setMinimumTextHeight_(0.0)
    png = cv2.imencode(".png", picture)[1].tobytes()
    handler = Vision.VNImageRequestHandler.alloc().initWithData_options_(png, None)
    succeeded, error = handler.performRequests_error_([request], None)
    if not succeeded:
        raise RecallError(f"Apple Vision failed with error {error.code()}.")
    height, width, _ = picture.shape
    for observation in request.results():
        # Vision measures in shares of the picture, from its bottom left corner.
        (left, bottom), (across, up) = observation.boundingBox()
        edges = (left * width, (1 - bottom - up) * height, across * width, up * height)
        for candidate in observation.topCandidates_(1):
            yield str(candidate.string()), Box(*map(round, edges))
