"""What softmax and the norms share, and the explanations of their plans."""

import operator
from collections.abc import Sequence
from math import prod
from typing import Any, Literal

from heddle._call import Call, Order, Shape, device_named
from heddle._core import Machine, RowsPlan, View
from heddle._explanation import Explanation, explanation

_OPERATIONS = ("softmax", "log_softmax", "layer_norm", "rms_norm")
SOFTMAX, LOG_SOFTMAX, LAYER_NORM, RMS_NORM = range(4)
_DTYPES = ("float32", "float16", "bfloat16")


def begin(name: str, array: Any) -> tuple[Call, Shape, str]:
    call = Call(name, array)
    dtype = call.first.dtype
    if dtype not in _DTYPES:
        raise TypeError(f"{name} has the dtype {dtype}, but must be float32, float16 or bfloat16")
    return call, call.first.shape, dtype


def sizes_around(shape: Sequence[int], axis: int, order: Order = None) -> tuple[int, int, int]:
    """The elements outside the axis in memory, along it, and inside it."""
    if not -len(shape) <= operator.index(axis) < len(shape):
        raise ValueError(f"axis is {axis}, but the shape {tuple(shape)} has no such axis")
    axis %= len(shape)
    if order is not None:
        shape, axis = [shape[i] for i in order], order.index(axis)
    return prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :])


def own_order(view: View) -> Order:
    if view.is_dense(None):
        return None
    order = view.axes_by_stride()
    return order if view.is_dense(order) else None


def rows_explain(
    operation: Literal["softmax", "log_softmax", "layer_norm", "rms_norm"],
    shape: Sequence[int],
    dtype: str = "float32",
    *,
    axis: int = -1,
    backward: bool = False,
    device: str | Machine = "cpu",
    algorithm: str = "auto",
) -> Explanation:
    """The plan for a contiguous array, on "cpu", "cuda:0", a GPU such as "H100", or a Machine."""
    if operation not in _OPERATIONS:
        raise ValueError(f"operation is {operation!r}, but must be one of {', '.join(_OPERATIONS)}")
    plan = RowsPlan(
        device_named(device),
        algorithm,
        _OPERATIONS.index(operation),
        backward,
        dtype,
        sizes_around(shape, axis),
        False,
        False,
        1,
        0,
    )
    return explanation(*plan.explain())
