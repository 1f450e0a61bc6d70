"""Batch norm from Python, on each device, against PyTorch."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import heddle
from devices import DEVICES, assert_near, needs_gpu

FLOATS = [torch.float32, torch.float16, torch.bfloat16]
SHAPES = [(37, 5), (3, 70, 9), (4, 24, 7, 7), (2, 3, 5, 6, 33)]


@pytest.fixture(params=DEVICES)
def device(request):
    torch.manual_seed(0)
    return request.param


def leaves(*tensors):
    return [tensor.double().requires_grad_() for tensor in tensors]


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def parameters(x, dtype=torch.float32):
    """A weight, a bias, a mean and a variance."""
    return (torch.rand(4, x.shape[1], device=x.device) + 0.5).to(dtype).unbind()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("fused", [False, True])
def test_training_and_its_gradient(device, dtype, shape, layout, fused):
    x, addend, dy = map(layout, (3 * torch.randn(3, *shape, device=device) + 1).to(dtype))
    weight, bias, *running = parameters(x, dtype if fused else torch.float32)
    if len(shape) % 2:  # a strided array is copied
        weight = weight.repeat_interleave(2)[::2]
    exact_x, exact_addend, exact_weight, exact_bias = leaves(x, addend, weight, bias)
    exact_running = [statistic.double() for statistic in running]
    exact = functional.batch_norm(exact_x, *exact_running, exact_weight, exact_bias, True, 0.3)
    exact = torch.relu(exact + exact_addend) if fused else exact
    exact.backward(dy.double())

    y, mean, invstd, *mask = heddle.batch_norm_training(
        x, weight, bias, *running, 0.3, addend=addend if fused else None, relu=fused
    )
    gradients = heddle.batch_norm_backward(
        dy, x, weight, mean, invstd, mask=mask[0] if fused else None, addend_grad=fused
    )
    assert y.stride() == gradients[0].stride() == x.stride()
    expected = [exact, *exact_running, exact_x.grad, exact_weight.grad, exact_bias.grad]
    expected += [exact_addend.grad] if fused else []
    for ours, theirs in zip([y, *running, *gradients], expected, strict=True):
        assert_near(ours, theirs)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("parameter_grads", [False, True])
def test_inference_and_its_gradient(device, layout, parameter_grads):
    x, dy = map(layout, torch.randn(2, 3, 20, 5, 9, device=device))
    weight, bias, mean, var = parameters(x)
    exact_x, exact_weight, exact_bias = leaves(x, weight, bias)
    exact = functional.batch_norm(exact_x, mean.double(), var.double(), exact_weight, exact_bias)
    assert_near(heddle.batch_norm_inference(x, weight, bias, mean, var), exact)

    exact.relu().backward(dy.double())
    y, mask = heddle.batch_norm_inference(x, weight, bias, mean, var, relu=True, return_mask=True)
    dx, dweight, dbias = heddle.batch_norm_backward(
        dy,
        x,
        weight,
        mean,
        (var + 1e-5).rsqrt(),
        mask=mask,
        frozen=True,
        parameter_grads=parameter_grads,
    )
    assert_near(y, exact.relu())
    assert_near(dx, exact_x.grad)
    if parameter_grads:
        assert_near(dweight, exact_weight.grad)
        assert_near(dbias, exact_bias.grad)
    else:
        assert dweight is dbias is None


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("sizes", [(5, 0, 1, 3), (0, 9), (9,)])
def test_stages_on_uneven_shares_give_the_whole_batch_result(device, layout, sizes):
    x, dy = map(layout, torch.randn(2, 9, 6, 4, 3, device=device) + 2)
    weight, bias, *running = parameters(x)
    exact_x, exact_weight, exact_bias = leaves(x, weight, bias)
    exact_running = [statistic.double() for statistic in running]
    exact = functional.batch_norm(exact_x, *exact_running, exact_weight, exact_bias, True).relu()
    exact.backward(dy.double())

    gathered = torch.stack([heddle.batch_norm_moments(share) for share in x.split(sizes)])
    saved = heddle.batch_norm_merge(gathered, *running)
    ys, masks = zip(
        *(
            heddle.batch_norm_apply(share, weight, bias, *saved, relu=True)
            for share in x.split(sizes)
        ),
        strict=True,
    )
    shares = list(zip(dy.split(sizes), x.split(sizes), masks, strict=True))
    local = [heddle.batch_norm_backward_sums(g, v, weight, *saved, mask=m) for g, v, m in shares]
    sums, dweight, dbias = map(sum, zip(*local, strict=True))
    dxs = [
        heddle.batch_norm_backward_apply(g, v, weight, *saved, sums, mask=m) for g, v, m in shares
    ]
    for ours, theirs in zip(
        [torch.cat(ys), *running, torch.cat(dxs), dweight, dbias],
        [exact, *exact_running, exact_x.grad, exact_weight.grad, exact_bias.grad],
        strict=True,
    ):
        assert_near(ours, theirs)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("with_bias", [False, True])
def test_folding_into_a_convolution(device, layout, with_bias):
    x = torch.randn(2, 5, 6, 6, device=device).double()
    kernel = layout(torch.randn(7, 5, 3, 3, device=device))
    conv_bias = torch.randn(7, device=device) if with_bias else None
    convolved = functional.conv2d(x, kernel.double(), conv_bias.double() if with_bias else None)
    weight, bias, mean, var = parameters(convolved)
    exact = functional.batch_norm(convolved, *(p.double() for p in (mean, var, weight, bias)))
    folded, folded_bias = heddle.fold_batch_norm(kernel, conv_bias, weight, bias, mean, var)
    assert folded.stride() == kernel.stride()
    assert_near(functional.conv2d(x, folded.double(), folded_bias.double()).float(), exact)


def test_in_place_and_strided_arrays(device):
    whole = torch.randn(4, 12, 10, device=device)
    x, running = whole[:, ::2, ::2], torch.ones(6, 2, device=device)
    exact_running = running.double().T.contiguous()
    exact = functional.batch_norm(x.double(), *exact_running, training=True)
    dense = x.contiguous()
    assert heddle.batch_norm_training(dense, out=dense)[0] is dense
    assert heddle.batch_norm_training(x, None, None, *running.T, out=x)[0] is x
    assert_near(dense, exact)
    assert_near(whole[:, ::2, ::2], exact)
    assert_near(running.T, exact_running)


def test_an_empty_batch_leaves_the_running_statistics(device):
    x = torch.empty(0, 3, 4, device=device)
    running = torch.full((2, 3), 7.0, device=device)
    y, mean, invstd = heddle.batch_norm_training(x, None, None, *running)
    heddle.batch_norm_merge(heddle.batch_norm_moments(x)[None], *running)
    assert y.shape == x.shape
    assert (running == 7).all()
    assert not torch.stack(heddle.batch_norm_backward(y, x, None, mean, invstd)[1:]).any()


@needs_gpu
def test_a_grid_that_meets_can_be_captured_in_a_graph():
    x = torch.randn(16, 3, 64, 64, device="cuda")
    heddle.batch_norm_training(x, algorithm="grid")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = heddle.batch_norm_training(x, algorithm="grid")[0]
    x.normal_(5, 2)
    graph.replay()
    assert_near(y, functional.batch_norm(x.double(), None, None, training=True))


@needs_gpu
def test_arrays_on_two_devices_are_refused():
    with pytest.raises(ValueError, match="weight is on the CPU, but x is on cuda:0"):
        heddle.batch_norm_training(torch.ones(2, 3, device="cuda"), torch.ones(3))


def test_the_mask_is_the_packed_output():
    x = np.random.default_rng(0).standard_normal((3, 5, 7), dtype=np.float32)
    y, _, _, mask = heddle.batch_norm_training(x, relu=True)
    assert isinstance(y, np.ndarray)
    assert mask.tolist() == [*np.packbits(y.ravel() > 0, bitorder="little"), 0, 0]


@pytest.mark.parametrize("pairs", [1, 8, 32])
def test_the_gradient_may_have_another_layout(device, pairs):
    x = torch.tensor([[[[1.0, 3]], [[10, 30]]] * pairs], device=device)
    dy = channels_last(torch.tensor([[[[1.0, 2]], [[3, 5]]] * pairs], device=device))
    saved = heddle.batch_norm_training(x)[1:]
    for algorithm in ["auto", *(["balanced", "unbalanced"] if device == "cpu" else ["block"])]:
        dx, dweight, dbias = heddle.batch_norm_backward(dy, x, None, *saved, algorithm=algorithm)
        assert dx.stride() == x.stride()
        assert dbias.tolist() == [3, 8] * pairs
        assert dweight.tolist() == pytest.approx([1, 2] * pairs, rel=1e-4)


@pytest.mark.parametrize("channels", [1, 16, 64])
def test_one_value_per_channel_is_refused_and_leaves_the_running_statistics(device, channels):
    running = torch.full((2, channels), 7.0, device=device)
    with pytest.raises(ValueError, match="more than one value per channel"):
        heddle.batch_norm_training(torch.ones(1, channels, device=device), None, None, *running)
    assert (running == 7).all()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (
            {"weight": torch.ones(4)},
            ValueError,
            r"weight has the shape \(4,\), but must have \(3,\)",
        ),
        ({"bias": torch.ones(3).double()}, TypeError, "bias has the dtype float64"),
        ({"running_var": torch.ones(2)}, ValueError, "running_var has the shape"),
        ({"running_var": None}, ValueError, "running_mean and running_var must be given together"),
        ({"running_var": torch.ones(3).requires_grad_()}, ValueError, "must be writable"),
        ({"running_var": np.broadcast_to(np.ones(3, "f"), 3)}, ValueError, "must be writable"),
        ({"out": torch.ones(3, 2)}, ValueError, "out has the shape"),
        ({"eps": -1}, ValueError, "eps is -1"),
        ({"momentum": float("nan")}, ValueError, "momentum is nan"),
        ({"x": torch.ones(3)}, ValueError, r"must have \(N, C, ...\)"),
        ({"x": torch.ones(2, 3).double()}, TypeError, "x has the dtype float64"),
        ({"addend": torch.ones(3, 3)}, ValueError, "addend has the shape"),
        ({"algorithm": "quick"}, ValueError, 'algorithm is "quick"'),
    ],
)
def test_a_bad_call_names_the_cause_and_changes_nothing(change, error, message):
    running = torch.full((2, 3), 7.0)
    good = {"x": torch.randn(2, 3), "running_mean": running[0], "running_var": running[1]}
    with pytest.raises(error, match=message):
        heddle.batch_norm_training(**good | change)
    assert (running == 7).all()


def test_explain_shows_passes_blocks_split_and_bytes():
    text = str(heddle.batch_norm_explain((16, 64, 56, 56), pass_="backward"))
    for words in "sum the gradients, then write dx", "blocks per round", "batch parts", "expected":
        assert words in text


@needs_gpu
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_gpu_takes_both_passes_through_a_post_op(layout):
    x, dy = (t.to(memory_format=layout) for t in torch.randn(2, 5, 12, 8, 9, device="cuda"))
    weight, bias = torch.randn(2, 12, device="cuda")
    leaves = [tensor.double().requires_grad_() for tensor in (x, weight, bias)]
    exact = functional.silu(functional.batch_norm(leaves[0], None, None, *leaves[1:], True))
    y, *saved = heddle.batch_norm_training(x, weight, bias, post_ops="silu")
    gradients = heddle.batch_norm_backward(dy, x, weight, *saved, bias=bias, post_ops="silu")
    expected = exact, *torch.autograd.grad(exact, leaves, dy.double())
    for ours, theirs in zip([y, *gradients], expected, strict=True):
        assert_near(ours, theirs)


def test_post_ops_are_planned_for_a_gpu_and_refused_on_a_cpu():
    assert "training +silu" in heddle.batch_norm_explain((8, 4, 9), post_ops="silu", device="H100")
    with pytest.raises(heddle.UnsupportedError, match="on a CPU, batch norm takes `relu`"):
        heddle.batch_norm_training(torch.randn(8, 4), post_ops="silu")
