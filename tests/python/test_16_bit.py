"""Convolution in float16 and bfloat16."""

import copy
import pickle

import jax
import numpy as np
import pytest
import torch

import heddle
import oracle
from oracle import assert_rounded, random

dtypes = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])


def tensors(dtype, *shapes):
    return [torch.from_numpy(random(*shape)).to(dtype) for shape in shapes]


def wide(*arrays):
    return [array.double().numpy() for array in arrays]


def check(actual, expected, dtype):
    assert actual.dtype == dtype
    assert_rounded(*wide(actual), expected, torch.finfo(dtype).eps)


@dtypes
@pytest.mark.parametrize("size", [(40,), (13, 14), (5, 6, 7)])
@pytest.mark.parametrize("last", [False, True])
def test_every_pass_rounds_once(dtype, size, last):
    rank, kernel = len(size), (3,) * len(size)
    x, weight, bias, dy = tensors(dtype, (2, 16, *size), (24, 16, *kernel), (24,), (2, 24, *size))
    if last:
        x, dy = (t.movedim(1, -1).contiguous().movedim(-1, 1) for t in (x, dy))

    def call(name, *arguments, **options):
        return getattr(heddle, name.format(rank))(*arguments, padding=1, **options)

    y = call("conv{}d", x, weight, bias, post_ops=["sum", "relu"], addend=dy)
    assert y.stride() == dy.stride()
    summed = oracle.conv2d(*wide(x, weight, bias), padding=1) + wide(dy)[0]
    check(y, summed.clip(min=0), dtype)
    dx, dweight, dbias = oracle.gradients(*wide(x, weight, dy), padding=1)
    check(call("conv{}d_backward_data", dy, weight, x.shape), dx, dtype)
    check(call("conv_transpose{}d", dy, weight), dx, dtype)
    out = weight.clone(), bias.clone()
    call("conv{}d_backward_weights", x, dy, weight.shape, accumulate=True, out=out)
    check(out[0], dweight + wide(weight)[0], dtype)
    check(out[1], dbias + wide(bias)[0], dtype)


@dtypes
def test_a_layer_keeps_its_type_in_copies(dtype):
    x, weight, bias = tensors(dtype, (1, 16, 9, 9), (8, 16, 3, 3), (8,))
    conv = heddle.Conv2d(weight, bias, post_ops=["prelu"], slopes=bias)
    y = oracle.conv2d(*wide(x, weight, bias))
    expected = np.where(y < 0, y * wide(bias)[0][:, None, None], y)
    weight.zero_()
    for layer in conv, copy.deepcopy(conv), pickle.loads(pickle.dumps(conv)):
        check(layer(x), expected, dtype)
    with pytest.raises(TypeError, match=r"x has the dtype float32, but must be b?float16"):
        conv(x.float())


@pytest.mark.parametrize(("numpy", "dtype"), [(np, "float16"), (jax.numpy, "bfloat16")])
def test_other_frameworks(numpy, dtype):
    x, weight = (numpy.asarray(random(*shape), dtype) for shape in [(4, 6, 6), (5, 4, 3, 3)])
    expected = oracle.conv2d(x, weight)
    layer = pickle.loads(pickle.dumps(heddle.Conv2d(weight)))
    for y in heddle.conv2d(x, weight), layer(x):
        assert type(y) is type(x)
        assert y.dtype == dtype
        assert_rounded(y, expected, float(jax.numpy.finfo(dtype).eps))


def test_types_do_not_mix():
    x, weight = tensors(torch.bfloat16, (1, 4, 6, 6), (5, 4, 3, 3))
    with pytest.raises(TypeError, match="weight has the dtype float16, but must be bfloat16"):
        heddle.conv2d(x, weight.half())
    with pytest.raises(TypeError, match="bias has the dtype float32, but must be bfloat16"):
        heddle.conv2d(x, weight, torch.zeros(5))


@pytest.mark.usefixtures("_without_matrix_units")
def test_explanations_name_the_type():
    x, weight = (1, 64, 56, 56), (64, 64, 3, 3)
    explanation = heddle.conv2d_explain(x, weight, dtype="bfloat16")
    assert explanation.algorithm == "winograd-widening"
    assert "bfloat16" in str(explanation)
    ones = torch.ones(weight, dtype=torch.float16)
    assert heddle.conv2d_explain(x, ones).algorithm == "direct-widening"
