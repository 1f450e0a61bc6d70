"""Forward passes that a graph could get wrong: which run whole, and which part by part."""

import functools
import inspect
import random

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

import heddle
from routes import assert_alike, compiled
from twins import Net, assert_matches, assert_same, block, is_on_heddle, runs_whole, twins


def inputs():
    for batch, size, shift in (2, 8, 3), (2, 8, -3), (3, 11, 1), (2, 8, 0):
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
    y[:, 1:3].zero_()
    return net.second(y)


def shared_intermediate(net, x):
    y = net.first[0](x)
    return {"raw": y, "both": (net.first[1](y) + y, None), "input": x}


def changes_what_dropout_passes_on(net, x):
    y = net.first(x)
    z = functional.dropout(y, 0.5, training=False)
    z.add_(1)
    return net.second(y), z


def reshapes_in_place(net, x):
    y = net.first(x)
    z = net.second(y)
    return y.unsqueeze_(0).transpose_(1, 2), z


def reads_a_tensor_of_its_own(net, x):
    return net.first(x - torch.tensor([1.0, 2, 3, 4]).view(1, 4, 1, 1))


def without_autocast(net, x):
    with torch.autocast("cpu", enabled=False):
        return net.first(x)


OUTSIDE = [torch.ones(1)]


@pytest.mark.parametrize(
    "function",
    [
        by_size,
        copy_that_is_a_view_in_channels_last,
        operand_used_before_it_changes,
        assigns_elements,
        shared_intermediate,
        changes_what_dropout_passes_on,
        reshapes_in_place,
        reads_a_tensor_of_its_own,
        without_autocast,
        lambda net, x: net.first(x)[0, 0].T,
        lambda net, x: net.first(x).view(-1, 2),
        lambda net, x: net.first(x).unbind(),
        lambda net, x: (y := net.first(x))[:, 1:].add_(y[:, :-1]),
        lambda net, x: net.first(x) + OUTSIDE[0],
        lambda net, x: torch.neg(y := net.first(x), out=torch.empty_like(y)),
        lambda net, x: torch.add(y := net.first(x), net.second(y), alpha=-2).clamp(max=1),
        lambda net, x: (y := net.first(x)) + y + y.mean((2, 3), keepdim=True),
        lambda net, x: net.first(x).mean((2, 3), dtype=torch.float64),
        lambda net, x: torch.cat([x, net.first(x), x], 1).mean((-1, -2)),
        lambda net, x: net.second(functional.interpolate(net.first(x), scale_factor=2).sigmoid()),
        lambda net, x: functional.interpolate(net.first(x), [2 * size for size in x.shape[2:]]),
        lambda net, x: functional.conv2d(x, x[:1, :, :3, :3].contiguous()) + net.first(x).sum(),
        lambda net, x: functional.leaky_relu(net.first(x).log() * torch.inf, 0.0).isnan(),
    ],
)
def test_what_runs_whole(function):
    eager, fast = twins(Net(function).eval())
    for x in inputs():
        with torch.no_grad():
            assert_alike((fast(x), x), (eager(x), x))
        assert runs_whole(fast)
        assert is_on_heddle(fast, "conv2d")


def test_sizes_that_never_repeat_end_in_parts_that_serve_all():
    model = Net(lambda net, x: net.first(x).unbind(3))  # a graph has a result for each column
    model.first = nn.Conv2d(4, 8, 3, padding=1)
    eager, fast = twins(model.eval())
    for size in range(2, 10):
        for _ in range(5):
            assert_matches(eager, fast, torch.randn(1, 4, 2, size))
    assert_matches(eager, fast, torch.randn(1, 4, 2, 10))
    assert "keep changing" in heddle.torch.report(fast)
    assert "in sequence 1" in heddle.torch.report(fast)


def sizes_from_data(net, x):
    positive = x[x > 0]
    return net.first(x) * positive.shape[0]


def counts_calls(net, x):
    net.calls = getattr(net, "calls", 0) + 1
    return net.first(x) * net.calls


def with_autograd(net, x):
    with torch.enable_grad():
        x = x.clone().requires_grad_()
        return torch.autograd.grad(net.first[0](x).square().sum(), x)


def in_sixteen_bits(net, x):
    with torch.autocast("cpu"):
        y = x @ x
    return net.first(y.float())


@functools.cache
def drawn_once():
    return torch.rand(())


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda net, x: net.first(x) * drawn_once(), "drawn_once() has a cache"),
        (lambda net, x: net.first(x) + torch.compiler.is_compiling(), "whether it is being"),
        (lambda net, x: net.first(x) if x.mean() > 0 else -net.first(x), "test_capture.py:"),
        (lambda net, x: net.first(torch.from_numpy(x.numpy() * 2)), "computes with NumPy"),
        (lambda net, x: net.first(x) * random.uniform(2, 2), "Python's random numbers"),
        (sizes_from_data, "reads its tensors' values"),
        (counts_calls, "sets calls"),
        (with_autograd, "Dynamo cannot capture it"),
        (in_sixteen_bits, "autocast"),
    ],
)
def test_what_runs_part_by_part(function, reason):
    eager, fast = twins(Net(function).eval())
    for x in inputs():
        with torch.no_grad():
            assert_alike(fast(x), eager(x))
    assert reason in heddle.torch.report(fast).rows[0].note
    assert is_on_heddle(fast, "conv2d")


class Flag:
    is_set = False


def test_an_attribute_that_is_put_back_does_not_keep_the_model_apart():
    def forward(net, x):
        net.flag.is_set = True
        y = net.first(x)
        net.flag.is_set = False
        return y

    model = Net(forward).eval()
    model.flag = Flag()
    model.flag.is_set = False
    eager, fast = twins(model)
    for _ in range(2):
        assert_matches(eager, fast, torch.randn(2, 4, 8, 8))
        assert runs_whole(fast)
        assert not fast.flag.is_set
        fast.flag.is_set = True


def test_a_cache_that_is_filled_once_does_not_keep_the_model_apart():
    def forward(net, x):
        if not hasattr(net, "ramp"):
            net.ramp = torch.arange(8.0)
        return net.first(x) + net.ramp

    eager, fast = twins(Net(forward).eval())
    assert_matches(eager, fast, torch.randn(2, 4, 8, 8))
    assert runs_whole(fast)


@pytest.mark.parametrize("training", [False, True])
def test_an_error_that_the_model_catches_is_still_caught(training):
    def forward(net, x, index):
        y = net.first(x)
        try:
            return y.index_select(1, index)
        except (IndexError, RuntimeError):
            return y

    eager, fast = twins(Net(forward).train(training))
    for index in 1, 99, 2:
        x = torch.randn(2, 4, 8, 8), torch.tensor([index])
        with torch.no_grad():
            assert_same((fast(*x), fast.state_dict()), (eager(*x), eager.state_dict()))


def test_an_error_leaves_autograd_on():
    def forward(net, x, index):
        with torch.no_grad():
            return net.first(x).index_select(1, index)

    _, fast = twins(Net(forward))
    with pytest.raises((IndexError, RuntimeError), match="out of"):
        fast(torch.randn(2, 4, 8, 8), torch.tensor([99]))
    assert torch.is_grad_enabled()


@pytest.mark.parametrize(
    "function",
    [
        lambda net, x: net.second(functional.dropout(net.first(x), 0.5, training=True)),
        lambda net, x: net.second(functional.dropout2d(net.first(x), 0.5, training=True)),
        lambda net, x: net.second(y := net.first(x)) + torch.randn_like(y),
        lambda net, x: net.first(x) + torch.rand(1, 8, 1, 1),
        lambda net, x: net.first(x) * random.random(),
        lambda net, x: torch.dropout_(net.first(x), 0.5, True),
        lambda net, x: net.first(x).exponential_(),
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


def test_arguments_may_be_constants_or_the_same_tensor():
    eager, fast = twins(Net(lambda net, x, y, scale: net.first(x - y * scale)).eval())
    x, y = torch.randn(2, 2, 4, 8, 8)
    for args in (x, x, 2), (x, y, 2), (x, y, 3), (y, x[:1], 3):
        assert_matches(eager, fast, *args)
        assert is_on_heddle(fast, "conv2d")


@pytest.mark.parametrize("variance", [-1, 0])
def test_a_scale_that_is_not_finite_is_not_folded(variance):
    eager, fast = twins(nn.Sequential(nn.Conv2d(4, 4, 3), nn.BatchNorm2d(4, eps=1e-60)).eval())
    for model in eager, fast:
        model[1].running_var[1] = variance
        model[1].weight.data[1] = 1e30
    x = torch.randn(2, 4, 8, 8)
    with torch.no_grad():
        assert torch.equal(fast(x).isfinite(), eager(x).isfinite())


def test_a_mode_of_the_callers_sees_the_convolutions():
    class Negated(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **kwargs or {})
            return -result if func is torch.conv2d else result

    eager, fast = twins(block().eval())
    assert_matches(eager, fast, x := torch.randn(2, 4, 8, 8))
    with Negated():
        assert_matches(eager, fast, x)
    with torch.device("cpu"):
        assert_matches(eager, fast, x)
    assert is_on_heddle(fast, "conv2d")


def test_the_backend_folds_batch_norms_under_dynamic_sizes():
    eager = twins(block().eval())[0]
    fast = torch.compile(eager, backend=heddle.torch.backend, dynamic=True)
    for eps in 1e-5, 0.5:
        eager[1].eps = eps
        assert_matches(eager, fast, torch.randn(2, 4, 8, 9))
        assert "fused into 0" in heddle.torch.report(fast)


@pytest.mark.parametrize("route", [heddle.torch.optimize, compiled])
def test_dynamos_settings_stay_as_they_were(route):
    torch.compiler.reset()
    before = torch._dynamo.config.get_config_copy(), torch._C._select_conv_backend
    with torch.no_grad():
        route(block().eval())(torch.randn(2, 4, 8, 8))
    assert (torch._dynamo.config.get_config_copy(), torch._C._select_conv_backend) == before


def test_a_reset_of_dynamo_does_not_count_as_a_change_of_the_model():
    eager, fast = twins(block().eval())
    for _ in range(4):
        assert_matches(eager, fast, torch.randn(2, 4, 8, 8))
        assert runs_whole(fast)
        torch.compiler.reset()


class Projection(nn.Module):
    """As GPT-2 has its linear layers."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inputs, outputs))
        self.bias = nn.Parameter(torch.randn(outputs))

    def forward(self, x):
        return torch.addmm(self.bias, x, self.weight)


def test_a_linear_layer_of_the_models_own_is_packed_unless_it_has_one_row():
    eager, fast = twins(nn.Sequential(nn.LayerNorm(512), Projection(512, 1024)))
    assert_matches(eager, fast, torch.randn(2, 512))
    assert is_on_heddle(fast, "addmm", "layer_norm")
    assert_matches(eager, fast, torch.randn(1, 512))
    report = heddle.torch.report(fast)
    assert "of the model's 524,288 multiply-adds" in report
    assert all("too small" in row.note for row in report.rows)


def test_forward_reads_like_the_method_that_it_hides():
    eager, fast = twins(nn.ConvTranspose2d(4, 4, 1))
    assert fast.forward.__qualname__ == eager.forward.__qualname__
    assert inspect.getfullargspec(fast.forward) == inspect.getfullargspec(eager.forward)
    assert inspect.signature(fast.forward) == inspect.signature(eager.forward)
