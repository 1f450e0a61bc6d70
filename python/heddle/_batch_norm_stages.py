"""Batch norm in stages, for a batch that is spread over processes. A share may be empty.

Forward: batch_norm_moments(), an all-gather, batch_norm_merge(), batch_norm_apply().
Backward: batch_norm_backward_sums(), an all-reduce, batch_norm_backward_apply().
"""

from typing import Any, TypeVar

from heddle._batch_norm_call import ChannelCall, TensorCall, outputs_named, shortcut
from heddle._call import Call, several

Array = TypeVar("Array")


def batch_norm_moments(x: Array, *, algorithm: str = "auto", out: Array | None = None) -> Array:
    """Each channel's count, mean and sum of squared deviations, as (3, C) in float64."""
    run = TensorCall(x)
    moments: Array = run.output("moments", (3, run.sizes[1]), "float64", out)
    run.run("moments", algorithm)
    return moments


def batch_norm_merge(
    moments: Array,
    running_mean: Any = None,
    running_var: Any = None,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> tuple[Array, Array]:
    """Gives (mean, invstd) from the moments of all shares, stacked as (shares, 3, C).

    It updates the running statistics in place, unless the shares have fewer than two values for
    each channel in all.
    """
    call = Call("moments", moments)
    shape = call.first.shape
    if len(shape) != 3 or shape[1] != 3:
        raise ValueError(f"moments has the shape {shape}, but must have (shares, 3, C)")
    dtype = "float32" if running_mean is None else call.view("running_mean", running_mean).dtype
    halves = dtype in ("float16", "bfloat16")
    run = ChannelCall(call, dtype if halves else "float32", (shape[0], shape[2], 0))
    run.input("moments", moments, shape, "float64")
    run.running_statistics(running_mean, running_var)
    statistics = run.new_statistics()
    run.run("merge", eps=eps, momentum=momentum)
    return statistics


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
    out = outputs_named(out, *("y", "mask")[: 2 if relu else 1])
    inputs = {
        "x": x,
        "weight": weight,
        "bias": bias,
        "addend": addend,
        "mean": mean,
        "invstd": invstd,
    }
    if plain := shortcut("apply", algorithm, inputs, out, relu):
        return plain if relu else plain[0]
    run = TensorCall(x)
    run.forward(weight, bias, addend)
    run.saved_statistics(mean, invstd)
    y = run.new_tensor("y", out["y"])
    result = (y, run.new_mask(out["mask"])) if relu else y
    run.run("apply", algorithm, relu=relu)
    return result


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
) -> tuple[Array, Any, Any]:
    """Gives this share's (sums, dweight, dbias).

    The sums are (3, C) in float64: the count, the sum of dy, and that of dy * (x - mean). The
    weight only decides the gradients' dtype.
    """
    run = TensorCall(x)
    run.backward(dy, weight, mean, invstd, mask)
    run.views.pop("weight", None)
    sums = run.output("sums", (3, run.sizes[1]), "float64")
    gradients = run.new_gradients() if parameter_grads else (None, None)
    run.run("backward_sums", algorithm, relu=mask is not None)
    return sums, *gradients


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
    run = TensorCall(x)
    run.backward(dy, weight, mean, invstd, mask)
    run.input("sums", sums, (3, run.sizes[1]), "float64")
    out = several(out, ("dx", "daddend")[: 2 if addend_grad else 1])
    dx = run.new_tensor("dx", out[0])
    result = (dx, run.new_tensor("daddend", out[1])) if addend_grad else dx
    run.run("backward_apply", algorithm, relu=mask is not None)
    return result
