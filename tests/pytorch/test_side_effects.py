"""What a forward pass draws, keeps or writes behaves as it does in eager PyTorch."""

import collections
import copy
import random

import numpy as np
import pytest
import torch
from torch import nn

from routes import (
    Model,
    Pair,
    assert_alike,
    each,
    each_route,
)


@each_route
@each(
    "draw",
    {
        "numpy": lambda m: m.numpy.random(),
        "random": lambda m: m.python.random(),
        "torch": lambda m: torch.rand(()),
    },
)
def test_layers_that_are_dropped_at_random(route, draw, x):
    def forward(m, x):
        y = m.c(x)
        return y if draw(m) < 0.5 else m.more(y)

    def build():
        generators = {"numpy": np.random.default_rng(0), "python": random.Random(0)}
        return Model(forward, more=nn.Conv2d(8, 5, 1), **generators)

    pair = Pair(route, build)
    assert {pair.check(x).shape[1] for _ in range(12)} == {5, 8}


def append_to_deque(m, x):
    m.kept.append(m.c(x))
    return sum(m.kept)


def note_each_call(m, x):
    m.kept.append(next(m.numbers))
    return m.c(x)


def count_calls(m, x):
    m.calls += 1
    return m.c(x) * m.calls


def keep_a_loss(m, x):
    y = m.c(x)
    m.kept = [y.square().mean(), y]
    return y.relu()


@each_route
@pytest.mark.parametrize("forward", [append_to_deque, note_each_call, count_calls, keep_a_loss])
def test_what_forward_keeps(route, forward):
    def build():
        return Model(forward, kept=collections.deque(maxlen=2), numbers=iter(range(9)), calls=0)

    pair = Pair(route, build)
    for _ in range(4):
        pair.check(torch.randn(2, 4, 6, 6))
        assert pair.model.calls == pair.eager.calls
        assert_alike(list(pair.model.kept), list(pair.eager.kept))


@each_route
def test_an_auxiliary_loss_has_gradients(route, x):
    def gradients(model):
        loss = model(x).mean() + model.kept[0]
        return torch.autograd.grad(loss, list(model.parameters()))

    pair = Pair(route, lambda: Model(keep_a_loss))
    pair.settle(x)
    for _ in range(2):
        pair.compare(gradients)


@torch.library.custom_op("heddle_tests::increment", mutates_args=["k"])
def increment(k: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    k.add_(1)
    return y.clone()


increment.register_fake(lambda k, y: torch.empty_like(y))


@each_route
@pytest.mark.parametrize("holder", [nn.Buffer, torch.clone], ids=["buffer", "attribute"])
@each(
    "update",
    {
        "aten": lambda k: torch.ops.aten.add_.Tensor(k, 1),
        "custom operator": lambda k: increment(k, torch.ones(1)),
        "data": lambda k: k.data.add_(1),
    },
)
def test_a_tensor_is_updated_once_in_each_call(route, holder, update, x):
    def forward(m, x):
        update(m.k)
        return m.c(x) * m.k

    model = Model(forward, k=holder(torch.zeros(1)))
    nn.init.zeros_(model.c.weight)
    nn.init.ones_(model.c.bias)
    pair = Pair(route, lambda: copy.deepcopy(model))
    assert [pair.check(x).unique().item() for _ in range(4)] == [1, 2, 3, 4]


@each_route
def test_an_update_that_does_not_show_in_the_result(route, x):
    def forward(m, x):
        return increment(m.k, m.c(x))

    pair = Pair(route, lambda: Model(forward, k=nn.Buffer(torch.zeros(1))))
    for calls in 1, 2, 3:
        pair.check(x)
        assert pair.model.k == calls


@each_route
def test_a_forward_that_writes_its_weight_between_two_uses(route, x):
    def forward(m, x):
        before = m.c(x)
        m.c.weight[2].add_(1)
        return before, m.c(x)

    pair = Pair(route, lambda: Model(forward))
    for _ in range(4):
        pair.check(x)
    pair.assert_same_state()


@each_route
@pytest.mark.filterwarnings("ignore:(?s).*torch.ao.quantization is deprecated")
@pytest.mark.parametrize("kind", ["FakeQuantize", "FusedMovingAvgObsFakeQuantize"])
def test_an_observer_is_updated_once_in_each_call(route, kind, x):
    """It quantizes the input, as rounding the output would magnify the convolution's error."""
    observer = getattr(torch.ao.quantization, kind)
    pair = Pair(route, lambda: nn.Sequential(observer(), nn.Conv2d(4, 8, 3)))
    for scale in 1, 5, 25, 2:
        pair.check(x * scale)
        pair.assert_same_state()


@each_route
def test_an_error_of_the_model_comes_after_its_side_effects(route, x):
    def forward(m, x, fails):
        m.calls.add_(1)
        y = m.c(x)
        if fails:
            raise KeyError("the model's own")
        return y

    pair = Pair(route, lambda: Model(forward, calls=nn.Buffer(torch.zeros(1))))
    pair.settle(x, False)
    for model in pair.eager, pair.fast:
        with torch.no_grad(), pytest.raises(KeyError, match="the model's own"):
            model(x, True)
    pair.assert_same_state()
    pair.check(x, False)
