"""torch.ops.heddle.*, against PyTorch's own operations."""

import pytest
import torch
from torch.nn import functional

import heddle.torch  # noqa: F401
from devices import needs_gpu
from twins import assert_same

ops = torch.ops.heddle


def leaf(*shape, device="cpu"):
    return torch.randn(shape, device=device, requires_grad=True)


def convolutions():
    """x, weight, bias, stride, padding, dilation, transposed, output padding, groups."""
    yield leaf(2, 4, 9, 8), leaf(6, 4, 3, 3), leaf(6), [1, 1], [1, 1], [1, 1], False, [0, 0], 1
    yield leaf(2, 1, 9, 8), leaf(6, 1, 3, 2), None, [2, 1], [0, 1], [1, 2], False, [0, 0], 1
    yield leaf(1, 4, 1, 1), leaf(4, 3, 3, 3), leaf(6), [2, 2], [0, 0], [1, 1], True, [1, 0], 2
    yield leaf(2, 4, 5, 5), leaf(4, 1, 3, 3), leaf(1), [1, 2], [1, 1], [3, 3], True, [2, 2], 1
    yield leaf(2, 4, 20), leaf(6, 2, 5), leaf(6), [2], [3], [2], False, [0], 2
    yield leaf(2, 1, 9), leaf(3, 1, 3), None, [1], [1], [1], False, [0], 1
    yield leaf(2, 4, 7), leaf(4, 3, 8), leaf(3), [4], [2], [1], True, [1], 1
    ones, zeros = [1, 1, 1], [0, 0, 0]
    yield leaf(2, 4, 5, 6, 7), leaf(6, 4, 3, 3, 3), leaf(6), ones, ones, ones, False, zeros, 1
    yield leaf(1, 1, 6, 5, 4), leaf(3, 1, 2, 1, 3), None, [2, 1, 1], zeros, ones, False, zeros, 1
    yield leaf(1, 4, 2, 1, 3), leaf(4, 3, 2, 2, 3), leaf(6), [2] * 3, zeros, ones, True, ones, 2


def batch_norm(x, weight, bias, mean, var, training, momentum, eps, addend, relu):
    running = [t if t is None else t.clone() for t in (mean, var)]
    y = functional.batch_norm(x, *running, weight, bias, training, momentum, eps)
    y = y if addend is None else y + addend
    return y.relu() if relu else y


def others(device):
    """Each is an operation, PyTorch's equivalent, and arguments."""
    x, row, plane = (leaf(*s, device=device) for s in ((3, 4, 5, 6), (6,), (5, 6)))
    last = x.detach().contiguous(memory_format=torch.channels_last).requires_grad_()
    affine = leaf(4, device=device), leaf(4, device=device)
    running = torch.randn(4, device=device), torch.rand(4, device=device) + 0.5
    yield ops.softmax, torch.softmax, (last, 1)
    yield ops.log_softmax, torch.log_softmax, (x, -1)
    yield ops.layer_norm, torch.layer_norm, (last, [6], row, leaf(6, device=device), 1e-5)
    yield ops.layer_norm, torch.layer_norm, (x, [5, 6], None, None, 1e-5)
    yield ops.rms_norm, torch.rms_norm, (x, [5, 6], plane, 1e-6)
    yield ops.batch_norm, batch_norm, (x, *affine, *running, True, 0.1, 1e-5, None, False)
    yield ops.batch_norm, batch_norm, (last, None, None, None, None, True, 0.1, 1e-5, x, True)
    yield ops.batch_norm, batch_norm, (last, *affine, *running, False, 0.1, 1e-5, None, True)


def results_and_two_derivatives(function, args):
    leaves = [a for a in args if isinstance(a, torch.Tensor) and a.requires_grad]
    y = function(*args)
    y = y[0] if isinstance(y, tuple) else y
    dy = torch.linspace(-3, 5, y.numel(), device=y.device).sin().reshape(y.shape)
    first = torch.autograd.grad(y, leaves, dy, retain_graph=True)
    (dx,) = torch.autograd.grad((y * y * dy).sum(), leaves[0], create_graph=True)
    return y, first, torch.autograd.grad(dx.square().sum(), leaves[0])


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.usefixtures("without_tf32")
def test_convolution(channels_last, device):
    for on_cpu in convolutions():
        args = [a.detach().to(device).requires_grad_() if torch.is_tensor(a) else a for a in on_cpu]
        ours = (*args, channels_last)
        torch.library.opcheck(ops.convolution.default, ours, test_utils="test_faketensor")
        assert_same(
            results_and_two_derivatives(ops.convolution, ours),
            results_and_two_derivatives(torch.convolution, args),
        )
    torch.library.opcheck(ops.convolution.default, ours)


@pytest.mark.parametrize("case", range(8))
def test_rows_and_batch_norm(case, device):
    ours, theirs, args = list(others(device))[case]
    torch.library.opcheck(ours.default, args)
    expected = results_and_two_derivatives(theirs, args)
    assert_same(results_and_two_derivatives(ours, args), expected)
    with torch.inference_mode():
        y = ours(*args)
    assert_same(y[0] if isinstance(y, tuple) else y, expected[0])


def test_autocast_gives_the_convolution_float32():
    x, *rest = next(convolutions())
    with torch.autocast("cpu"):
        y = ops.convolution(x.bfloat16(), *rest, True)
    assert_same(y, torch.convolution(x.bfloat16().float(), *rest))


def test_the_convolution_has_one_dtype_under_autocast_whether_compiled_or_not(device):
    x, weight = leaf(2, 4, 9, 8, device=device).half(), leaf(4, 1, 3, 3, device=device)

    def convolve(x):
        return ops.convolution(x, weight, None, [1, 1], [1, 1], [1, 1], False, [0, 0], 4, False)

    with torch.autocast(device, torch.bfloat16):
        dtypes = {
            run(x.detach()).dtype
            for run in (convolve, torch.compile(convolve, backend="aot_eager"))
        }
    assert dtypes == {torch.float32 if device == "cpu" else torch.bfloat16}


def test_autocast_gives_the_rows_pytorchs_dtypes(device):
    x, weight = torch.randn(4, 64, device=device).bfloat16(), torch.randn(64, device=device)
    with torch.autocast(device, torch.bfloat16):
        assert_same(ops.softmax(x, -1), torch.softmax(x, -1), 1e-2)
        args = x, [64], weight, weight, 1e-5
        assert_same(ops.layer_norm(*args), torch.layer_norm(*args), 1e-2)


@needs_gpu
def test_a_cuda_graph_holds_both_passes():
    def both_passes(norm, layer_norm, softmax):
        x, weight, bias, row = leaves = [t.detach().requires_grad_() for t in tensors]
        y = norm(x, weight, bias, None, None, True, 0.1, 1e-5, None, True)
        y = softmax(layer_norm(y, [512], row, None, 1e-5), -1)
        return y.detach(), torch.autograd.grad(y, leaves, dy)

    shapes = (8, 32, 512), (8, 32, 512), (32,), (32,), (512,)
    dy, *tensors = [torch.randn(shape, device="cuda") for shape in shapes]
    ours = lambda *args: ops.batch_norm(*args)[0], ops.layer_norm, ops.softmax
    both_passes(*ours)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = both_passes(*ours)
    for _ in range(2):
        for tensor in dy, *tensors:
            tensor.normal_()
        graph.replay()
        assert_same(results, both_passes(batch_norm, torch.layer_norm, torch.softmax), 1e-3)
