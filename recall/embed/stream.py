"""Embeds one screen's frames in order, carrying out each frame's plan against the cached state."""

from collections.abc import Callable

import numpy as np
import torch
from PIL import Image

from recall.embed.image import PATCHES_PER_BLOCK, Blocks, to_blocks
from recall.embed.language import Vector
from recall.embed.model import Model
from recall.embed.plan import Mask, Method, Plan, Planner
from recall.embed.work import Work, language_macs, vision_macs


class Stream:
    """The frames of one monitor. A frame of a new size starts afresh."""

    def __init__(self, model: Model, method: Method) -> None:
        self._model = model
        self._method = method
        self._state: _State | None = None
        self.work = Work("skip", 0, 0, 0)  # of the last frame

    @torch.inference_mode()
    def embed(self, image: Image.Image, between_layers: Callable[[], object] = lambda: None) -> Vector:
        """The frame's unit vector.

        `between_layers` is called often, and may use the engine for more urgent work. If it or the model
        raises, the next frame is computed whole.
        """
        blocks = to_blocks(image)
        state, self._state = self._state, None
        if state is None or state.size != image.size:
            del state  # so that two sets of caches are never held at once
            state = _State(self._model, self._method, image.size, blocks)
        self.work = state.advance(blocks, between_layers)
        self._state = state
        return state.vector.copy()


class _State:
    """All that a stream remembers. The prompt's slots are its head, every block of the grid, and its tail."""

    vector: Vector

    def __init__(self, model: Model, method: Method, size: tuple[int, int], first: Blocks) -> None:
        rows, columns = first.shape[:2]
        head, slots = len(model.head), len(model.head) + rows * columns + len(model.tail)
        self.size = size
        self._model = model
        self._planner = Planner(method, first)
        self._constants = model.constants(rows, columns)
        self._vision_cache = model.vision.new_cache(rows * columns, method.reuse_vision)
        self._reuses_language = method.reuse_language != "off"
        self._language_cache = model.language.new_cache(slots, self._reuses_language)
        self._head_is_cached = False

        levels = 1 + len(model.config.vision_config.deepstack_visual_indexes)
        self._inputs = model.head.new_zeros(levels, slots, model.head.shape[1])
        self._inputs[0, :head] = model.head
        self._inputs[0, -len(model.tail) :] = model.tail

    def advance(self, blocks: Blocks, between_layers: Callable[[], object]) -> Work:
        plan = self._planner.plan(blocks)
        macs = 0
        if plan.vision.any():
            macs += self._run_vision(plan, blocks, between_layers)
        if plan.kind != "skip":
            macs += self._run_language(plan, between_layers)
        return Work(plan.kind, int(plan.vision.sum()), int(plan.kept.sum()), macs)

    def _run_vision(self, plan: Plan, blocks: Blocks, between_layers: Callable[[], object]) -> int:
        model, computed = self._model, self._indexes(plan.vision)
        attend = self._vision_cache.open(
            plan.vision.repeat(PATCHES_PER_BLOCK), plan.kept.repeat(PATCHES_PER_BLOCK)
        )
        pixels = torch.from_numpy(blocks[plan.vision.reshape(blocks.shape[:2])])
        features = model.vision(pixels, self._constants.patches[computed], attend, between_layers)
        self._inputs[:, len(model.head) + computed] = features
        return vision_macs(model.config.vision_config, len(computed), int(plan.kept.sum()))

    def _run_language(self, plan: Plan, between_layers: Callable[[], object]) -> int:
        model = self._model
        present = self._prompt_slots(plan.kept, with_head=True)
        computed = self._prompt_slots(plan.language, with_head=not self._head_is_cached)
        attend = self._language_cache.open(computed, present, model.language.group)
        rows = self._indexes(computed)
        rotations = self._constants.prompt_rotations[rows]
        self.vector = model.language(self._inputs[:, rows], rotations, attend, between_layers)
        self._head_is_cached = self._reuses_language
        return language_macs(model.config.text_config, computed, present)

    def _prompt_slots(self, blocks: Mask, with_head: bool) -> Mask:
        head, tail = len(self._model.head), len(self._model.tail)
        return np.concatenate([np.full(head, with_head), blocks, np.full(tail, True)])

    def _indexes(self, mask: Mask) -> torch.Tensor:
        return torch.from_numpy(np.flatnonzero(mask)).to(self._model.kernels.device)
