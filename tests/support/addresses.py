"""NumPy's arrays as the extension's sequences take them."""

import numpy as np

from heddle import _core


def at(array):
    strides = [stride // array.itemsize for stride in array.strides]
    return array.dtype.name, array.shape, strides, array.ctypes.data


def run(sequence, x):
    """Gives the one output for the one input."""
    plan = _core.SequencePlan(sequence, [at(x)])
    shape, strides = plan.output(0)
    y = np.full(np.prod(shape), np.nan, np.float32)
    plan.run([x.ctypes.data], [y.ctypes.data])
    return np.lib.stride_tricks.as_strided(y, shape, [4 * stride for stride in strides])
