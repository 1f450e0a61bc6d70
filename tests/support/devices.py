"""For tests that run on the CPU, and again on a GPU if there is one."""

import pytest
import torch

needs_gpu = pytest.mark.skipif(
    not torch.cuda.is_available(), reason="there is no GPU, or PyTorch is a build without CUDA"
)
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def import_cupy():
    return pytest.importorskip("cupy", reason="this GPU test needs CuPy")


def assert_near(actual, expected):
    """`expected` is in float64."""
    step = max(torch.finfo(actual.dtype).eps, 1e-5)
    size = float(expected.detach().abs().max()) if expected.numel() else 0
    torch.testing.assert_close(actual.double(), expected.detach(), rtol=step, atol=step * size)
