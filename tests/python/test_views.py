"""Views of any rank and strides, as the inputs and outputs of the operations of both devices."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import heddle
from devices import DEVICES, assert_near

CASES = 150


@pytest.fixture(params=DEVICES)
def view(request):
    """Makes a random tensor with its axes in any order, and perhaps with gaps."""
    random = np.random.default_rng(0)
    torch.manual_seed(0)

    def make(shape):
        order, step = random.permutation(len(shape)), int(random.choice([1, 1, 2]))
        memory = torch.randn([step * shape[axis] for axis in order], device=request.param)
        return memory[(slice(None, None, step),) * len(shape)].permute(*np.argsort(order))

    return make


def shapes(least_rank, sizes=(0, 1, 1, 2, 3, 3, 5, 5, 9)):
    random = np.random.default_rng(least_rank)
    for case in range(CASES):
        yield case, tuple(random.choice(sizes, random.integers(least_rank, 6)).tolist())


def test_softmax(view):
    for case, shape in shapes(1):
        x, dy, axis = view(shape), view(shape), case % len(shape)
        exact = x.double().requires_grad_()
        expected = exact.softmax(axis)
        y = heddle.softmax(x, axis, out=view(shape) if case % 2 else None)
        assert_near(y, expected)
        dx = heddle.softmax_backward(dy, y, axis - len(shape))
        assert_near(dx + 1, torch.autograd.grad(expected, exact, dy.double())[0] + 1)


def test_rms_norm(view):
    for case, shape in shapes(1):
        row = shape[case % len(shape) :]
        x, residual, weight = view(shape), view(shape), view(row)
        out = view(shape) if case % 2 else None, view(shape) if case % 3 else None
        y, total = heddle.rms_norm(x, weight, residual=residual, out=out)
        assert torch.equal(total, x + residual)
        assert_near(y, functional.rms_norm(total.double(), row, weight.double(), 1e-6))


def test_batch_norm(view):
    for case, shape in shapes(2, sizes=(1, 1, 2, 3, 5, 9)):
        x, dy, addend = view(shape), view(shape), view(shape)
        weight, mean, var = view(shape[1:2]), view(shape[1:2]), view(shape[1:2]).abs() + 1
        exact = x.double().requires_grad_()
        normal = functional.batch_norm(exact, mean.double(), var.double(), weight.double())
        expected = (normal + addend).relu()
        fused = {"addend": addend, "relu": True, "return_mask": True}
        out = view(shape) if case % 2 else None
        y, mask = heddle.batch_norm_inference(x, weight, None, mean, var, **fused, out=out)
        assert_near(y + 1, expected + 1)
        invstd = (var + 1e-5).rsqrt()
        dx, _, _ = heddle.batch_norm_backward(dy, x, weight, mean, invstd, mask=mask, frozen=True)
        assert_near(dx, torch.autograd.grad(expected, exact, dy.double())[0])


def test_bits(view):
    for case, shape in shapes(1):
        x, threshold = view(shape), view(shape[-1:]) if case % 2 else 0.5
        bits = heddle.compare_and_bitpack(x, threshold)
        assert torch.equal(heddle.unpack_bits(bits, shape[-1]).bool(), x > threshold)
