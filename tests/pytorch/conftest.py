import pytest
import torch

from devices import DEVICES


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def x():
    return torch.randn(2, 4, 6, 6)


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def without_tf32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
