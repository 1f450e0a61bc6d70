"""A model beside its optimized copy."""

import copy

import torch
from torch import nn
from torch.utils import _pytree as pytree

import heddle


def with_statistics(model):
    """A fresh batch norm is next to an identity, which would hide a wrong folding."""
    for module in model.modules():
        if getattr(module, "running_var", None) is not None:
            module.running_mean.normal_(0, 0.2)
            module.running_var.uniform_(0.6, 1.6)
            if module.weight is not None:
                module.weight.data.uniform_(0.6, 1.4)
                module.bias.data.normal_(0, 0.2)
    return model


def twins(model):
    """The model, and an optimized copy."""
    return with_statistics(model), heddle.torch.optimize(copy.deepcopy(model))


def assert_same(actual, expected, tolerance=1e-4):
    """Nested results: floats by their relative L2 error, where NaN fails; all else exactly."""
    (actual, structure), (expected, wanted) = map(pytree.tree_flatten, (actual, expected))
    assert structure == wanted
    for ours, theirs in zip(actual, expected, strict=True):
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs
            continue
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        error = (ours.double() - theirs.double()).norm()
        assert error <= tolerance * theirs.double().norm() * theirs.is_floating_point()


@torch.no_grad()
def assert_matches(eager, fast, *inputs, **keywords):
    """Both in the call that may capture, and in the next."""
    expected = eager(*inputs, **keywords)
    for _ in range(2):
        assert_same(fast(*inputs, **keywords), expected)


def rows_of(model, operation=None):
    return [row for row in heddle.torch.report(model).rows if operation in (None, row.operation)]


def is_on_heddle(model, *operations):
    """Whether each of the operations ran, and only there."""
    return all({row.runs_on for row in rows_of(model, name)} == {"heddle"} for name in operations)


def runs_whole(model):
    return all(row.runs_on for row in rows_of(model))


def block(source=4, channels=8):
    return nn.Sequential(
        nn.Conv2d(source, channels, 3, padding=1), nn.BatchNorm2d(channels), nn.ReLU(inplace=True)
    )


class Net(nn.Module):
    """Two blocks, with a function of (self, x) as the forward pass."""

    def __init__(self, function):
        super().__init__()
        self.first, self.second = block(), block(8)
        self.function = function

    def forward(self, x, *more):
        return self.function(self, x, *more)
