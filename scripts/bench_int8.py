"""Measures the int8 quantiser on pretrained transformers, which have the outliers that random ones lack.

It reports the lowest cosine between a model's pooled output in fp32 and with every linear layer quantised.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from recall.embed import int8

LANGUAGE_MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct"]
VISION_MODELS = ["google/vit-base-patch16-224", "facebook/dinov2-small"]
TEXTS = [
    "grafana chart with the red spike",
    "the invoice from the dentist, with the total at the bottom",
    "Traceback (most recent call last): KeyError: 'user_id'",
    "a map of train lines in Lisbon",
]


def quantise(model: torch.nn.Module) -> None:
    def over_rows(multiply: Callable[[torch.Tensor], torch.Tensor]) -> Any:
        return lambda batch: multiply(batch.reshape(-1, batch.shape[-1])).view(*batch.shape[:-1], -1)

    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.forward = over_rows(int8.quantised_linear(module.weight, module.bias))  # type: ignore[method-assign]


def lowest_cosines(name: str, inputs: list[Any], pooled_token: int, groups: list[int]) -> list[float]:
    model = AutoModel.from_pretrained(name, dtype=torch.float32).eval()

    def pooled() -> torch.Tensor:
        return torch.stack([model(**one).last_hidden_state[0, pooled_token] for one in inputs])

    exact, cosines = pooled(), []
    for int8.GROUP in groups:
        quantise(model)
        cosines.append(float(torch.cosine_similarity(exact, pooled()).min()))
    return cosines


@click.command(help=__doc__)
@click.argument("pictures", type=click.Path(exists=True, file_okay=False, path_type=Path))
@torch.no_grad()
def main(pictures: Path) -> None:
    paths = sorted(pictures.glob("*.png"))
    images = [Image.open(path).convert("RGB") for path in paths[:: max(1, len(paths) // 4)]]
    groups = [1, 32, int8.GROUP, 256]
    print(f"Weights up to {int8.largest_weight()}. Columns: rotation groups of {groups} channels.")
    for name in LANGUAGE_MODELS + VISION_MODELS:
        if name in LANGUAGE_MODELS:
            prepare, samples, token = AutoTokenizer.from_pretrained(name), list[Any](TEXTS), -1
        else:
            prepare, samples, token = AutoImageProcessor.from_pretrained(name), list[Any](images), 0
        inputs = [prepare(sample, return_tensors="pt") for sample in samples]
        print(f"| {name} |", " | ".join(f"{x:.4f}" for x in lowest_cosines(name, inputs, token, groups)), "|")


if __name__ == "__main__":
    main()
