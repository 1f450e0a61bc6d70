"""Copies of a model, models that are graphs, and the modes and transforms of a caller."""

import copy

import pytest
import torch
from torch import fx, nn
from torch.autograd import forward_ad
from torchvision.models.feature_extraction import create_feature_extractor

import heddle.torch
from routes import Model, Pair, compiled, each, each_route, family, optimized
from twins import assert_same, block, with_statistics


@each_route
@torch.no_grad()
def test_a_shallow_copy_has_its_own_attributes(route, x):
    pair = Pair(route, lambda: Model(lambda m, x: m.c(x) * m.k, k=2))
    original = pair.settle(x)
    other = copy.copy(pair.model)
    other.k = 3
    call = compiled(other) if route is compiled else other
    for _ in range(2):
        assert_same(call(x), original * 1.5)
        pair.check(x)


@pytest.mark.parametrize("is_inside", [False, True])
@torch.no_grad()
def test_a_module_with_a_copy_of_the_attributes_of_another(is_inside, x):
    pair = Pair(optimized, lambda: Model(lambda m, x: m.c(x) * m.k, k=2))
    original, other = pair.settle(x), Model(None)
    outer = optimized(nn.Sequential(other)) if is_inside else other
    vars(other).update(vars(pair.model), k=3)
    for _ in range(3):
        assert_same(outer(x), original * 1.5)
        pair.check(x)


@each_route
@each(
    "convert",
    {
        "symbolic_trace": lambda model, _: fx.symbolic_trace(model),
        "feature extractor": lambda model, _: create_feature_extractor(model, ["0", "2"]),
        "export": lambda model, x: torch.export.export(model, (x,)).module(),
    },
)
def test_a_model_that_is_a_graph(route, convert, x):
    pair = Pair(route, lambda: convert(with_statistics(block()).eval(), x))
    pair.settle(x)
    pair.assert_sees(lambda model: model.get_parameter("0.weight").data[2].add_(1), x)


@each_route
def test_a_graph_that_is_edited_and_recompiled(route, x):
    def change(model):
        model.graph.find_nodes(op="call_function", target=torch.relu)[0].target = torch.tanh
        model.recompile()

    class Rectified(nn.Sequential):
        def forward(self, x):
            return torch.relu(self[0](x))

    pair = Pair(route, lambda: fx.symbolic_trace(Rectified(nn.Conv2d(4, 8, 3))))
    pair.settle(x)
    pair.assert_sees(change, x)


@each_route
def test_the_modes_of_the_caller(route, x):
    pair = Pair(route, family)
    pair.settle(x)
    assert pair.check(x, mode=torch.inference_mode).is_inference()
    assert not pair.check(x).is_inference()
    assert pair.check(x, mode=torch.enable_grad).requires_grad
    with torch.no_grad(), torch.autocast("cpu"):
        assert_same(pair.fast(x), pair.eager(x), tolerance=2e-2)


def with_a_tangent(model, x):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(model(forward_ad.make_dual(x, x + 1))))


@each_route
@pytest.mark.filterwarnings("ignore:`torch.jit.script`")  # which forward mode itself calls
@pytest.mark.parametrize("transform", [with_a_tangent, lambda m, x: torch.func.functionalize(m)(x)])
def test_a_transform_of_the_callers(route, transform, x):
    pair = Pair(route, family)
    pair.settle(x)
    with torch.no_grad():
        assert_same(transform(pair.fast, x), transform(pair.eager, x))


@pytest.mark.parametrize("mode", ["max-autotune", "reduce-overhead"])
def test_the_backend_takes_the_modes_of_torch_compile(mode, x):
    torch.compiler.reset()
    pair = Pair(lambda model: torch.compile(model, backend=heddle.torch.backend, mode=mode), family)
    pair.settle(x)
