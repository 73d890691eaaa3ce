"""The streaming method written the slow, obvious way, on stock transformers' own modules."""

import itertools

import numpy as np
import torch
from transformers.models.qwen3_vl.modeling_qwen3_vl import rotate_half

# Unit vectors this close differ by fp32 rounding alone. It is far stricter than a cosine of 0.9999,
# which is a distance of 0.014 and would let the wrong GELU through.
ROUNDING = 3e-5


def distance(a, b):
    return float(np.linalg.norm(a - b))


def cut(image):
    pixels = np.asarray(image).astype(int)
    grid = itertools.product(range(image.height // 32), range(image.width // 32))
    return {(r, c): pixels[32 * r : 32 * r + 32, 32 * c : 32 * c + 32] for r, c in grid}


def alike(a, b):
    return abs(a - b).max() <= 8


def kept_blocks(blocks):
    def repeats(r, c):
        return [
            near for near in [(r, c - 1), (r - 1, c)] if near in blocks and alike(blocks[near], blocks[r, c])
        ]

    flat = {block for block in blocks if repeats(*block)}
    regions = {block: {block} for block in flat}
    for r, c in flat:
        for near in repeats(r, c):
            if near in flat and (near[0] // 3, near[1] // 3) == (r // 3, c // 3):
                joined = regions[near] | regions[r, c]
                regions |= dict.fromkeys(joined, joined)
    return (blocks.keys() - flat) | {min(region) for region in regions.values()}


class OracleStream:
    """For frames that are already of the size that the model sees."""

    def __init__(self, stock, method):
        self.stock, self.method = stock, method
        self.as_computed, self.kept, self.since_refresh = {}, set(), 0
        self.vision_cache, self.language_cache, self.features = {}, {}, {}

    @torch.inference_mode()
    def embed(self, image):
        method, blocks = self.method, cut(image)
        kept = kept_blocks(blocks) if method.prune else set(blocks)
        changed = {b for b in kept if b not in self.kept or not alike(blocks[b], self.as_computed[b])}
        disturbed = changed | (self.kept - kept)
        self.computed = set()
        if method.skip and not disturbed:
            return self.vector

        self.since_refresh += 1
        due = self.since_refresh == method.refresh_every or len(changed) > method.refresh_above * len(kept)
        if due or not self.kept or not method.reuse_vision:
            changed = disturbed = kept
            self.since_refresh = 0
        stale = {
            "approximate": changed,
            "prefix": {block for block in kept if disturbed and block >= min(disturbed)},
            "off": kept,
        }[method.reuse_language]
        self.kept, self.computed = kept, changed
        self.as_computed |= {block: blocks[block] for block in changed}

        number = {block: index for index, block in enumerate(blocks)}
        kept, changed, stale = (sorted(number[block] for block in group) for group in (kept, changed, stale))
        vision_inputs, language_inputs, first_block = self._stock_inputs(image)
        if changed:
            self._vision(*vision_inputs, changed, kept)
        self.vector = self._language(*language_inputs, first_block, len(blocks), stale, kept)
        return self.vector

    def _stock_inputs(self, image):
        """What stock feeds the first layer of each tower: rows and rotary tables for the full grid."""
        model, seen = self.stock.model, []
        hooks = [
            layer.register_forward_pre_hook(
                lambda _, args, kwargs: seen.append((args[0], *kwargs["position_embeddings"])),
                with_kwargs=True,
            )
            for layer in (model.visual.blocks[0], model.language_model.layers[0])
        ]
        hooks.append(model.register_forward_pre_hook(lambda _, __, kw: seen.append(kw), with_kwargs=True))
        self.stock.embed(image)
        for hook in hooks:
            hook.remove()
        first_block = seen[0]["input_ids"][0].tolist().index(model.config.image_token_id)
        return seen[1], [tensor[0] for tensor in seen[2]], first_block

    def _vision(self, hidden, cos, sin, changed, kept):
        visual = self.stock.model.visual
        rows, slots = (
            [4 * block + patch for block in group for patch in range(4)] for group in (changed, kept)
        )
        hidden, deepstack = hidden[rows], []
        for index, layer in enumerate(visual.blocks):
            q, k, v = (
                layer.attn.qkv(layer.norm1(hidden)).view(len(rows), 3, layer.attn.num_heads, -1).unbind(1)
            )
            cache = self.vision_cache.setdefault(index, {})
            hidden = hidden + layer.attn.proj(attend(cache, rows, q, k, v, cos, sin, lambda _: slots))
            hidden = hidden + layer.mlp(layer.norm2(hidden))
            if index in visual.deepstack_visual_indexes:
                deepstack.append(visual.deepstack_merger_list[len(deepstack)](hidden))
        self.features |= zip(changed, torch.stack([visual.merger(hidden), *deepstack], dim=1), strict=True)

    def _language(self, embeddings, cos, sin, first_block, block_count, stale, kept):
        language = self.stock.model.language_model
        text = [*range(first_block), *range(first_block + block_count, len(embeddings))]
        rows, slots = (sorted(text + [first_block + block for block in group]) for group in (stale, kept))
        features = [None if row in text else self.features[row - first_block] for row in rows]
        hidden = torch.stack(
            [embeddings[row] if f is None else f[0] for row, f in zip(rows, features, strict=True)]
        )
        for index, layer in enumerate(language.layers):
            attention, normed = layer.self_attn, layer.input_layernorm(hidden)
            q, k, v = (
                project(normed).view(len(rows), -1, attention.head_dim)
                for project in (attention.q_proj, attention.k_proj, attention.v_proj)
            )
            q, k = attention.q_norm(q), attention.k_norm(k)
            cache = self.language_cache.setdefault(index, {})
            attended = attend(cache, rows, q, k, v, cos, sin, lambda row: [s for s in slots if s <= row])
            hidden = hidden + attention.o_proj(attended)
            hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
            for position, feature in enumerate(features):
                if feature is not None and index + 1 < len(feature):
                    hidden[position] += feature[index + 1]
        return torch.nn.functional.normalize(language.norm(hidden[-1]), dim=0).numpy()


def attend(cache, rows, q, k, v, cos, sin, visible_to):
    q, k = (x * cos[rows, None] + rotate_half(x) * sin[rows, None] for x in (q, k))
    group = q.shape[1] // k.shape[1]
    cache |= zip(rows, torch.stack([k, v], dim=1).repeat_interleave(group, dim=2), strict=True)
    attended = []
    for row, query in zip(rows, q, strict=True):
        keys, values = torch.stack([cache[slot] for slot in visible_to(row)], dim=1)
        weights = (torch.einsum("hd,shd->hs", query, keys) / query.shape[-1] ** 0.5).softmax(-1)
        attended.append(torch.einsum("hs,shd->hd", weights, values).flatten())
    return torch.stack(attended)
