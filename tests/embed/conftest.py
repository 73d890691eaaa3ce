import pytest
import torch

from recall.embed import Engine, devices
from recall.embed.cpu import PackedKernels
from recall.embed.kernels import Kernels
from recall.embed.stock import Stock


@pytest.fixture(scope="session")
def engine(tiny_model):
    return Engine.load(tiny_model, "cpu", "float32")


@pytest.fixture(scope="session")
def stock(tiny_model):
    return Stock(tiny_model, torch.float32)


class Bf16WithPlainProducts(Kernels):
    """The packed path's arithmetic, bf16 throughout, on any CPU."""

    attend = PackedKernels.attend


@pytest.fixture(params=["this CPU", "as a bf16 CPU"])
def either_cpu(request, monkeypatch):
    if request.param == "as a bf16 CPU":
        monkeypatch.setattr(devices, "cpu_has_bf16", lambda: True)
        monkeypatch.setattr(devices, "PackedKernels", Bf16WithPlainProducts)
