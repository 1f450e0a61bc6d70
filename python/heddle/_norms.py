"""Layer norm and RMS norm, on the CPU or a GPU."""

from math import prod
from typing import Any, TypeVar, overload

from heddle._allocators import allocator_of
from heddle._call import several
from heddle._core import RowsPlan, View, plain_rows
from heddle._rows import LAYER_NORM, RMS_NORM, begin, own_order

Array = TypeVar("Array")


class _Norm:
    """What both passes work out from x and the parameters."""

    __slots__ = ("bias", "call", "dtype", "order", "parameter", "plan", "shape", "weight", "x")

    def __init__(
        self,
        operation: int,
        backward: bool,
        x: Any,
        weight: Any,
        bias: Any,
        eps: float,
        algorithm: str,
    ) -> None:
        call, shape, dtype = self.call, self.shape, self.dtype = begin("x", x)
        if not shape:
            raise ValueError("x has no axis to normalise over")
        self.weight = None if weight is None else call.view("weight", weight)
        self.bias = None if bias is None else call.view("bias", bias)
        given = self.weight or self.bias
        axes = max(len(given.shape), 1) if given else 1
        row = shape[-axes:]
        wider = given is not None and given.dtype == "float32"
        self.parameter = row, "float32" if wider else dtype
        if self.weight:
            self.weight = call.input("weight", weight, *self.parameter, None, self.weight)
        if self.bias:
            self.bias = call.input("bias", bias, *self.parameter, None, self.bias)

        order = own_order(call.first)
        rows_are_inside = order and list(order[-axes:]) == list(range(len(shape))[-axes:])
        self.order = order if rows_are_inside else None
        self.x = call.input("x", x, shape, dtype, self.order)
        sizes = prod(shape[:-axes]), prod(row), 1
        self.plan = RowsPlan(
            call.device, algorithm, operation, backward, dtype, sizes, wider, False, 1, float(eps)
        )

    def input(self, name: str, array: Any) -> View:
        return self.call.input(name, array, self.shape, self.dtype, self.order)

    def output(self, name: str, out: Any) -> tuple[Any, View]:
        return self.call.output(name, out, self.shape, self.dtype, self.order)

    def run(self, **tensors: View | None) -> None:
        workspace = self.call.workspace(self.plan.workspace_bytes)
        self.plan.run(self.call.stream, workspace, x=self.x, weight=self.weight, **tensors)
        self.call.finish()


def _norm(
    operation: int,
    x: Any,
    weight: Any,
    bias: Any,
    eps: float,
    residual: Any,
    algorithm: str,
    out: Any,
) -> Any:
    if out is None and residual is None and algorithm == "auto":
        y = plain_rows(allocator_of(x.__class__), operation, x, weight, bias, float(eps))
        if y is not None:
            return y
    norm = _Norm(operation, False, x, weight, bias, eps, algorithm)
    if residual is None:
        y, y_view = norm.output("out", out)
        norm.run(bias=norm.bias, y=y_view)
        return y
    out = several(out, ("y", "sum"))
    (y, y_view), (total, sum_view) = norm.output("out[0]", out[0]), norm.output("out[1]", out[1])
    norm.run(bias=norm.bias, residual=norm.input("residual", residual), y=y_view, sum=sum_view)
    return y, total


def _norm_backward(
    operation: int,
    dy: Any,
    x: Any,
    weight: Any,
    eps: float,
    dsum: Any,
    parameter_grads: bool,
    algorithm: str,
    out: Any,
) -> Any:
    norm = _Norm(operation, True, x, weight, None, eps, algorithm)
    names = ("dx", "dweight", "dbias") if operation == LAYER_NORM else ("dx", "dweight")
    results = list(several(out, names))
    written = {}
    results[0], written["dx"] = norm.output("out[0]", results[0])
    for i in range(1, len(names)):
        if parameter_grads:
            results[i], written[names[i]] = norm.call.output(
                f"out[{i}]", results[i], *norm.parameter
            )
        elif results[i] is not None:
            raise ValueError(f"out[{i}] is given, but parameter_grads is False")
    norm.run(
        dy=norm.input("dy", dy), dsum=None if dsum is None else norm.input("dsum", dsum), **written
    )
    return tuple(results)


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
    return _norm(LAYER_NORM, x, weight, bias, eps, residual, algorithm, out)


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
    return _norm(RMS_NORM, x, weight, None, eps, residual, algorithm, out)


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
    gradients: tuple[Array, Any, Any] = _norm_backward(
        LAYER_NORM, dy, x, weight, eps, dsum, parameter_grads, algorithm, out
    )
    return gradients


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
    gradients: tuple[Array, Any] = _norm_backward(
        RMS_NORM, dy, x, weight, eps, dsum, parameter_grads, algorithm, out
    )
    return gradients
