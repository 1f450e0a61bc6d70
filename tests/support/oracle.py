"""What the Python and command tests compare with: PyTorch's convolution in float64."""

import numpy as np
import torch
import torch.nn.functional as functional

FORWARD_TOLERANCE, GRADIENT_TOLERANCE = 1e-5, 2e-5


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(np.float32)


def channels_last(array):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(array, 1, -1)), -1, 1)


def double(array):
    return None if array is None else torch.from_numpy(np.array(array, np.float64))


def _convolve(x, weight, bias, stride=1, padding=0, dilation=1, groups=1):
    rank = weight.dim() - 2
    axes = [(padding, padding)] * rank if isinstance(padding, int) else padding
    padded = functional.pad(x, [side for axis in reversed(axes) for side in axis])
    return getattr(functional, f"conv{rank}d")(padded, weight, bias, stride, 0, dilation, groups)


def conv2d(x, weight, bias=None, **layer):
    """Of the weight's rank. `padding` is a number, or (before, after) for each axis."""
    return _convolve(double(x), double(weight), double(bias), **layer).numpy()


def gradients(x, weight, dy, **layer):
    """Those of x, the weight and the bias."""
    leaves = [double(array).requires_grad_() for array in (x, weight, np.zeros(len(weight)))]
    y = _convolve(*leaves, **layer)
    return [gradient.numpy() for gradient in torch.autograd.grad(y, leaves, double(dy))]


def assert_close(actual, expected, tolerance=FORWARD_TOLERANCE):
    """Relative L2 error, with results of norm under 1 counted as 1. NaN fails."""
    actual = np.asarray(actual)
    assert actual.dtype == np.float32
    assert actual.shape == expected.shape
    error = np.linalg.norm(actual - expected) / max(np.linalg.norm(expected), 1)
    assert error <= tolerance, f"the relative error is {error}"


def assert_rounded(actual, expected, epsilon):
    """As assert_close(), but for one rounding to a type that has this step above 1."""
    actual = np.asarray(actual, np.float64)
    assert actual.shape == expected.shape
    beyond = (abs(actual - expected) - epsilon / 2 * abs(expected)).clip(min=0)
    assert np.linalg.norm(beyond) <= GRADIENT_TOLERANCE * np.linalg.norm(expected)
