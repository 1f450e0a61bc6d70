"""Masks and counters are exact under "auto", by every function, and their explanations say so."""

import numpy as np
import pytest

import heddle
import oracle
from addresses import at, run
from heddle import _core
from oracle import channels_last, random

SIZE = 48


def sequence_of(weight, scale=None):
    """One convolution, which borrows the arrays. A scale is a batch norm that is folded in."""
    sequence = _core.NodeSequence()
    operands = [sequence.add_input(), sequence.add_constant(at(weight))]
    result = sequence.add_node("conv", operands, {"windows": [(3, 1, 1, 1, 1)] * 2})
    if scale is not None:
        by_channel = sequence.add_constant(at(scale.reshape(-1, 1, 1)))
        result = sequence.add_node("multiply", [result, by_channel], {})
    sequence.add_output(result, range(4))
    return sequence


def in_a_sequence(x, weight, scale=None):
    return run(sequence_of(weight, scale), np.ascontiguousarray(x))


def transposed(weight):
    return weight.transpose(1, 0, 2, 3)[..., ::-1, ::-1].copy()


def tuned(x, weight):
    with heddle.tuning(seconds=0.01, candidates=2):
        y = heddle.conv2d(x, weight, padding=1)
    heddle.forget_plans()
    return y


ROUTES = {
    "function": lambda x, w: heddle.conv2d(x, w, padding=1),
    "channels last": lambda x, w: heddle.conv2d(channels_last(x), channels_last(w), padding=1),
    "class": lambda x, w: heddle.Conv2d(w, padding=1)(x),
    "backward data": lambda x, w: heddle.conv2d_backward_data(x, transposed(w), x.shape, padding=1),
    "transposed": lambda x, w: heddle.conv_transpose2d(x, transposed(w), padding=1),
    "tuned": tuned,
    "sequence": in_a_sequence,
    "scaled": lambda x, w: 4 * in_a_sequence(x, w, np.full(len(w), 0.25, np.float32)),
}
each_route = pytest.mark.parametrize("convolve", ROUTES.values(), ids=ROUTES)


def ones(channels):
    return np.ones((channels, channels, 3, 3), np.float32)


def with_a_hole(channels):
    mask = np.ones((1, channels, SIZE, SIZE), np.float32)
    mask[..., 9:38, 7:42] = 0
    return mask


def causal(channels):
    weight = random(channels, channels, 3, 3).copy()
    weight[:, :, 2] = 0
    return weight


@each_route
@pytest.mark.parametrize("channels", [16, 64])
def test_counts_are_exact(convolve, channels):
    mask, weight = with_a_hole(channels), ones(channels)
    assert np.array_equal(convolve(mask, weight), oracle.conv2d(mask, weight, padding=1))


@each_route
def test_a_partial_convolution(convolve):
    def partial(convolve):
        sums, counts = convolve(x * mask, weight), convolve(mask, ones(16))
        return np.where(counts == 0, 0, sums / (counts + 1e-8))

    x, mask, weight = random(1, 16, SIZE, SIZE), with_a_hole(16), random(16, 16, 3, 3)
    oracle.assert_close(partial(convolve), partial(lambda x, w: oracle.conv2d(x, w, padding=1)))


@each_route
def test_later_rows_leave_the_bits_of_a_causal_layer(convolve):
    x, weight = random(1, 32, SIZE, SIZE), causal(32)
    changed = x.copy()
    changed[:, :, 21:] += 1.7
    with_one_plan = convolve(np.concatenate([x, changed]), weight)
    assert np.array_equal(*with_one_plan[:, :, :21])


def test_a_mask_under_any_batch_norm_is_zero_in_the_hole():
    y = in_a_sequence(with_a_hole(16), ones(16), random(16))
    assert not y[..., 10:37, 8:41].any()


@pytest.mark.parametrize(
    ("weight", "reason"),
    [
        (ones(64), "the weights are all whole numbers"),
        (causal(64), "a tap is zero in every filter"),
    ],
    ids=["whole", "causal"],
)
def test_explanations_say_what_runs_and_why(weight, reason):
    x = with_a_hole(64)
    for explanation in (
        heddle.conv2d_explain(x.shape, weight, padding=1),
        heddle.conv2d_explain(x.shape, weight, padding=1, pass_="backward-data"),
        heddle.Conv2d(weight, padding=1).explain(x),
        _core.SequencePlan(sequence_of(weight), [at(x)]).explain(2),
    ):
        assert explanation.algorithm.startswith("direct")
        assert f"because {reason}" in explanation


@pytest.mark.usefixtures("_without_matrix_units")
def test_an_explanation_of_shapes_names_both_algorithms():
    explanation = heddle.conv2d_explain((1, 64, SIZE, SIZE), (64, 64, 3, 3), padding=1)
    assert explanation.algorithm.startswith("winograd")
    assert "or direct-general if the weights are all whole numbers" in explanation
