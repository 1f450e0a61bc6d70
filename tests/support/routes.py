"""The two routes onto Heddle, and a model on one of them beside its eager twin."""

import copy
from contextlib import contextmanager
from unittest import mock

import pytest
import torch
from torch import nn
from torch.utils import _pytree as pytree

import heddle.torch
from heddle.torch._sequence import BuiltSequence
from twins import assert_same, block, with_statistics

MOST_CALLS_BEFORE_CAPTURE = 8


def optimized(model):
    return heddle.torch.optimize(model)


def compiled(model):
    return torch.compile(model, backend=heddle.torch.backend)


each_route = pytest.mark.parametrize("route", [optimized, compiled])


def each(name, cases):
    """Runs a test for every value of a dictionary, under its key."""
    return pytest.mark.parametrize(name, cases.values(), ids=cases)


@contextmanager
def sequence_runs():
    """Gives a list that gains an item whenever Heddle has run a sequence."""
    runs, run = [], BuiltSequence.run

    def counted(*args, **keywords):
        outputs = run(*args, **keywords)
        if outputs is not None:
            runs.append(True)
        return outputs

    with mock.patch.object(BuiltSequence, "run", counted):
        yield runs


def tensors_in(tree):
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def layouts(tree):
    """All but the values of each tensor. It asks for no address, which would count as a write."""
    tensors = tensors_in(tree)
    storages = [tensor.untyped_storage() for tensor in tensors]
    return [
        {
            "shape": tuple(tensor.shape),
            "dtype": tensor.dtype,
            "strides": [s * (n > 1) for n, s in zip(tensor.shape, tensor.stride(), strict=True)],
            "offset": tensor.storage_offset(),
            "requires_grad": tensor.requires_grad,
            "is tensor": [*map(id, tensors)].index(id(tensor)),
            "shares storage with": [*map(id, storages)].index(id(storage)),
        }
        for tensor, storage in zip(tensors, storages, strict=True)
    ]


def assert_alike(actual, expected):
    """In values, strides and aliases."""
    assert layouts(actual) == layouts(expected)
    assert_same(actual, expected)


def assert_differs(after, before):
    """A change that the tolerance hides would test nothing."""
    with pytest.raises(AssertionError):
        assert_same(after, before, tolerance=1e-3)


class Model(nn.Module):
    """A function of (self, *inputs) as the forward pass, over `c` and the given attributes."""

    def __init__(self, function, **attributes):
        super().__init__()
        self.function = function
        for name, value in ({"c": nn.Conv2d(4, 8, 3, padding=1)} | attributes).items():
            setattr(self, name, value)

    def forward(self, *inputs):
        return self.function(self, *inputs)


class Pair:
    """Two models from `build`: `eager`, and `model`, which is called through `fast`."""

    def __init__(self, route, build):
        if route is compiled:
            torch.compiler.reset()  # Dynamo's limit on recompiles spans all models of a class
        self.eager, self.model = self._twice(lambda _: build(), None, None)
        self.fast = route(self.model)

    @staticmethod
    def _twice(function, first, second):
        """Both get the same random numbers, and must draw as many."""
        with torch.random.fork_rng(devices=[]):
            expected, generator = function(first), torch.get_rng_state()
        actual = function(second)
        assert torch.equal(torch.get_rng_state(), generator)
        return expected, actual

    def edit(self, change):
        """Gives what `change` returns for each model."""
        with torch.no_grad():
            return self._twice(change, self.eager, self.model)

    def compare(self, use):
        """`use` takes a model to call. Gives its result for the fast one."""
        expected, actual = self._twice(use, self.eager, self.fast)
        assert_alike(actual, expected)
        return actual

    def check(self, *inputs, mode=torch.no_grad):
        """Compares one call, with what it does to its inputs, and gives the fast result."""

        def call(model):
            own = copy.deepcopy(inputs)  # with their strides and aliases
            with mode():
                return model(*own), own

        return self.compare(call)[0]

    def settle(self, *inputs, mode=torch.no_grad):
        """Compares calls until Heddle has run a sequence in two, and gives the last result."""
        calls_on_heddle = 0
        for _ in range(MOST_CALLS_BEFORE_CAPTURE + 2):
            with sequence_runs() as runs:
                result = self.check(*inputs, mode=mode)
            calls_on_heddle += bool(runs)
            if calls_on_heddle == 2:
                return result
        pytest.fail("the results are right, but Heddle ran no sequence")

    def assert_sees(self, change, *inputs):
        """The change alters the result, and the very next call shows it."""
        before = self.check(*inputs)
        self.edit(change)
        assert_differs(self.check(*inputs), before)

    def assert_same_state(self):
        assert_same(self.model.state_dict(), self.eager.state_dict())


def family():
    """Classes that a test may patch."""

    class Scale(nn.Module):
        k = 2

        def forward(self, x, shift=0):
            return x * self.k + shift

    class Outer(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers, self.scale = with_statistics(block()), Scale()

        def forward(self, x):
            return self.scale(self.layers(x))

    return Outer().eval()
