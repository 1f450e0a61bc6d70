"""Group norm from Python, against PyTorch."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional

import heddle
from devices import DEVICES, assert_near, needs_gpu

SHAPES = [((37, 6), 2), ((3, 70, 9), 7), ((2, 24, 7, 7), 24), ((2, 4, 5, 6, 33), 1)]
ACTIVATIONS = {
    (): torch.clone,
    ("relu",): functional.relu,
    (("relu", 0.01),): functional.leaky_relu,
    (("clamp", 0, 6),): functional.relu6,
    ("silu",): functional.silu,
    ("gelu",): functional.gelu,
    ("gelu_tanh",): partial(functional.gelu, approximate="tanh"),
    ("sigmoid",): torch.sigmoid,
    ("tanh",): torch.tanh,
}


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def assert_both_passes(shape, groups, layout, dtype, post_ops, device):
    torch.manual_seed(0)
    x, dy = map(layout, (3 * torch.randn(2, *shape) + 1).to(device, dtype))
    weight, bias = (3 * torch.randn(2, shape[1])).to(
        device, dtype if len(shape) % 2 else torch.float32
    )
    leaves = [tensor.double().contiguous().requires_grad_() for tensor in (x, weight, bias)]
    exact = ACTIVATIONS[post_ops](functional.group_norm(leaves[0], groups, *leaves[1:], 0.01))

    y, mean, invstd = heddle.group_norm_training(x, groups, weight, bias, 0.01, post_ops)
    gradients = heddle.group_norm_backward(dy, x, weight, bias, mean, invstd, post_ops)
    assert y.stride() == gradients[0].stride() == x.stride()
    assert torch.equal(y, heddle.group_norm(x, groups, weight, bias, 0.01, post_ops))
    expected = exact, *torch.autograd.grad(exact, leaves, dy.double())
    for ours, theirs in zip([y, *gradients], expected, strict=True):
        assert_near(ours, theirs)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("shape", "groups"), SHAPES)
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
def test_both_passes(shape, groups, layout, dtype, device):
    assert_both_passes(shape, groups, layout, dtype, (), device)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("post_ops", ACTIVATIONS)
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
def test_both_passes_through_an_activation(layout, post_ops, device):
    assert_both_passes((2, 12, 9, 11), 3, layout, torch.float32, post_ops, device)


def test_numpy_in_place_strided_and_with_a_chain():
    x = np.random.default_rng(0).normal(size=(2, 8, 30)).astype(np.float32)
    for view in x.copy(), x[:, ::-1, ::2]:
        exact = functional.mish(functional.group_norm(torch.tensor(view.copy()).double(), 4).relu())
        assert heddle.group_norm(view, 4, post_ops=["relu", "mish"], out=view) is view
        assert_near(torch.tensor(view.copy()), exact)


@needs_gpu
@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_the_gpu_arrays_of_other_frameworks(name):
    framework = pytest.importorskip(name, reason=f"this GPU test needs {name}")
    x, dy = torch.randn(2, 3, 8, 40)
    exact = functional.silu(functional.group_norm(leaf := x.double().requires_grad_(), 2))
    x, dy = (framework.asarray(tensor.numpy()) for tensor in (x, dy))
    y, *saved = heddle.group_norm_training(x, 2, post_ops="silu")
    dx = heddle.group_norm_backward(dy, x, None, None, *saved, "silu")[0]
    assert type(y) is type(dx) is type(x)
    y, dy, dx = (torch.tensor(array.tolist()) for array in (y, dy, dx))
    assert_near(y, exact)
    assert_near(dx, *torch.autograd.grad(exact, leaf, dy.double()))


@needs_gpu
@pytest.mark.parametrize("algorithm", ["block", "grid", "auto"])
def test_a_cuda_graph_on_the_gpu_holds_both_passes(algorithm):
    x, dy = torch.randn(2, 2, 64, 48, 48, device="cuda")

    def step():
        y, *saved = heddle.group_norm_training(x, 8, post_ops="silu", algorithm=algorithm)
        how = {"post_ops": "silu", "algorithm": algorithm}
        return y, *heddle.group_norm_backward(dy, x, None, None, *saved, **how)

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = step()
    for _ in range(2):
        x.normal_()
        graph.replay()
        assert all(map(torch.equal, results, step()))


def test_without_parameter_grads():
    x, dy = torch.randn(2, 3, 8, 5)
    _, *saved = heddle.group_norm_training(x, 2)
    dx, *rest = heddle.group_norm_backward(dy, x, None, None, *saved, parameter_grads=False)
    assert rest == [None, None]
    assert torch.equal(dx, heddle.group_norm_backward(dy, x, None, None, *saved)[0])


def test_refusals_name_their_cause():
    x = torch.randn(2, 6, 5)
    _, *saved = heddle.group_norm_training(x, 2)
    with pytest.raises(ValueError, match="groups is 4, but must divide the 6 channels"):
        heddle.group_norm(x, 4)
    with pytest.raises(TypeError, match="num_groups"):
        heddle.group_norm(x, 2.5)
    with pytest.raises(ValueError, match=r"must have \(N, C, ...\)"):
        heddle.group_norm(x[0, 0], 1)
    with pytest.raises(ValueError, match=r"weight has the shape \(5,\), but must have \(6,\)"):
        heddle.group_norm(x, 2, torch.ones(5))
    with pytest.raises(TypeError, match="float64"):
        heddle.group_norm(x.double(), 2)
    with pytest.raises(heddle.UnsupportedError, match="is a sum"):
        heddle.group_norm(x, 2, post_ops=["sum"])
    with pytest.raises(heddle.UnsupportedError, match="mish, but the backward pass takes only"):
        heddle.group_norm_backward(x, x, None, None, *saved, "mish")
    with pytest.raises(heddle.UnsupportedError, match="more channels than the GPU holds threads"):
        heddle.group_norm_explain((1, 2**20, 4), 1, device="H100")


def test_one_large_sample_is_shared_and_small_groups_are_not():
    machine = heddle.Machine(threads=2)
    explain = partial(heddle.group_norm_explain, num_groups=32, device=machine, post_ops="silu")
    assert explain((1, 128, 256, 256), layout="nhwc").algorithm == "shared"
    assert explain((8, 128, 32, 32)).algorithm == "private"
    assert "forward +silu" in explain((8, 128, 32, 32))


def test_a_gpus_teams_grow_with_the_groups():
    explain = partial(heddle.group_norm_explain, num_groups=32, dtype="bfloat16", device="H100")
    assert explain((256, 128, 16, 16)).algorithm == "block"
    assert explain((1, 128, 1024, 1024), layout="nhwc").algorithm == "grid"
