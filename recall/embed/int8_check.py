"""Decides, with the user's own weights and CPU, whether int8 is close enough, and remembers the verdict."""

import json
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
import xxhash
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from torch import Tensor

from recall.embed import int8, samples
from recall.embed.cpu import StreamedKernels
from recall.embed.kernels import Kernels, Linear, Matrices
from recall.embed.model import Model
from recall.embed.plan import ONE_OFF
from recall.embed.prompt import QUERY_INSTRUCTION
from recall.embed.queries import TextEncoder
from recall.embed.source import ModelFiles
from recall.embed.stream import Stream

MIN_COSINE = 0.99
SPARED_SHARES = (0.0, 0.1, 0.3)  # of the products, most sensitive first, as far as memory allows

_QUANTISER_VERSION = 3


class Verdict(BaseModel):
    cosine: float
    spared: frozenset[str]  # modules that stay in 16 bits

    @property
    def passed(self) -> bool:
        return self.cosine >= MIN_COSINE


def verdict_for(
    files: ModelFiles, sixteen_bit: Kernels, fits: Callable[[Kernels], bool], folder: Path, limit: int | None
) -> Verdict:
    """From `folder` if this model has been checked on this machine before."""
    machine = [torch.__version__, torch.backends.cpu.get_cpu_capability(), int8.largest_weight(), limit]
    key = json.dumps([_QUANTISER_VERSION, files.fingerprints, str(sixteen_bit), machine])
    file = folder / f"int8-{xxhash.xxh3_64_hexdigest(key.encode())}.json"
    with suppress(FileNotFoundError, ValidationError):
        return Verdict.model_validate_json(file.read_bytes())
    verdict = check(files, sixteen_bit, fits)
    folder.mkdir(parents=True, exist_ok=True)
    file.touch(0o600)
    file.write_text(verdict.model_dump_json())
    return verdict


def check(files: ModelFiles, sixteen_bit: Kernels, fits: Callable[[Kernels], bool]) -> Verdict:
    """Holds one model at a time, and of the reference only one product at a time."""
    probe = _ProbingKernels()
    reference = _embed_samples(Model(files, probe))
    by_sensitivity = sorted(probe.errors, key=probe.errors.__getitem__, reverse=True)

    def spare(count: int) -> frozenset[str]:
        return frozenset(module for modules in by_sensitivity[:count] for module in modules)

    affordable = bisect_left(
        range(1, len(by_sensitivity) + 1),
        True,
        key=lambda count: not fits(int8.Int8Kernels(sixteen_bit, spare(count))),
    )
    for count in sorted({min(affordable, round(share * len(by_sensitivity))) for share in SPARED_SHARES}):
        vectors = _embed_samples(Model(files, int8.Int8Kernels(sixteen_bit, spare(count))))
        verdict = Verdict(cosine=float((vectors * reference).sum(axis=1).min()), spared=spare(count))
        if verdict.passed:
            break
    return verdict


def _embed_samples(model: Model) -> NDArray[np.float32]:
    frames = [Stream(model, ONE_OFF).embed(draw()) for draw in (samples.dashboard, samples.invoice)]
    encoder = TextEncoder(model.query_language, model.prompts, QUERY_INSTRUCTION)
    return np.array([*frames, *map(encoder.embed, samples.QUERIES)])


class _ProbingKernels(StreamedKernels):
    """Gives the right answer, and notes for each product how far int8 would have been from it at worst."""

    _OUTPUTS_TRIED = 256

    def __init__(self) -> None:
        super().__init__()
        self.errors: dict[tuple[str, ...], float] = {}

    def linear(self, matrices: Matrices, bias: Tensor | None) -> Linear:
        errors, multiply, tried = self.errors, self.multiply, self._OUTPUTS_TRIED

        def probed(rows: Tensor) -> Tensor:
            weights = matrices.read()
            some = torch.cat([weight[:: max(1, len(weight) // tried)] for weight in weights])
            right = multiply([some], None, rows, gelu=False)
            wrong_by = (int8.quantised_linear(some, None)(rows) - right).norm(dim=1)
            error = float((wrong_by / right.norm(dim=1).clamp_min(1e-20)).mean())
            errors[matrices.modules] = max(error, errors.get(matrices.modules, 0))
            return multiply(weights, bias, rows, gelu=False)

        return probed
