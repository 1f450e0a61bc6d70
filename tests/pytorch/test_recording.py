"""Forward passes that a recording could get wrong."""

import random

import pytest
import torch
from torch.nn import functional

import heddle
from twins import Net, assert_matches, assert_same, is_on_heddle, runs_whole, twins


def inputs():
    for batch, size, shift in (2, 8, 3), (2, 8, -3), (1, 11, 1), (1, 6, -1), (2, 8, 0):
        yield torch.randn(batch, 4, size, size) + shift


def by_size(net, x):
    y = net.first(x)
    return net.second(y) if y.shape[-1] > 8 else y.view(y.size(0), -1)


def copy_that_is_a_view_in_channels_last(net, x):
    y = net.first(x)
    z = y.permute(0, 2, 3, 1).contiguous()
    z += 1
    return net.second(y), z


def operand_used_before_it_changes(net, x):
    y = net.first(x)
    z = net.second(y)
    y.mul_(2)
    return y + z


def assigns_elements(net, x):
    y = net.first(x)
    y[:, 0] = 7
    return net.second(y)


def shared_intermediate(net, x):
    y = net.first[0](x)
    return {"raw": y, "both": (net.first[1](y) + y, None), "input": x}


@pytest.mark.parametrize(
    "function",
    [
        by_size,
        copy_that_is_a_view_in_channels_last,
        operand_used_before_it_changes,
        assigns_elements,
        shared_intermediate,
        lambda net, x: net.first(x).view(-1, 2),
        lambda net, x: net.first(x).as_strided((5, 5), (3, 1)),
        lambda net, x: net.first(x).transpose(1, 3),
        lambda net, x: net.first(x) if isinstance(x, torch.Tensor) else x,
        lambda net, x: net.first(x).unbind(),
        lambda net, x: torch.add(y := net.first(x), net.second(y), alpha=-2).clamp(max=1),
        lambda net, x: (y := net.first(x)) + y + y.mean((2, 3), keepdim=True),
        lambda net, x: torch.cat([x, net.first(x), x], 1).mean((-1, -2)),
        lambda net, x: net.second(functional.interpolate(net.first(x), scale_factor=2).sigmoid()),
        lambda net, x: functional.conv2d(x, x[:1, :, :3, :3].contiguous()) + net.first(x).sum(),
    ],
)
def test_what_runs_whole(function):
    eager, fast = twins(Net(function).eval())
    for x in inputs():
        assert_matches(eager, fast, x)
        assert runs_whole(fast)
        assert is_on_heddle(fast, "conv2d")


def test_sizes_that_never_repeat_end_in_parts_that_serve_all():
    eager, fast = twins(torch.nn.Sequential(Net(by_size)).eval())
    for size in range(9, 13):
        assert_matches(eager, fast, torch.randn(1, 4, size, size))
    assert heddle.torch.report(fast).count("keep changing") == 2
    assert "fused into 0.first.0" in heddle.torch.report(fast)


def sizes_from_data(net, x):
    positive = x[x > 0]
    return net.first(x) * positive.shape[0]


def changes_a_view(net, x):
    y = net.first(x)
    y[:, :2].zero_()
    return net.second(y)


def counts_calls(net, x):
    net.calls = getattr(net, "calls", 0) + 1
    return net.first(x) * net.calls


def with_autograd(net, x):
    with torch.enable_grad():
        x = x.clone().requires_grad_()
        return torch.autograd.grad(net.first[0](x).square().sum(), x)


def filled_unseen(net, x):
    """As by an extension in C++."""
    y = torch.zeros_like(x)
    with torch._C.DisableTorchFunction():
        y.copy_(x)
    return net.first(y)


class Doubled(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: 2 * x)


OUTSIDE = [torch.ones(1)]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda net, x: net.first(x) if x.mean() > 0 else -net.first(x), "reads the data"),
        (lambda net, x: net.first(torch.from_numpy(x.numpy() * 2)), "reads the data"),
        (sizes_from_data, "sizes may depend on the data"),
        (changes_a_view, "changes a view"),
        (counts_calls, "sets attributes|keep changing"),
        (filled_unseen, "another result"),
        (lambda net, x: net.first(Doubled.apply(x)), "autograd function"),
        (with_autograd, "changes how autograd"),
        (lambda net, x: net.first(x) + OUTSIDE[0], "from outside"),
        (lambda net, x: torch.neg(net.first(x), out=torch.empty(0)), "out="),
    ],
)
def test_what_runs_part_by_part(function, reason):
    eager, fast = twins(Net(function).eval())
    for x in inputs():
        for _ in range(2):
            with torch.no_grad():
                assert_same(fast(x), eager(x))
    assert any(words in heddle.torch.report(fast) for words in reason.split("|"))
    assert is_on_heddle(fast, "conv2d")


@pytest.mark.parametrize("through", [lambda x: x, torch.Tensor.contiguous, lambda x: x[:1]])
def test_an_input_changes_in_place_once(through):
    eager, fast = twins(Net(lambda net, x: net.first(through(x).add_(1))).eval())
    for x in inputs():
        ours, theirs = x.clone(), x.clone()
        with torch.no_grad():
            assert_same((fast(ours), ours), (eager(theirs), theirs))


@pytest.mark.parametrize(
    "function",
    [
        lambda net, x: net.second(functional.dropout(net.first(x), 0.5, training=True)),
        lambda net, x: net.second(y := net.first(x)) + torch.randn_like(y),
        lambda net, x: net.first(x) + torch.rand(1, 8, 1, 1),
        lambda net, x: net.first(x) * random.random(),
        lambda net, x: torch.dropout_(net.first(x), 0.5, True),
    ],
)
def test_random_numbers_follow_the_seed(function):
    eager, fast = twins(Net(function).eval())
    results = []
    for model in eager, fast:
        torch.manual_seed(1)
        random.seed(1)
        with torch.no_grad():
            results.append([model(x) for x in inputs()])
    assert_same(results[1], results[0])


def test_kept_tensors_are_kept_in_every_call():
    kept = []
    eager, fast = twins(Net(lambda net, x: kept.append(y := net.first(x)) or net.second(y)).eval())
    for x in inputs():
        assert_matches(eager, fast, x)
        assert_same(kept[-2:], [eager.first(x)] * 2)
    assert len(kept) == 15


SCALE = 1


class Scaled(Net):
    def forward(self, x):
        return self.first(x) * SCALE * self.settings.options["scale"]


def test_globals_and_nested_settings_are_watched(monkeypatch):
    eager, fast = twins(Scaled(None).eval())
    eager.settings = fast.settings = type("Settings", (), {})()
    eager.settings.options = {"scale": 1}
    x = next(inputs())
    assert_matches(eager, fast, x)
    monkeypatch.setitem(globals(), "SCALE", 2)
    assert_matches(eager, fast, x)
    eager.settings.options["scale"] = 3
    assert_matches(eager, fast, x)
    assert runs_whole(fast)


def test_arguments_may_be_constants_or_the_same_tensor():
    eager, fast = twins(Net(lambda net, x, y, scale: net.first(x - y * scale)).eval())
    x, y = torch.randn(2, 2, 4, 8, 8)
    for args in (x, x, 2), (x, y, 2), (x, y, 3), (y, x[:1], 3):
        assert_matches(eager, fast, *args)
        assert runs_whole(fast)
