"""A snapshot stands for most guards. The tests of changing weights and of Python's state run on it
too; these show that it is in use, and try what only it could miss."""

import gc
import weakref
from collections import OrderedDict

import pytest
import torch
from torch import nn

from routes import Model, Pair, each, optimized
from twins import block

UNRELATED = 0
SCALE = 2


@pytest.fixture
def x():
    return torch.randn(1, 4, 5, 5)


def express_calls(model):
    return sum(lane.calls for lane in model.forward.capture._express._lanes.values())


def forward(m, x):
    y = m.c(x) * m.scales[0] * SCALE + m.shift
    return -y if m.c.bias.requires_grad and next(iter(m.order)) == "a" else y


def settled(x):
    def build():
        order = OrderedDict(a=1)
        return Model(forward, scales=[2], shift=nn.Buffer(torch.ones(1)), order=order, step=0)

    pair = Pair(optimized, build)
    pair.settle(x)
    assert express_calls(pair.fast) == 1
    return pair


def test_it_outlasts_changes_that_do_not_matter(x, monkeypatch):
    pair = settled(x)
    monkeypatch.setitem(globals(), "UNRELATED", 1)
    pair.model.step += 1
    pair.model.train()
    pair.check(-x)
    assert express_calls(pair.fast) == 2


@each(
    "change",
    {
        "list": lambda m: m.scales.insert(0, 3),
        "requires_grad": lambda m: m.c.bias.requires_grad_(False),
        "keys": lambda m: m.order.update(b=m.order.pop("a")),
        "__dict__": lambda m: setattr(m.c, "__dict__", vars(m.c) | {"padding": (0, 0)}),
        "strides in place": lambda m: m.c.weight.transpose_(2, 3),
        "a buffer's shape": lambda m: m.shift.resize_(5).copy_(torch.arange(5)),
    },
)
def test_it_ends_with_a_change_that_matters(change, x):
    settled(x).assert_sees(change, x)


def test_a_write_is_seen_though_another_model_has_marked_the_weight_again(x):
    pairs = Pair(optimized, lambda: Model(lambda m, x: m.c(x))), settled(x)
    pairs[0].eager.c, pairs[0].model.c = pairs[1].eager.c, pairs[1].model.c
    for _ in range(3):
        for pair in pairs * 6:
            pair.check(x)
        pairs[0].edit(lambda model: model.c.weight.data[2].add_(1))


def test_an_argument_that_is_one_of_the_models_tensors(x):
    def build():
        return Model(lambda m, x: m.c(x) * (2 if x is m.kept else 3) + m.kept.sum(), kept=x.clone())

    pair = Pair(optimized, build)
    pair.settle(x)
    with torch.no_grad():
        pair.compare(lambda model: model(model.kept))


def test_calls_that_go_straight_to_the_sequence_follow_sizes_and_strides(x):
    pair = Pair(optimized, lambda: Model(lambda m, x: m.c(x).flatten(2) / x.shape[-1]))
    wide, tall = torch.randn(1, 4, 6, 8), torch.randn(1, 4, 8, 6)
    for image in (x, wide, tall, wide, tall.mT, x) * 3:
        for _ in range(5):
            pair.check(image)
    assert express_calls(pair.fast) > 45


def test_an_attribute_of_the_result_is_set_in_each_call(x):
    def labelled(m, x):
        y = m.c(x)
        y.label = "features"
        return y

    pair = Pair(optimized, lambda: Model(labelled))
    assert [pair.check(x).label for _ in range(4)] == ["features"] * 4


def test_layers_in_an_ordered_dictionary_as_old_files_have_them(x):
    def build():
        model = nn.Sequential(nn.Conv2d(4, 4, 1), nn.Conv2d(4, 4, 1))
        model._modules = OrderedDict(model._modules)
        return model

    pair = Pair(optimized, build)
    pair.settle(x)
    assert express_calls(pair.fast) == 1
    pair.assert_sees(lambda model: model._modules.move_to_end("0"), x)


def test_it_ends_when_dynamo_is_reset(x):
    pair = settled(x)
    torch.compiler.reset()
    pair.check(x)
    assert not express_calls(pair.fast)


def test_it_lets_go_of_a_replaced_weight_in_the_next_call(x):
    pair = settled(x)
    old = weakref.ref(pair.model.c.weight.untyped_storage())
    pair.edit(lambda model: setattr(model.c, "weight", nn.Parameter(torch.randn(8, 4, 3, 3))))
    pair.check(x)
    gc.collect()
    assert old() is None


def test_it_outlasts_the_steps_of_training(x):
    pair = Pair(optimized, lambda: block().train())
    optimizers = {m: torch.optim.SGD(m.parameters(), 0.1) for m in (pair.eager, pair.fast)}

    def step(model):
        y = model(x)
        y.sin().sum().backward()
        optimizers[model].step()
        return y

    for _ in range(6):
        pair.compare(step)
    assert express_calls(pair.fast) >= 4
    pair.edit(lambda model: model[0].weight.requires_grad_(False))
    pair.compare(step)
    assert not express_calls(pair.fast)
