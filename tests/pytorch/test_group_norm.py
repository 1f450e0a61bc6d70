"""Group norm and instance norm in training, against eager."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

import heddle.torch
from heddle.torch._op_group_norm import activate
from heddle.torch._routes import dispatch
from twins import assert_same, is_on_heddle


def two_derivatives(y, leaves):
    dy = torch.linspace(-3, 5, y.numel()).sin().reshape(y.shape).to(y)
    first = torch.autograd.grad(y, leaves, dy, retain_graph=True)
    again = torch.autograd.grad((y * y * dy).sum(), leaves, create_graph=True)
    return y, first, again, torch.autograd.grad(again[0].square().sum(), leaves[0])


@pytest.mark.parametrize(
    "activation", [("", 0.0), ("relu", 0.2), ("relu6", 0.0), ("silu", 0.0), ("gelu", 0.0)]
)
def test_the_operation(activation, device):
    torch.manual_seed(0)
    x = torch.randn(3, 6, 5, 4, device=device).contiguous(memory_format=torch.channels_last)
    leaves = x, weight, bias = [
        t.requires_grad_() for t in (x, *torch.randn(2, 6, device=device).clone().unbind())
    ]
    args = x, 2, weight, bias, 1e-5, *activation
    torch.library.opcheck(torch.ops.heddle.group_norm.default, args)
    expected = activate(functional.group_norm(x.contiguous(), 2, weight, bias), *activation)
    y = torch.ops.heddle.group_norm(*args)[0]
    assert_same(two_derivatives(y, leaves), two_derivatives(expected, leaves))


@pytest.mark.parametrize("function", [functional.group_norm, functional.instance_norm])
def test_single_calls_have_eagers_strides(function, device):
    image = torch.randn(2, 5, 6, 4, device=device).movedim(-1, 1)
    volume = torch.randn(1, 3, 5, 6, 4, device=device).movedim(-1, 1)
    large = torch.randn(1, 64, 64, 64, 4, device=device).movedim(-1, 1)
    for x in image, image.contiguous(), image[:, :, ::2], image.mT, image[:, :, 0], volume, large:
        args = (x, 2) if function is functional.group_norm else (x,)
        (y, placement), expected = dispatch(function, args, {}, {}), function(*args)
        assert "group_norm forward" in placement()
        assert_same(y, expected)
        assert y.stride() == expected.stride()


def test_running_statistics_and_errors_stay_with_pytorch():
    x, running = torch.randn(2, 4, 5), (torch.zeros(4), torch.ones(4))
    assert (
        dispatch(functional.instance_norm, (x, *running), {}, {})[1] == "it has running statistics"
    )
    assert running[0].all()
    with pytest.raises(RuntimeError, match="divisible"):
        dispatch(functional.group_norm, (x, 3), {}, {})
    with pytest.raises(ValueError, match="more than 1 spatial element"):
        dispatch(functional.instance_norm, (x[..., :1],), {}, {})


def test_a_model_trains_as_in_eager():
    torch.manual_seed(0)
    eager = nn.Sequential(
        *(nn.Conv2d(3, 8, 3), nn.GroupNorm(2, 8), nn.SiLU()),
        *(nn.Conv2d(8, 8, 3), nn.InstanceNorm2d(8, affine=True), nn.LeakyReLU(0.1, inplace=True)),
        *(nn.Conv2d(8, 6, 1), nn.GroupNorm(3, 6, affine=False), nn.GELU("tanh")),
        nn.InstanceNorm2d(6),
    )
    fast = heddle.torch.optimize(copy.deepcopy(eager))
    x, dy = torch.randn(2, 3, 12, 11), torch.randn(2, 6, 8, 7)
    results = []
    for model in eager, fast:
        y = model(x)
        gradients = torch.autograd.grad(y, [*model.parameters()], dy)
        results.append((y, y.stride(), torch.cat([g.flatten() for g in gradients])))
    assert_same(*results)
    assert is_on_heddle(fast, "group_norm", "instance_norm")
