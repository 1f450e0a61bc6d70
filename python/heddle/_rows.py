"""Softmax and the norms, on the CPU or a GPU."""

# mypy: no-warn-return-any

from collections.abc import Sequence
from typing import Any, Literal, overload

from heddle import _core
from heddle._explanation import Explanation
from heddle._types import Array, Device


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
    return _core.softmax("softmax", x, axis, scale, bool(zero_masked_rows), algorithm, out)


def log_softmax(
    x: Array,
    axis: int = -1,
    *,
    scale: float = 1.0,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """The logarithm of softmax(), without its underflow."""
    return _core.softmax("log_softmax", x, axis, scale, False, algorithm, out)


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
    return _core.softmax_backward("softmax", dy, y, axis, scale, algorithm, out)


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
    return _core.softmax_backward("log_softmax", dy, y, axis, scale, algorithm, out)


@overload
def layer_norm(
    x: Array,
    weight: Any = ...,
    bias: Any = ...,
    eps: float = ...,
    *,
    residual: None = ...,
    algorithm: str = ...,
    out: Array | None = ...,
) -> Array: ...
@overload
def layer_norm(
    x: Array,
    weight: Any = ...,
    bias: Any = ...,
    eps: float = ...,
    *,
    residual: Array,
    algorithm: str = ...,
    out: Any = ...,
) -> tuple[Array, Array]: ...
def layer_norm(
    x: Any,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    *,
    residual: Any = None,
    algorithm: str = "auto",
    out: Any = None,
) -> Any:
    """Normalises over the last axis, or over as many as `weight` has.

    The parameters have x's dtype, or float32. With a `residual` it normalises `x + residual`, and
    returns (y, that sum); `out` may then be such a pair.
    """
    return _core.norm("layer_norm", x, weight, bias, eps, residual, algorithm, out)


@overload
def rms_norm(
    x: Array,
    weight: Any = ...,
    eps: float = ...,
    *,
    residual: None = ...,
    algorithm: str = ...,
    out: Array | None = ...,
) -> Array: ...
@overload
def rms_norm(
    x: Array,
    weight: Any = ...,
    eps: float = ...,
    *,
    residual: Array,
    algorithm: str = ...,
    out: Any = ...,
) -> tuple[Array, Array]: ...
def rms_norm(
    x: Any,
    weight: Any = None,
    eps: float = 1e-6,
    *,
    residual: Any = None,
    algorithm: str = "auto",
    out: Any = None,
) -> Any:
    """As layer_norm(), but it subtracts no mean and adds no bias."""
    return _core.norm("rms_norm", x, weight, None, eps, residual, algorithm, out)


def layer_norm_backward(
    dy: Array,
    x: Array,
    weight: Any = None,
    eps: float = 1e-5,
    *,
    dsum: Array | None = None,
    parameter_grads: bool = True,
    algorithm: str = "auto",
    out: Any = None,
) -> tuple[Array, Any, Any]:
    """Gives (dx, dweight, dbias); the last two are None without `parameter_grads`.

    After a pass with a residual, `x` is the sum that it returned, and `dsum` is that sum's gradient
    from its other uses. dx is then the gradient of both x and the residual.
    """
    return _core.norm_backward(
        "layer_norm", dy, x, weight, eps, dsum, bool(parameter_grads), algorithm, out
    )


def rms_norm_backward(
    dy: Array,
    x: Array,
    weight: Any = None,
    eps: float = 1e-6,
    *,
    dsum: Array | None = None,
    parameter_grads: bool = True,
    algorithm: str = "auto",
    out: Any = None,
) -> tuple[Array, Any]:
    """Gives (dx, dweight), as layer_norm_backward() does."""
    return _core.norm_backward(
        "rms_norm", dy, x, weight, eps, dsum, bool(parameter_grads), algorithm, out
    )


def rows_explain(
    operation: Literal["softmax", "log_softmax", "layer_norm", "rms_norm"],
    shape: Sequence[int],
    dtype: str = "float32",
    *,
    axis: int = -1,
    pass_: Literal["forward", "backward"] = "forward",
    algorithm: str = "auto",
    device: Device = "cpu",
) -> Explanation:
    """How an operation would run on a contiguous array of this shape, and why."""
    return _core.rows_explain(operation, shape, dtype, axis, pass_, algorithm, device)
