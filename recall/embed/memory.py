"""How much memory the engine needs, from the config alone. Nothing here imports torch."""

import ctypes
import math
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import humanize

from recall.embed.config import ModelConfig
from recall.embed.image import BLOCK, MAX_PIXELS, PATCHES_PER_BLOCK
from recall.embed.layout import product_shapes
from recall.errors import ModelError

RUNTIME_BYTES = 750 * 10**6  # Python, torch and the tokenizer

_MAX_BLOCKS = MAX_PIXELS // BLOCK**2
# Measured, in fp32 copies of the widest layer's output, with a picture query let in during a frame.
_LIVE_MLP_ACTIVATIONS = 11


@dataclass(frozen=True)
class Footprint:
    """Upper bounds, for the largest frame with nothing pruned."""

    fixed: int
    per_stream: int

    def fits(self, limit: int | None) -> bool:
        return limit is None or self.fixed + self.per_stream <= limit

    def require(self, limit: int | None, precision: str) -> None:
        if limit is not None and not self.fits(limit):
            needed, allowed = (humanize.naturalsize(size) for size in (self.fixed + self.per_stream, limit))
            raise ModelError(
                f"The visual model needs {needed} of memory {precision}, and its limit is {allowed}."
            )

    def streams_within(self, limit: int) -> int:
        return (limit - self.fixed) // self.per_stream


def footprint(
    config: ModelConfig, bytes_per_weight: Callable[[str], int], bytes_per_cached_value: int
) -> Footprint:
    vision, text = config.vision_config, config.text_config
    weights = sum(bytes_per_weight(name) * math.prod(shape) for name, shape in product_shapes(config).items())
    widest = _MAX_BLOCKS * max(PATCHES_PER_BLOCK * vision.intermediate_size, 2 * text.intermediate_size)
    cached_per_block = (
        2 * vision.depth * PATCHES_PER_BLOCK * vision.hidden_size
        + 2 * text.num_hidden_layers * text.num_key_value_heads * text.head_dim
        + (1 + len(vision.deepstack_visual_indexes)) * text.hidden_size
    )
    return Footprint(
        fixed=RUNTIME_BYTES + weights + _LIVE_MLP_ACTIVATIONS * 4 * widest,
        per_stream=_MAX_BLOCKS * cached_per_block * bytes_per_cached_value,
    )


def require_hope_of_fitting(limit: int | None, dtype: str, config_file: Path) -> None:
    """Refuses a model that would not fit even in its smallest form, which is known before its download."""
    # torch's builds for macOS have no oneDNN, and so no int8.
    bytes_per_weight = 1 if dtype in ("auto", "int8") and platform.system() != "Darwin" else 2
    footprint(ModelConfig.read(config_file), lambda _: bytes_per_weight, 2).require(limit, "at the least")


def return_freed_memory() -> None:
    """After loading or a frame, glibc would keep hundreds of MB that lie between live buffers."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
