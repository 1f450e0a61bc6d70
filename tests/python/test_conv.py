"""The convolution functions against PyTorch's, and what they refuse."""

import copy
import inspect
import pickle
from typing import NamedTuple

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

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


def per_axis(rank, least, most):
    return st.tuples(*[st.integers(least, most)] * rank)


def of_rank(name, rank):
    return getattr(heddle, name.format(rank))


layouts = st.sampled_from([np.asarray, channels_last])
all_ranks = pytest.mark.parametrize("rank", [1, 2, 3])


@st.composite
def cases(draw, rank):
    groups, (inputs, outputs) = draw(st.integers(1, 3)), draw(per_axis(2, 1, 20))
    kernel, dilation = draw(per_axis(rank, 1, [9, 4, 3][rank - 1])), draw(per_axis(rank, 1, 2))
    room = draw(per_axis(rank, 3, [70, 12, 6][rank - 1]))
    size = [(k - 1) * d + more for k, d, more in zip(kernel, dilation, room, strict=True)]
    x = draw(layouts)(random(draw(st.integers(1, 3)), groups * inputs, *size))
    weight = draw(layouts)(random(groups * outputs, inputs, *kernel))
    padding = draw(st.tuples(*[per_axis(2, -1, 3)] * rank))
    layer = {"stride": draw(per_axis(rank, 1, 3)), "padding": padding, "dilation": dilation}
    return Case(x, weight, {**layer, "groups": groups})


@all_ranks
@given(data=st.data())
def test_forward(rank, data):
    x, weight, layer = data.draw(cases(rank))
    bias = random(len(weight))
    expected = oracle.conv2d(x, weight, bias, **layer)
    assert_close(of_rank("conv{}d", rank)(x, weight, bias, **layer), expected)
    conv = of_rank("Conv{}d", rank)(weight, bias, **layer)
    assert_close(conv(x), expected)
    assert_close(conv(x[0]), expected[0])


@all_ranks
@given(data=st.data(), layout=layouts)
def test_gradients(rank, data, layout):
    x, weight, layer = data.draw(cases(rank))
    dy = layout(random(*oracle.conv2d(x, weight, **layer).shape, seed=1))
    dx = of_rank("conv{}d_backward_data", rank)(dy, weight, x.shape, **layer)
    actual = dx, *of_rank("conv{}d_backward_weights", rank)(x, dy, weight.shape, **layer)
    for ours, theirs in zip(actual, oracle.gradients(x, weight, dy, **layer), strict=True):
        assert_close(ours, theirs, GRADIENT_TOLERANCE)


@all_ranks
@given(data=st.data(), layout=layouts)
def test_transposed(rank, data, layout):
    _, weight, layer = data.draw(cases(rank))
    padding, extra = data.draw(per_axis(rank, 0, 1)), data.draw(per_axis(rank, 0, 2))
    stride, dilation, groups = layer["stride"], layer["dilation"], layer["groups"]
    extra = tuple(e % max(s, d) for e, s, d in zip(extra, stride, dilation, strict=True))
    x, bias = layout(random(2, len(weight), *(3, 3, 4)[-rank:])), random(weight.shape[1] * groups)
    name, arguments = f"conv_transpose{rank}d", (stride, padding, extra, groups, dilation)
    y = getattr(torch, name)(double(x), double(weight), double(bias), *arguments)
    actual = getattr(heddle, name)(x, weight, bias, *arguments, post_ops=["relu"])
    assert_close(actual, y.relu().numpy(), GRADIENT_TOLERANCE)


@all_ranks
@pytest.mark.parametrize("layout", [np.asarray, channels_last])
def test_every_rank_keeps_the_layout_pads_to_the_same_size_and_is_pickled(rank, layout):
    x, weight = layout(random(2, 5, *(4, 5, 6)[-rank:])), random(5, 5, *(2, 3, 4)[-rank:])
    conv = pickle.loads(pickle.dumps(of_rank("Conv{}d", rank)(weight, padding="same")))
    function = pickle.loads(pickle.dumps(of_rank("conv{}d", rank)))
    assert list(inspect.signature(function).parameters)[:3] == ["x", "weight", "bias"]
    for y in conv(x), function(x, weight, padding="same"):
        assert y.strides == x.strides
        assert_close(y, oracle.conv2d(x, weight, padding=((0, 1), (1, 1), (1, 2))[-rank:]))


def test_explanations_show_all_axes():
    plan = heddle.conv3d_explain((2, 8, 5, 6, 7), (4, 8, 1, 3, 2), stride=(2, 1, 1), layout="nhwc")
    assert "NDHWC, x 2x8x5x6x7, y 2x4x3x4x6" in plan
    assert "kernel 1x3x2, stride 2x1x1" in plan
    assert "x 1x8x1x50, y 1x4x1x44" in heddle.conv1d_explain((8, 50), (4, 8, 3), dilation=3)


@pytest.mark.parametrize(
    ("function", "x", "weight", "layer", "message"),
    [
        (heddle.conv1d, X, WEIGHT[0], {}, r"must be \(N, C, L\) or \(C, L\)"),
        (heddle.conv1d, X[0], WEIGHT, {}, "3 sizes"),
        (heddle.conv1d, X[:, :, 0], WEIGHT[:, :, 0], {"padding": (1, 2)}, "must be one value$"),
        (heddle.conv3d, X[0], WEIGHT[:, :, None], {}, r"must be \(N, C, D, H, W\)"),
        (heddle.conv3d, X[:, :, None], WEIGHT[..., None], {}, "the kernel's depth is 3"),
        (heddle.conv3d, X[:, :, None], WEIGHT[:, :, None], {"stride": (1, 2)}, "value or three"),
    ],
)
def test_arguments_of_another_rank(function, x, weight, layer, message):
    with pytest.raises(ValueError, match=message):
        function(x, weight, **layer)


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


ACTIVATIONS = {
    **{name: getattr(functional, name) for name in ("silu", "sigmoid", "tanh", "gelu", "mish")},
    **{name: getattr(functional, name) for name in ("hardswish", "hardsigmoid", "elu", "softplus")},
    "gelu_tanh": lambda y: functional.gelu(y, approximate="tanh"),
    ("elu", 0.5): lambda y: functional.elu(y, 0.5),
    ("softplus", 2): lambda y: functional.softplus(y, 2),
    ("hardsigmoid", 5): lambda y: (y * 0.2 + 0.5).clamp(0, 1),
    ("linear", 2, -1): lambda y: y * 2 - 1,
}


@pytest.mark.parametrize("op", ACTIVATIONS, ids=str)
def test_activations_are_those_of_pytorch(op):
    y = torch.from_numpy(heddle.conv2d(X, WEIGHT / 4, BIAS, algorithm="direct"))
    actual = heddle.conv2d(X, WEIGHT / 4, BIAS, post_ops=[op], algorithm="direct")
    torch.testing.assert_close(torch.from_numpy(actual), ACTIVATIONS[op](y))


def test_slopes_are_copied_and_pickled():
    slopes = BIAS[::-1].copy()
    expected = np.where(Y < 0, Y * slopes[:, None, None], Y) * DY
    options = {"post_ops": ("prelu", "product"), "slopes": slopes}
    assert_close(heddle.conv2d(X, WEIGHT, BIAS, addend=DY, **options), expected)
    conv = heddle.Conv2d(WEIGHT, BIAS, **options)
    slopes[:] = 0
    assert_close(pickle.loads(pickle.dumps(conv))(X, addend=DY), expected)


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
        ({"post_ops": ["swish"]}, ValueError, "'swish'.*'silu'"),
        ({"post_ops": ["prelu"]}, ValueError, "no slopes"),
        ({"slopes": BIAS}, ValueError, 'no "prelu"'),
        ({"post_ops": ["prelu"], "slopes": BIAS[1:]}, ValueError, r"slopes.*\(23,\)"),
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
