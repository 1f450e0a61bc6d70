"""Edits of a model, patches of PyTorch and hooks are seen in the next call."""

import copy
import operator

import pytest
import torch
from torch import nn

from routes import Model, Pair, assert_alike, assert_differs, each, each_route, family


def swap_class(module, **members):
    module.__class__ = type("Swapped", (type(module),), members)


def negated(_, x, shift=0):
    return -x


EDITS = {
    "class attribute": lambda m: setattr(type(m.scale), "k", 3),
    "instance attribute over the class's": lambda m: setattr(m.scale, "k", 3),
    "class's forward": lambda m: setattr(type(m.scale), "forward", negated),
    "outermost class's forward": lambda m: setattr(type(m), "forward", lambda m, x: m.layers(x)),
    "class's __call__": lambda m: setattr(type(m.scale), "__call__", negated),
    "forward's code": lambda m: setattr(type(m.scale).forward, "__code__", negated.__code__),
    "instance's forward": lambda m: setattr(m.scale, "forward", torch.neg),
    "__class__": lambda m: swap_class(m.scale, forward=negated),
    "__class__ of a built-in layer": lambda m: setattr(m.layers[2], "__class__", nn.SiLU),
    "method's default": lambda m: setattr(type(m.scale).forward, "__defaults__", (1,)),
    "hook": lambda m: m.layers[0].register_forward_hook(lambda _, inputs, y: -y),
    "pre-hook": lambda m: m.layers[1].register_forward_pre_hook(lambda _, inputs: -inputs[0]),
    "outermost hook": lambda m: m.register_forward_hook(lambda _, inputs, y: -y),
    "stride": lambda m: setattr(m.layers[0], "stride", (2, 2)),
    "padding mode": lambda m: setattr(m.layers[0], "padding_mode", "reflect"),
    "eps": lambda m: setattr(m.layers[1], "eps", 0.5),
    "one layer in training": lambda m: m.layers[1].train(),
    "layer replaced": lambda m: m.layers.__setitem__(2, nn.Tanh()),
    "layer appended": lambda m: m.layers.append(nn.MaxPool2d(2)),
    "layer deleted": lambda m: m.layers.__delitem__(1),
}


@each_route
@each("change", EDITS)
def test_an_edit_of_the_model(route, change, x):
    pair = Pair(route, family)
    pair.settle(x)
    pair.assert_sees(change, x)
    pair.assert_same_state()


@each_route
@each(
    "patch",
    {
        "layer": (nn.ReLU, "forward", negated),
        "function": (nn.functional, "relu", lambda x, inplace: -x),
        "function beneath another": (torch, "relu_", torch.neg),
        "norm beneath another": (torch, "batch_norm", lambda x, *_: -x),
    },
)
def test_a_patch_of_pytorch(route, patch, x, monkeypatch):
    pair = Pair(route, family)
    pair.settle(x)
    pair.assert_sees(lambda _: monkeypatch.setattr(*patch), x)


@each_route
@each("softmax", {"method": lambda y: y.softmax(1), "function": nn.Softmax(1)})
def test_a_patch_of_a_tensors_method(route, softmax, x, monkeypatch):
    pair = Pair(route, lambda: Model(lambda m, x: m.softmax(m.c(x)), softmax=copy.copy(softmax)))
    pair.settle(x)
    pair.assert_sees(lambda _: monkeypatch.setattr(torch.Tensor, "softmax", lambda y, _: -y), x)


@each_route
@each(
    "use",
    {
        "sum": ("__add__", lambda y: y + y),
        "reflected": ("__rsub__", lambda y: 1 - y),
        "mirrored": ("__gt__", lambda y: operator.lt(0, y).float()),
        "in place": ("__itruediv__", lambda y: operator.itruediv(y, 2)),
        "sign": ("__pos__", lambda y: +y),
        "built-in": ("__abs__", lambda y: abs(y)),
    },
)
def test_a_patch_of_a_tensors_operator(route, use, x, monkeypatch):
    name, apply = use
    pair = Pair(route, lambda: Model(lambda m, x: apply(m.c(x))))
    pair.settle(x)
    pair.assert_sees(lambda _: monkeypatch.setattr(torch.Tensor, name, lambda y, *_: y.neg()), x)


@each_route
def test_a_hook_sees_each_call_until_it_is_removed(route, x):
    pair, seen = Pair(route, family), []
    pair.settle(x)
    handles = pair.edit(lambda m: m.layers[0].register_forward_hook(lambda *a: seen.append(a[2])))
    for _ in range(2):
        pair.check(x)
    for handle in handles:
        handle.remove()
    pair.settle(x)
    assert len(seen) == 4
    assert_alike(seen[1::2], seen[::2])


@each_route
@pytest.mark.filterwarnings("ignore:Using `torch.compile.module.` when there are global hooks")
def test_a_hook_on_all_modules(route, x):
    def negate(module, _, y):
        return -y if isinstance(module, nn.Conv2d) else y

    pair = Pair(route, family)
    before = pair.settle(x)
    with nn.modules.module.register_module_forward_hook(negate):
        assert_differs(pair.check(x), before)
