import pytest
import torch

from recall.embed import Engine
from recall.embed.stock import Stock


@pytest.fixture(scope="session")
def engine(tiny_model):
    return Engine.load(tiny_model, "cpu", "float32")


@pytest.fixture(scope="session")
def stock(tiny_model):
    return Stock(tiny_model, torch.float32)
