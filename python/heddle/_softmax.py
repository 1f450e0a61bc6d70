"""Softmax and log-softmax, on the CPU or a GPU."""

from typing import Any, TypeVar

from heddle._allocators import allocator_of
from heddle._core import RowsPlan, plain_rows
from heddle._rows import LOG_SOFTMAX, SOFTMAX, begin, own_order, sizes_around

Array = TypeVar("Array")


def _softmax(
    operation: int,
    source: Any,
    dy: Any,
    axis: int,
    scale: float,
    zero_masked_rows: bool,
    algorithm: str,
    out: Any,
) -> Any:
    backward = dy is not None
    if out is None and axis == -1 and algorithm == "auto" and not (backward or zero_masked_rows):
        y = plain_rows(allocator_of(source.__class__), operation, source, None, None, float(scale))
        if y is not None:
            return y
    name = "y" if backward else "x"
    call, shape, dtype = begin(name, source)
    order = own_order(call.first)
    sizes = sizes_around(shape, axis, order)
    plan = RowsPlan(
        call.device,
        algorithm,
        operation,
        backward,
        dtype,
        sizes,
        False,
        bool(zero_masked_rows),
        float(scale),
        0,
    )
    read = call.input(name, source, shape, dtype, order)
    result, written = call.output("out", out, shape, dtype, order)
    workspace = call.workspace(plan.workspace_bytes)
    if backward:
        plan.run(
            call.stream, workspace, y=read, dy=call.input("dy", dy, shape, dtype, order), dx=written
        )
    else:
        plan.run(call.stream, workspace, x=read, y=written)
    call.finish()
    return result


def _required(name: str, array: Array) -> Array:
    if array is None:
        raise TypeError(f"{name} is None, but must be an array")
    return array


def softmax(
    x: Array,
    axis: int = -1,
    *,
    scale: float = 1.0,
    zero_masked_rows: bool = False,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """The softmax of `scale * x` along `axis`. `out` may be `x`.

    A row of nothing but -inf gives NaN, as in PyTorch, or zeros with `zero_masked_rows`.
    """
    y: Array = _softmax(SOFTMAX, x, None, axis, scale, zero_masked_rows, algorithm, out)
    return y


def log_softmax(
    x: Array,
    axis: int = -1,
    *,
    scale: float = 1.0,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """The logarithm of softmax(), without its underflow."""
    y: Array = _softmax(LOG_SOFTMAX, x, None, axis, scale, False, algorithm, out)
    return y


def softmax_backward(
    dy: Array,
    y: Array,
    axis: int = -1,
    *,
    scale: float = 1.0,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """The gradient of softmax()'s x, from its result `y` and that one's gradient."""
    dx: Array = _softmax(SOFTMAX, y, _required("dy", dy), axis, scale, False, algorithm, out)
    return dx


def log_softmax_backward(
    dy: Array,
    y: Array,
    axis: int = -1,
    *,
    scale: float = 1.0,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """The gradient of log_softmax()'s x, from its result `y` and that one's gradient."""
    dx: Array = _softmax(LOG_SOFTMAX, y, _required("dy", dy), axis, scale, False, algorithm, out)
    return dx
