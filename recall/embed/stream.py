"""Embeds one screen's frames in order, carrying out each frame's plan against the cached state."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from recall.embed.blocks import likeness, to_blocks
from recall.embed.image import PATCHES_PER_BLOCK
from recall.embed.kernels import BetweenLayers
from recall.embed.language import Vector
from recall.embed.memory import return_freed_memory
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
    def embed(self, image: Image.Image, between_layers: BetweenLayers = lambda: None) -> Vector:
        """The frame's unit vector.

        `between_layers` is called often, and may use the engine for more urgent work. If it or the model
        raises, the next frame is computed whole.
        """
        blocks = to_blocks(self._model.kernels.as_model_sees(image))
        state, self._state = self._state, None
        if state is None or state.size != image.size:
            del state  # so that two sets of caches are never held at once
            state = _State(self._model, self._method, image.size, blocks)
        self.work = state.advance(blocks, between_layers)
        self._state = state
        return_freed_memory()
        return state.vector.copy()


class _State:
    """All that a stream remembers. The prompt's slots are its head, every block of the grid, and its tail."""

    vector: Vector

    def __init__(self, model: Model, method: Method, size: tuple[int, int], first: Tensor) -> None:
        rows, columns = first.shape[:2]
        head, slots = len(model.head), len(model.head) + rows * columns + len(model.tail)
        self.size = size
        self._model, self._upload = model, model.kernels.upload
        self._planner = Planner(method, rows * columns)
        self._as_computed = torch.zeros_like(first)
        self._constants = model.constants(rows, columns)
        self._vision_cache = model.vision.new_cache(rows * columns, method.reuse_vision)
        self._reuses_language = method.reuse_language != "off"
        self._language_cache = model.language.new_cache(slots, self._reuses_language)
        self._head_is_cached = False

        levels = 1 + len(model.config.vision_config.deepstack_visual_indexes)
        self._inputs = model.head.new_zeros(levels, slots, model.head.shape[1])
        self._inputs[0, :head] = model.head
        self._inputs[0, -len(model.tail) :] = model.tail
        self._pooled = torch.empty_like(model.head[0])
        self._launch = model.kernels.launcher()

    def advance(self, blocks: Tensor, between_layers: BetweenLayers) -> Work:
        plan = self._planner.plan(likeness(blocks, self._as_computed))
        macs = 0
        if plan.vision.any():
            macs += self._run_vision(plan, blocks, between_layers)
        if plan.kind != "skip":
            macs += self._run_language(plan, between_layers)
        return Work(plan.kind, int(plan.vision.sum()), int(plan.kept.sum()), macs)

    def _run_vision(self, plan: Plan, blocks: Tensor, between_layers: BetweenLayers) -> int:
        computed = self._padded_indexes(plan.vision)
        patches = (PATCHES_PER_BLOCK * computed[:, None] + np.arange(PATCHES_PER_BLOCK)).ravel()
        seating = self._vision_cache.seat(patches, plan.kept.repeat(PATCHES_PER_BLOCK))
        indexes = self._upload(computed)
        self._as_computed.flatten(0, 1).index_copy_(0, indexes, blocks.flatten(0, 1)[indexes])
        self._launch(self._vision_pass, between_layers, indexes, *seating)
        return vision_macs(self._model.config.vision_config, int(plan.vision.sum()), int(plan.kept.sum()))

    def _vision_pass(
        self, between_layers: BetweenLayers, blocks: Tensor, seats: Tensor, mask: Tensor | None
    ) -> None:
        attend = self._vision_cache.attention(seats, mask)
        pixels = self._as_computed.flatten(0, 1)[blocks]
        features = self._model.vision(pixels, self._constants.patches[blocks], attend, between_layers)
        self._inputs.index_copy_(1, len(self._model.head) + blocks, features)

    def _run_language(self, plan: Plan, between_layers: BetweenLayers) -> int:
        model = self._model
        present = self._prompt_slots(plan.kept, with_head=True)
        computed = self._prompt_slots(plan.language, with_head=not self._head_is_cached)
        rows = self._padded_indexes(computed)
        seating = self._language_cache.seat(rows, present, model.language.group)
        self._launch(self._language_pass, between_layers, self._upload(rows), *seating)
        self.vector = model.language.unit_vector(self._pooled)
        self._head_is_cached = self._reuses_language
        return language_macs(model.config.text_config, computed, present)

    def _language_pass(
        self, between_layers: BetweenLayers, rows: Tensor, seats: Tensor, mask: Tensor
    ) -> None:
        attend = self._language_cache.attention(seats, mask)
        rotations = self._constants.prompt_rotations[rows]
        self._pooled.copy_(self._model.language(self._inputs[:, rows], rotations, attend, between_layers))

    def _prompt_slots(self, blocks: Mask, with_head: bool) -> Mask:
        head, tail = len(self._model.head), len(self._model.tail)
        return np.concatenate([np.full(head, with_head), blocks, np.full(tail, True)])

    def _padded_indexes(self, mask: Mask) -> NDArray[np.intp]:
        return self._model.kernels.padded_rows(np.flatnonzero(mask), len(mask))
