"""Batch norm in stages, for a batch that is spread over processes. A share may be empty.

Forward: batch_norm_moments(), an all-gather, batch_norm_merge(), batch_norm_apply().
Backward: batch_norm_backward_sums(), an all-reduce, batch_norm_backward_apply().
"""

# mypy: no-warn-return-any

from typing import Any

from heddle import _core
from heddle._types import Array


def batch_norm_moments(x: Array, *, algorithm: str = "auto", out: Array | None = None) -> Array:
    """Each channel's count, mean and sum of squared deviations, as (3, C) in float64."""
    return _core.batch_norm("moments", {"x": x}, ("moments",), False, 0, 0, algorithm, out, ())


def batch_norm_merge(
    moments: Array,
    running_mean: Any = None,
    running_var: Any = None,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    out: Any = None,
) -> tuple[Array, Array]:
    """Gives (mean, invstd) from the moments of all shares, stacked as (shares, 3, C).

    It updates the running statistics in place, unless the shares have fewer than two values for
    each channel in all.
    """
    inputs = {"moments": moments, "running_mean": running_mean, "running_var": running_var}
    return _core.batch_norm(
        "merge", inputs, ("mean", "invstd"), False, eps, momentum, "auto", out, ()
    )


def batch_norm_apply(
    x: Any,
    weight: Any,
    bias: Any,
    mean: Any,
    invstd: Any,
    *,
    addend: Any = None,
    relu: bool = False,
    algorithm: str = "auto",
    out: Any = None,
) -> Any:
    """Normalises by merged statistics. Gives y, or with `relu` (y, mask)."""
    inputs = {"x": x, "weight": weight, "bias": bias, "addend": addend}
    inputs |= {"mean": mean, "invstd": invstd}
    results = ("y", "mask") if relu else ("y",)
    return _core.batch_norm("apply", inputs, results, bool(relu), 0, 0, algorithm, out, ())


def batch_norm_backward_sums(
    dy: Array,
    x: Array,
    weight: Any,
    mean: Any,
    invstd: Any,
    *,
    mask: Any = None,
    parameter_grads: bool = True,
    algorithm: str = "auto",
    out: Any = None,
) -> tuple[Array, Any, Any]:
    """Gives this share's (sums, dweight, dbias).

    The sums are (3, C) in float64: the count, the sum of dy, and that of dy * (x - mean). The
    weight only decides the gradients' dtype.
    """
    inputs = {"x": x, "dy": dy, "weight": weight, "mean": mean, "invstd": invstd, "mask": mask}
    results = ("sums", "dweight", "dbias") if parameter_grads else ("sums", None, None)
    return _core.batch_norm(
        "backward-sums", inputs, results, mask is not None, 0, 0, algorithm, out, ()
    )


def batch_norm_backward_apply(
    dy: Any,
    x: Any,
    weight: Any,
    mean: Any,
    invstd: Any,
    sums: Any,
    *,
    mask: Any = None,
    addend_grad: bool = False,
    algorithm: str = "auto",
    out: Any = None,
) -> Any:
    """Takes the sums of all shares, added up. Gives dx, or with `addend_grad` (dx, daddend)."""
    inputs = {"x": x, "dy": dy, "weight": weight, "mean": mean, "invstd": invstd, "mask": mask}
    inputs["sums"] = sums
    results = ("dx", "daddend") if addend_grad else ("dx",)
    return _core.batch_norm(
        "backward-apply", inputs, results, mask is not None, 0, 0, algorithm, out, ()
    )
