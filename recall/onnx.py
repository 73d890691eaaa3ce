"""Opens a model on onnxruntime, in the one way that all of Recall's small models are run."""

import os
from pathlib import Path

# onnxruntime reports to its maker unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from onnxruntime import InferenceSession, SessionOptions


def open_session(file: Path) -> InferenceSession:
    """On one thread, which wastes least: callers run several inputs at once where they can."""
    options = SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # planned for each shape, and hardly any comes twice
    options.log_severity_level = 4
    return InferenceSession(file, options, ["CPUExecutionProvider"])
