"""The model as stock transformers runs it: the reference for the engine's answers and for its speed.

It shares no code with the engine.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from qwen_vl_utils.vision_process import smart_resize, to_rgb
from tokenizers import Tokenizer
from transformers import Qwen2VLImageProcessor, Qwen3VLModel

PROMPT = (
    "<|im_start|>system\n{instruction}<|im_end|>\n<|im_start|>user\n{content}<|im_end|>\n"
    "<|im_start|>assistant\n<|endoftext|>"
)


def stock_size(width: int, height: int) -> tuple[int, int]:
    shrink = min(1, 1280 / width)
    height, width = smart_resize(round(height * shrink), round(width * shrink), 32, max_pixels=1280 * 720)
    return width, height


class Stock:
    def __init__(self, folder: Path, dtype: torch.dtype, device: str = "cpu") -> None:
        loaded: Any = Qwen3VLModel.from_pretrained(folder, dtype=dtype, output_loading_info=True)
        model, report = loaded
        if any(report.values()):
            raise ValueError(f"The checkpoint did not load whole: {report}")
        self.model: Any = model.to(device).eval()
        self._images = Qwen2VLImageProcessor(
            patch_size=16, merge_size=2, temporal_patch_size=2, image_mean=[0.5] * 3, image_std=[0.5] * 3
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def embed(self, image: Image.Image) -> NDArray[np.float32]:
        resized = to_rgb(image).resize(stock_size(*image.size), Image.Resampling.BICUBIC)
        inputs = self._images(images=[resized], do_resize=False, return_tensors="pt")
        pads = "<|image_pad|>" * (int(inputs["image_grid_thw"].prod()) // 4)
        return self._pool("Represent the user's input.", f"<|vision_start|>{pads}<|vision_end|>", **inputs)

    def embed_text(self, text: str) -> NDArray[np.float32]:
        return self._pool("Retrieve the computer screen that matches the user's description.", text)

    @torch.inference_mode()
    def _pool(self, instruction: str, content: str, **inputs: torch.Tensor) -> NDArray[np.float32]:
        prompt = PROMPT.format(instruction=instruction, content=content)
        ids = torch.tensor([self._tokenizer.encode(prompt, add_special_tokens=False).ids])
        inputs |= {"input_ids": ids, "mm_token_type_ids": (ids == self.model.config.image_token_id).int()}
        self.model.rope_deltas = None  # left over from the last image
        output = self.model(**{name: x.to(self.model.device) for name, x in inputs.items()}, use_cache=False)
        return np.asarray(torch.nn.functional.normalize(output.last_hidden_state[0, -1].float(), dim=0).cpu())
