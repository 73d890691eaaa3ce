"""Takes one fresh frame of a stream through GStreamer, so that the compositor does no work between looks."""

import re
import shutil
import subprocess
import tempfile

import numpy as np

from recall.errors import RecallError
from recall.pictures.cells import Pixels

_LAUNCHER = "gst-launch-1.0"
_IN_MEMORY = "/dev/shm"  # a frame is not masked yet, and portable builds of Python have no memfd_create
_PATIENCE_SECONDS = 10
_SIZE = re.compile(rb"fdsink.*width=\(int\)(\d+), height=\(int\)(\d+)")


def require_gstreamer() -> None:
    if not shutil.which(_LAUNCHER):
        raise RecallError("Recording here needs GStreamer's tools and its base and PipeWire plugins.")


def take_frame(remote: int, node: int) -> Pixels:
    """`remote` is the descriptor of a connection to PipeWire."""
    with tempfile.TemporaryFile(dir=_IN_MEMORY) as frame:
        source = f"pipewiresrc fd={remote} path={node} num-buffers=1 always-copy=true"
        pipeline = f"{source} ! videoconvert ! video/x-raw,format=BGRx ! fdsink fd={frame.fileno()}"
        try:
            said = subprocess.run(
                [_LAUNCHER, "--verbose", *pipeline.split()],
                pass_fds=(remote, frame.fileno()),
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
            ).stdout
        except subprocess.TimeoutExpired:
            said = b""
        frame.seek(0)
        pixels, size = np.frombuffer(frame.read(), np.uint32), _SIZE.search(said)
    if not size or len(pixels) != int(size[1]) * int(size[2]):
        raise RecallError("The shared screen gave no picture; is GStreamer's PipeWire plugin installed?")
    return pixels.reshape(int(size[2]), int(size[1]))
