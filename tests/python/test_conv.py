"""The convolution functions against PyTorch's, and what they refuse."""

import copy
import pickle
from typing import NamedTuple

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import heddle
import oracle
from oracle import GRADIENT_TOLERANCE, assert_close, channels_last, double, random

X, WEIGHT, BIAS, DY = random(2, 16, 9, 11), random(24, 16, 3, 3), random(24), random(2, 24, 7, 9)
Y = oracle.conv2d(X, WEIGHT, BIAS)
DX, DWEIGHT, DBIAS = oracle.gradients(X, WEIGHT, DY)


class Case(NamedTuple):
    x: np.ndarray
    weight: np.ndarray
    layer: dict

    def __repr__(self):
        return f"Case({self.x.shape}, {self.x.strides}, {self.weight.shape}, {self.layer})"


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


layouts = st.sampled_from([np.asarray, channels_last])


@st.composite
def cases(draw):
    groups, kernel, dilation = draw(st.integers(1, 3)), draw(pairs(1, 4)), draw(pairs(1, 2))
    inputs, outputs = draw(pairs(1, 20))
    size = [(k - 1) * d + draw(st.integers(3, 12)) for k, d in zip(kernel, dilation, strict=True)]
    x = draw(layouts)(random(draw(st.integers(1, 3)), groups * inputs, *size))
    weight = draw(layouts)(random(groups * outputs, inputs, *kernel))
    layer = {"stride": draw(pairs(1, 3)), "padding": draw(st.tuples(pairs(-1, 3), pairs(-1, 3)))}
    return Case(x, weight, {**layer, "dilation": dilation, "groups": groups})


@given(cases())
def test_forward(case):
    x, weight, layer = case
    bias = random(len(weight))
    expected = oracle.conv2d(x, weight, bias, **layer)
    assert_close(heddle.conv2d(x, weight, bias, **layer), expected)
    assert_close(heddle.Conv2d(weight, bias, **layer)(x), expected)


@given(cases(), layouts)
def test_gradients(case, layout):
    x, weight, layer = case
    dy = layout(random(*oracle.conv2d(x, weight, **layer).shape, seed=1))
    dx = heddle.conv2d_backward_data(dy, weight, x.shape, **layer)
    actual = (dx, *heddle.conv2d_backward_weights(x, dy, weight.shape, **layer))
    for ours, theirs in zip(actual, oracle.gradients(x, weight, dy, **layer), strict=True):
        assert_close(ours, theirs, GRADIENT_TOLERANCE)


@given(cases(), pairs(0, 1), pairs(0, 2))
def test_transposed(case, padding, extra):
    _, weight, layer = case
    stride, dilation, groups = layer["stride"], layer["dilation"], layer["groups"]
    extra = tuple(e % max(s, d) for e, s, d in zip(extra, stride, dilation, strict=True))
    x, bias = random(2, len(weight), 3, 4), random(weight.shape[1] * groups)
    arguments = (stride, padding, extra, groups, dilation)
    y = torch.conv_transpose2d(double(x), double(weight), double(bias), *arguments)
    actual = heddle.conv_transpose2d(x, weight, bias, *arguments, post_ops=["relu"])
    assert_close(actual, y.relu().numpy(), GRADIENT_TOLERANCE)


@pytest.mark.parametrize("algorithm", ["direct", "winograd"])
@pytest.mark.parametrize(
    ("post_ops", "expected"),
    [
        ("sum", Y + DY),
        (("sum", "relu"), np.maximum(Y + DY, 0)),
        (("relu", "sum"), np.maximum(Y, 0) + DY),
        (("relu", "sum", "relu"), np.maximum(np.maximum(Y, 0) + DY, 0)),
        ([("relu", 0.5), ("sum", -2)], np.maximum(Y, Y / 2) - 2 * DY),
        (["sum", ("clamp", -3, 6)], np.clip(Y + DY, -3, 6)),
    ],
)
def test_post_ops(algorithm, post_ops, expected):
    conv = heddle.Conv2d(WEIGHT, BIAS, post_ops=post_ops, algorithm=algorithm)
    assert_close(conv(X, addend=DY), expected)
    out = DY.copy()
    assert conv(X, addend=out, out=out) is out
    assert_close(out, expected)


@pytest.mark.parametrize(
    ("padding", "stride", "sides"),
    [
        ("valid", 1, 0),
        ("same", 1, ((1, 1), (1, 2))),
        ("same", (3, 2), ((0, 0), (1, 2))),
        ((1, 2), 1, ((1, 1), (2, 2))),
        ([1], 1, 1),
        ((np.int64(1), (0, 2)), 1, ((1, 1), (0, 2))),
    ],
)
def test_forms_of_padding(padding, stride, sides):
    weight = random(5, 16, 3, 4)
    expected = oracle.conv2d(X, weight, stride=stride, padding=sides)
    assert_close(heddle.conv2d(X, weight, stride=stride, padding=padding), expected)


def test_one_image_needs_no_batch_axis_and_a_batch_may_be_empty():
    assert_close(heddle.conv2d(X[1], WEIGHT, BIAS), Y[1])
    assert_close(heddle.conv2d_backward_data(DY[1], WEIGHT, X[1].shape), DX[1])
    assert_close(heddle.Conv2d(WEIGHT, BIAS)(X[:0]), Y[:0])
    dweight, dbias = heddle.conv2d_backward_weights(X[:0], DY[:0], WEIGHT.shape)
    assert_close(dweight, 0 * DWEIGHT)
    assert_close(dbias, 0 * DBIAS)


def test_each_gradient_alone():
    dweight, nothing = heddle.conv2d_backward_weights(X, DY, WEIGHT.shape, bias_grad=False)
    assert nothing is None
    assert_close(dweight, DWEIGHT, GRADIENT_TOLERANCE)
    nothing, dbias = heddle.conv2d_backward_weights(X, DY, WEIGHT.shape, weight_grad=False)
    assert nothing is None
    assert_close(dbias, DBIAS, GRADIENT_TOLERANCE)


@pytest.mark.parametrize("accumulate", [False, True])
@pytest.mark.parametrize("place", [np.copy, lambda a: np.repeat(a, 2, axis=-1)[..., ::2]])
def test_gradients_overwrite_or_accumulate(accumulate, place):
    out = place(WEIGHT), place(BIAS)
    heddle.conv2d_backward_weights(X, DY, WEIGHT.shape, out=out, accumulate=accumulate)
    assert_close(out[0], DWEIGHT + accumulate * WEIGHT, GRADIENT_TOLERANCE)
    assert_close(out[1], DBIAS + accumulate * BIAS, GRADIENT_TOLERANCE)


def test_a_layer_takes_any_size_and_keeps_its_own_weights():
    weight, bias = WEIGHT.copy(), BIAS.copy()
    conv = heddle.Conv2d(weight, bias, padding=1)
    weight[:] = bias[:] = np.nan
    for size in [1, 2, 4, 7, 14, 30, 56, 7, 1]:
        x = random(1, 16, size, size + 1)
        for image in x, channels_last(x):
            assert_close(conv(image), oracle.conv2d(x, WEIGHT, BIAS, padding=1))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda conv: pickle.loads(pickle.dumps(conv))])
def test_a_layer_can_be_copied(clone):
    conv = heddle.Conv2d(torch.from_numpy(WEIGHT), BIAS, post_ops=["relu"])
    assert_close(clone(conv)(X), np.maximum(Y, 0))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x": X[:, :3]}, ValueError, r"\(2, 3, 9, 11\).*\(24, 16, 3, 3\).*16 channels"),
        ({"x": X[0, 0]}, ValueError, r"x has the shape \(9, 11\)"),
        ({"x": X[..., :2]}, ValueError, "width"),
        ({"x": np.empty((0, 16, 2**40, 1), np.float32)}, ValueError, "no size may pass"),
        ({"weight": WEIGHT[0]}, ValueError, r"weight has the shape \(16, 3, 3\)"),
        ({"bias": BIAS[:5]}, ValueError, r"\(5,\).*\(24,\)"),
        ({"stride": 0}, ValueError, "stride is 0"),
        ({"stride": 1.5}, TypeError, "stride takes integers"),
        ({"dilation": 2**70}, ValueError, "dilation is"),
        ({"padding": (1, 1, 1, 1)}, ValueError, "one value or two"),
        ({"padding": "full"}, ValueError, "'same' or 'valid'"),
        ({"post_ops": ["gelu"]}, ValueError, "'gelu'"),
        ({"post_ops": ("relu", 0.1)}, ValueError, "each must be"),
        ({"post_ops": ["relu"] * 9}, ValueError, "limit is 8"),
        ({"post_ops": ["sum"]}, ValueError, "no addend"),
        ({"addend": DY}, ValueError, 'no "sum"'),
        ({"post_ops": ["sum"], "addend": X}, ValueError, r"addend.*\(2, 16, 9, 11\).*\(2, 24,"),
        ({"algorithm": "magic"}, ValueError, "magic"),
        ({"algorithm": None}, TypeError, "algorithm is None"),
        ({"algorithm": "winograd", "max_workspace": 0}, heddle.UnsupportedError, "workspace"),
        ({"max_workspace": -1}, ValueError, "max_workspace is -1"),
    ],
)
def test_bad_arguments_leave_out_untouched(arguments, error, message):
    out = DY.copy()
    with pytest.raises(error, match=message):
        heddle.conv2d(**{"x": X, "weight": WEIGHT, "out": out, **arguments})
    assert (out == DY).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "magic"}, "magic"),
        ({"groups": 5}, "groups"),
        ({"bias": BIAS[:5]}, "bias has the shape"),
        ({"post_ops": [("clamp", 6, 0)]}, "from 6 to 0"),
        ({"post_ops": [("relu", None)]}, "each must be"),
    ],
)
def test_a_bad_layer_is_refused_before_its_first_call(arguments, message):
    with pytest.raises(ValueError, match=message):
        heddle.Conv2d(WEIGHT, **arguments)


def test_a_gradient_of_the_wrong_shape_shows_both():
    both = r"dy has the shape \(2, 24, 7, 9\).*\(2, 24, 9, 11\)"
    with pytest.raises(ValueError, match=both):
        heddle.conv2d_backward_data(DY, WEIGHT, X.shape, padding=1)
    with pytest.raises(ValueError, match=both):
        heddle.conv2d_backward_weights(X, DY, WEIGHT.shape, padding=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weight_grad": False, "bias_grad": False}, "nothing to do"),
        ({"accumulate": True}, r"out\[0\]"),
        ({"bias_grad": False, "out": (None, BIAS)}, "turned off"),
        ({"out": (None,)}, "has 2 results"),
        ({"out": (X, None)}, r"out has the shape \(2, 16, 9, 11\).*\(24, 16, 3, 3\)"),
        ({"weight_shape": (24, 16, 3)}, "4 sizes"),
    ],
)
def test_bad_requests_for_weight_gradients(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        heddle.conv2d_backward_weights(X, DY, **{"weight_shape": WEIGHT.shape, **arguments})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X}, "takes 24 channels"),
        ({"stride": 2, "output_padding": 2}, "output_padding"),
        ({"padding": "same"}, "in numbers"),
        ({"padding": 5}, "would become -1"),
    ],
)
def test_bad_transposed_convolutions(arguments, message):
    with pytest.raises(ValueError, match=message):
        heddle.conv_transpose2d(**{"x": DY, "weight": WEIGHT, **arguments})
