import pytest
import torch
from stock import Stock

from recall.embed import Engine


@pytest.fixture(scope="session")
def engine(tiny_model):
    return Engine.load(tiny_model, "cpu", "float32")


@pytest.fixture(scope="session")
def stock(tiny_model):
    return Stock(tiny_model, torch.float32)
