"""An error depends on its own window alone. Rows with exact weights are in test_masks.py."""

import numpy as np
import pytest

import heddle
import oracle
from oracle import channels_last, random

WEIGHT = random(32, 32, 3, 3)
FLIPPED = WEIGHT[..., ::-1, ::-1].swapaxes(0, 1).copy()


@pytest.fixture(params=["auto", "winograd-f6-fused", "winograd-f4-staged"])
def layer(request):
    return {"padding": 1, "algorithm": request.param}


@pytest.fixture(params=["plain", "channels last", "packed", "backward data"])
def convolve(request, layer):
    return {
        "plain": lambda x: heddle.conv2d(x, WEIGHT, **layer),
        "channels last": lambda x: heddle.conv2d(channels_last(x), WEIGHT, **layer),
        "packed": heddle.Conv2d(WEIGHT, **layer),
        "backward data": lambda x: heddle.conv2d_backward_data(x, FLIPPED, x.shape, **layer),
    }[request.param]


def test_normalizing_leaves_a_blank_half_zero(convolve):
    x = random(1, 32, 64, 64)
    x[..., 27:] = 0
    y = convolve(x)
    normalized = y / np.maximum(np.linalg.norm(y, axis=1, keepdims=True), 1e-12)
    assert not normalized[..., 28:].any()
    oracle.assert_close(y, oracle.conv2d(x, WEIGHT, padding=1))


@pytest.mark.parametrize("outlier", [1e3, 1e6, 1e9, 1e30])
def test_an_outlier_disturbs_only_its_window(convolve, outlier):
    x = random(1, 32, 48, 48)
    x[0, 5, 20, 27] = outlier
    y, expected = convolve(x), oracle.conv2d(x, WEIGHT, padding=1)
    allowed = 1e-4 * oracle.conv2d(abs(x), abs(WEIGHT), padding=1)
    assert (abs(y - expected).sum(1) <= allowed.sum(1)).all()
    y[..., 19:22, 26:29] = expected[..., 19:22, 26:29] = 0
    oracle.assert_close(y, expected)


def test_a_weight_gradient_ignores_an_outlier_that_the_loss_masks(layer):
    x, dy = random(2, 32, 48, 48), random(2, 32, 48, 48, seed=1)
    x[1, 5, 20, 27], dy[1, :, 19:22, 26:29] = 1e9, 0
    dweight, _ = heddle.conv2d_backward_weights(x, dy, WEIGHT.shape, **layer)
    expected = oracle.gradients(x, WEIGHT, dy, padding=1)[1]
    oracle.assert_close(dweight, expected, oracle.GRADIENT_TOLERANCE)
