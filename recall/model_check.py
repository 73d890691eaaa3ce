"""Proves the visual model and the engine on the user's own machine."""

import time
from collections.abc import Iterator
from pathlib import Path

import psutil
import torch
from transformers.utils import logging as transformers_logging

from recall.doctor import Finding
from recall.embed import Engine, samples
from recall.embed.int8 import Int8Kernels
from recall.embed.language import Vector
from recall.embed.memory import return_freed_memory
from recall.embed.prompt import FRAME_INSTRUCTION
from recall.embed.source import WEIGHTS
from recall.embed.stock import Stock
from recall.indexing.visual import fetch_model, load_engine
from recall.settings import VisualSettings

# The example on the model's card, with the cosines published there.
DOCUMENT = (
    "A woman shares a joyful moment with her golden retriever on a sun-drenched beach at sunset, "
    "as the dog offers its paw in a heartwarming display of companionship and trust."
)
PUBLISHED_SCORES = {
    "A woman playing with her dog on a beach at sunset.": 0.8158,
    "Pet owner training dog outdoors near water.": 0.5195,
    "Woman surfing on waves during a sunny day.": 0.3884,
    "City skyline view from a high-rise building at night.": 0.1093,
}


def examine_model(settings: VisualSettings, verdicts: Path) -> Iterator[Finding]:
    """Runs the engine as the daemon would, but without adapters, which the references know nothing of."""
    settings = settings.model_copy(update={"frame_adapter": "", "query_adapter": ""})
    files = fetch_model(settings)
    engine = load_engine(settings, verdicts)
    yield Finding(None, f"Engine: {engine.kernels}.")
    # int8 is allowed a cosine of 0.99 to the 16-bit vectors, so it has that much more room here.
    score_tolerance, min_cosine = (0.03, 0.98) if isinstance(engine.kernels, Int8Kernels) else (0.01, 0.99)
    yield _published_scores(engine, score_tolerance)

    exact = engine.stream(exact=True).embed(samples.invoice())
    yield from _streaming(engine, exact)

    device = str(engine.kernels.device)
    del engine  # stock takes its place in memory
    return_freed_memory()
    if psutil.virtual_memory().available < (files.folder / WEIGHTS).stat().st_size:
        yield Finding(None, "Not compared with stock transformers: too little memory is free for it.")
        return
    transformers_logging.disable_progress_bar()
    cosine = float(exact @ Stock(files.folder, torch.bfloat16, device).embed(samples.invoice()))
    yield Finding(cosine >= min_cosine, f"One frame against stock transformers: cosine {cosine:.4f}.")


def _published_scores(engine: Engine, tolerance: float) -> Finding:
    document = engine.embed_text(DOCUMENT, FRAME_INSTRUCTION)
    miss = max(
        abs(float(engine.embed_text(query, FRAME_INSTRUCTION) @ document) - published)
        for query, published in PUBLISHED_SCORES.items()
    )
    return Finding(
        miss <= tolerance, f"Published scores: off by at most {miss:.4f}, where {tolerance} is allowed."
    )


def _streaming(engine: Engine, exact: Vector) -> Iterator[Finding]:
    whole, unfinished = samples.invoice(), samples.invoice()
    unfinished.paste("white", (0, 128, 320, 192))
    stream, vectors, times = engine.stream(), [], []
    for name, frame in (("whole", unfinished), ("after typing", whole)):
        start = time.perf_counter()
        vectors.append(stream.embed(frame))
        times.append(f"{time.perf_counter() - start:.2f} s {name} ({stream.work.computed_blocks} blocks)")
    stale, streamed = vectors
    afresh, other = engine.stream().embed(whole), engine.stream(exact=True).embed(samples.dashboard())
    # No cosine is published for streaming, so it must follow the edit and stay nearest its own screen.
    yield Finding(
        bool(streamed @ afresh > stale @ afresh and streamed @ exact > streamed @ other),
        f"Streamed against exact: cosine {streamed @ exact:.4f}; {streamed @ other:.4f} to another screen.",
    )
    yield Finding(None, f"Speed on a small frame: {', '.join(times)}.")
