"""Convolution on a GPU from Python. tests/devices/test_conv.c checks the kernels themselves."""

import pickle

import numpy as np
import pytest
import torch
from torch.nn import functional

import heddle
from devices import assert_near, import_cupy, needs_gpu

LAYERS = {  # the shapes of x and the weight, and the settings
    "1-D": ((3, 24, 101), (24, 1, 31), {"padding": 15, "groups": 24}),
    "depthwise": ((3, 40, 15, 17), (40, 1, 5, 5), {"padding": 2, "stride": 2, "groups": 40}),
    "grouped": ((2, 32, 9, 9), (64, 8, 3, 3), {"padding": 2, "dilation": 2, "groups": 4}),
    "first": ((2, 3, 20, 20), (48, 3, 4, 4), {"stride": 4}),
    "3-D": ((1, 16, 7, 8, 9), (16, 1, 3, 3, 3), {"padding": 1, "groups": 16}),
}


def draw(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, device="cuda")


def channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1)


def in_float64(x, weight, bias, dy, settings):
    """y, and the three gradients."""
    inputs = [tensor.detach().cpu().double().requires_grad_() for tensor in (x, weight, bias)]
    y = getattr(functional, f"conv{x.dim() - 2}d")(*inputs, **settings)
    return [t.cuda() for t in (y, *torch.autograd.grad(y, inputs, dy.cpu().double()))]


def all_passes(x, weight, bias, dy, settings, **options):
    name = f"conv{x.ndim - 2}d"
    return [
        getattr(heddle, name)(x, weight, bias, **settings),
        getattr(heddle, name + "_backward_data")(dy, weight, x.shape, **settings),
        *getattr(heddle, name + "_backward_weights")(x, dy, weight.shape, **settings, **options),
    ]


def tensors_of(name, dtype=torch.float32):
    x_shape, weight_shape, settings = LAYERS[name]
    x, weight = draw(*x_shape, dtype=dtype), draw(*weight_shape, dtype=dtype)
    convolve = getattr(functional, f"conv{x.dim() - 2}d")
    y = convolve(x.to("meta"), weight.to("meta"), **settings)
    return x, weight, draw(len(weight), dtype=dtype), draw(*y.shape, dtype=dtype), settings


# ---- Planning, which needs no GPU ----


def test_a_plan_for_a_described_gpu():
    shapes = (128, 96, 56, 56), (96, 1, 7, 7)
    options = {"padding": 3, "groups": 96, "layout": "nhwc", "device": "H100"}
    explanation = heddle.conv2d_explain(*shapes, **options)
    assert explanation.algorithm in heddle.conv2d_algorithms(gpu=True)[1:]
    assert "blocks per sm" in str(explanation)
    assert "TF32" not in str(explanation).split("rivals")[0]
    assert "TF32 allowed" in str(heddle.conv2d_explain(*shapes, **options, allow_tf32=True))


def test_dense_layers_are_left_to_cudnn():
    with pytest.raises(heddle.UnsupportedError, match="cuDNN"):
        heddle.conv2d_explain((1, 64, 8, 8), (64, 64, 3, 3), device="H100")


def test_float32_gradients_need_a_gpu():
    x = np.ones((1, 2, 3), np.float16)
    with pytest.raises(ValueError, match="float32_gradients is for arrays on a GPU"):
        heddle.conv1d_backward_weights(x, x, (2, 2, 1), float32_gradients=True)


# ---- Running ----


@needs_gpu
@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("arrange", [torch.clone, channels_last])
def test_all_passes(name, dtype, arrange):
    x, weight, bias, dy, settings = tensors_of(name, dtype)
    results = all_passes(arrange(x), arrange(weight), bias, arrange(dy), settings)
    for result, expected in zip(results, in_float64(x, weight, bias, dy, settings), strict=True):
        assert result.dtype == dtype
        assert_near(result, expected)
    assert results[0].stride() == arrange(dy).stride()


@needs_gpu
@pytest.mark.parametrize("name", LAYERS)
def test_float32_parameters_are_rounded_as_autocast_would(name):
    x, weight, bias, dy, settings = tensors_of(name)
    x, dy = channels_last(x.bfloat16()), channels_last(dy.bfloat16())
    results = all_passes(x, weight, bias, dy, settings, float32_gradients=True)
    assert [result.dtype for result in results] == [torch.bfloat16] * 2 + [torch.float32] * 2
    expected = in_float64(x, weight.bfloat16(), bias.bfloat16(), dy, settings)
    for result, truth in zip(results, expected, strict=True):
        assert_near(result, truth)


@needs_gpu
def test_transposed_with_post_ops_on_a_view():
    x, weight, bias = draw(2, 8, 6, 14)[..., ::2], draw(8, 2, 3, 3), draw(16)
    settings = {"stride": 2, "padding": 1, "output_padding": 1, "groups": 8}
    out = draw(2, 16, 12, 14)
    y = functional.conv_transpose2d(x.double(), weight.double(), bias.double(), **settings)
    expected = functional.silu(y + out)
    heddle.conv_transpose2d(
        x, weight, bias, **settings, post_ops=["sum", "silu"], addend=out, out=out
    )
    assert_near(out, expected)


@needs_gpu
def test_a_layer_keeps_its_own_weights():
    x, weight, bias, dy, settings = tensors_of("depthwise")
    expected = in_float64(x, weight, bias, dy, settings)[0].relu()
    layer = heddle.Conv2d(weight, bias, **settings, post_ops=["relu"])
    weight.zero_()
    bias.zero_()
    assert_near(layer(x), expected)
    assert_near(pickle.loads(pickle.dumps(layer))(x), expected)
    assert layer.explain(x).algorithm in heddle.conv2d_algorithms(gpu=True)


@needs_gpu
def test_in_a_graph_and_with_the_same_bits():
    cases = [tensors_of(name, torch.float16) for name in LAYERS]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = [all_passes(*case) for case in cases]
    for x, _, _, dy, _ in cases:
        x.normal_()
        dy.normal_()
    graph.replay()
    for results, case in zip(captured, cases, strict=True):
        assert all(map(torch.equal, results, all_passes(*case)))
        assert_near(results[2], in_float64(*case)[2])


def assert_works_in(convert, to_numpy):
    *tensors, settings = tensors_of("depthwise")
    arrays = [convert(tensor.cpu().numpy()) for tensor in tensors]
    results = [*all_passes(*arrays, settings), heddle.Conv2d(*arrays[1:3], **settings)(arrays[0])]
    expected = in_float64(*tensors, settings)
    for result, truth in zip(results, [*expected, expected[0]], strict=True):
        assert type(result) is type(arrays[0])
        assert_near(torch.tensor(to_numpy(result), device="cuda"), truth)


@needs_gpu
def test_cupy_on_its_current_stream():
    cupy = import_cupy()
    with cupy.cuda.Stream(non_blocking=True):
        assert_works_in(cupy.asarray, cupy.asnumpy)


@needs_gpu
def test_jax():
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no GPU")
    assert_works_in(jax.numpy.asarray, np.asarray)


@needs_gpu
def test_errors():
    x, weight = draw(1, 64, 8), draw(64, 1, 3)
    with pytest.raises(ValueError, match="weight is on the CPU, but x is on cuda:0"):
        heddle.conv1d(x, weight.cpu(), groups=64)
    with pytest.raises(ValueError, match="x is on cuda:0, but weight is on the CPU"):
        heddle.Conv1d(weight.cpu(), groups=64)(x)
    with pytest.raises(TypeError, match="weight has the dtype float16, but must be float32"):
        heddle.conv1d(x, weight.half(), groups=64)
    with pytest.raises(heddle.UnsupportedError, match="cuDNN"):
        heddle.Conv1d(draw(64, 64, 3))
