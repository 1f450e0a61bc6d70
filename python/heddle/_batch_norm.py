"""Batch normalization, on the CPU or a GPU.

x is (N, C, ...), channels first or last. The weight, the bias and the running statistics are all
float32 or all of x's dtype; mean and invstd are float32. Where there are several results, `out` is
an array for the first, or a tuple with an array or None for each.
"""

from math import prod
from typing import Any, Literal, TypeVar, overload

from heddle._batch_norm_call import ChannelCall, TensorCall, outputs_named, shortcut
from heddle._rows import begin, own_order

Array = TypeVar("Array")


def batch_norm_training(
    x: Any,
    weight: Any = None,
    bias: Any = None,
    running_mean: Any = None,
    running_var: Any = None,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    addend: Any = None,
    relu: bool = False,
    algorithm: str = "auto",
    out: Any = None,
) -> tuple[Any, ...]:
    """Normalises by the batch's statistics, and updates the running ones in place.

    Gives (y, mean, invstd). An `addend` is added before the ReLU. With `relu` there is a fourth
    result: the mask of one bit for each element, which batch_norm_backward() takes.
    """
    out = outputs_named(out, *("y", "mean", "invstd", "mask")[: 4 if relu else 3])
    inputs = {"x": x, "weight": weight, "bias": bias, "addend": addend}
    inputs |= {"running_mean": running_mean, "running_var": running_var}
    if plain := shortcut("training", algorithm, inputs, out, relu, eps, momentum):
        return plain
    run = TensorCall(x)
    run.forward(weight, bias, addend)
    run.running_statistics(running_mean, running_var)
    results = run.new_tensor("y", out["y"]), *run.new_statistics(out["mean"], out["invstd"])
    masks = (run.new_mask(out["mask"]),) if relu else ()
    run.run("training", algorithm, eps, relu, momentum)
    return results + masks


@overload
def batch_norm_inference(
    x: Array,
    weight: Any,
    bias: Any,
    mean: Any,
    var: Any,
    eps: float = ...,
    *,
    addend: Array | None = ...,
    relu: bool = ...,
    return_mask: Literal[False] = ...,
    algorithm: str = ...,
    out: Array | None = ...,
) -> Array: ...
@overload
def batch_norm_inference(
    x: Array,
    weight: Any,
    bias: Any,
    mean: Any,
    var: Any,
    eps: float = ...,
    *,
    addend: Array | None = ...,
    relu: bool = ...,
    return_mask: Literal[True],
    algorithm: str = ...,
    out: Array | None = ...,
) -> tuple[Array, Array]: ...
def batch_norm_inference(
    x: Any,
    weight: Any,
    bias: Any,
    mean: Any,
    var: Any,
    eps: float = 1e-5,
    *,
    addend: Any = None,
    relu: bool = False,
    return_mask: bool = False,
    algorithm: str = "auto",
    out: Any = None,
) -> Any:
    """Normalises by running statistics. Gives y, or with `return_mask` (y, the ReLU's mask)."""
    if return_mask and not relu:
        raise ValueError("return_mask is True, but relu is False")
    inputs = {"x": x, "weight": weight, "bias": bias, "addend": addend}
    inputs |= {"running_mean": mean, "running_var": var}
    if not return_mask and (
        plain := shortcut("inference", algorithm, inputs, {"y": out}, relu, eps)
    ):
        return plain[0]
    run = TensorCall(x)
    run.forward(weight, bias, addend)
    run.parameter("mean", mean, "running_mean", required=True)
    run.parameter("var", var, "running_var", required=True)
    y = run.new_tensor("y", out)
    result = (y, run.new_mask()) if return_mask else y
    run.run("inference", algorithm, eps, relu)
    return result


def batch_norm_backward(
    dy: Any,
    x: Any,
    weight: Any,
    mean: Any,
    invstd: Any,
    *,
    mask: Any = None,
    frozen: bool = False,
    parameter_grads: bool = True,
    addend_grad: bool = False,
    algorithm: str = "auto",
    out: Any = None,
) -> tuple[Any, ...]:
    """Gives (dx, dweight, dbias); the last two are None without `parameter_grads`.

    `mask` is that of a fused ReLU, and x must have the layout that it had there. `addend_grad` adds
    a fourth result, the addend's gradient. `frozen` says that the statistics did not depend on x,
    as in inference, where invstd is 1 / sqrt(var + eps).
    """
    out = outputs_named(out, *("dx", "dweight", "dbias", "daddend")[: 4 if addend_grad else 3])
    if not parameter_grads and (out["dweight"] is not None or out["dbias"] is not None):
        raise ValueError("out has a dweight or a dbias, but parameter_grads is False")
    pass_, relu = "backward_frozen" if frozen else "backward", mask is not None
    inputs = {"x": x, "dy": dy, "weight": weight, "mean": mean, "invstd": invstd, "mask": mask}
    if parameter_grads and (plain := shortcut(pass_, algorithm, inputs, out, relu)):
        return plain
    run = TensorCall(x)
    run.backward(dy, weight, mean, invstd, mask)
    dx = run.new_tensor("dx", out["dx"])
    gradients = run.new_gradients(out["dweight"], out["dbias"]) if parameter_grads else (None, None)
    daddends = (run.new_tensor("daddend", out["daddend"]),) if addend_grad else ()
    run.run(pass_, algorithm, relu=relu)
    return dx, *gradients, *daddends


def fold_batch_norm(
    conv_weight: Array,
    conv_bias: Array | None,
    weight: Any,
    bias: Any,
    mean: Any,
    var: Any,
    eps: float = 1e-5,
) -> tuple[Array, Array]:
    """The weight and bias of one convolution that does the work of a convolution and the inference
    batch norm after it. Output channels are the first axis, so linear layers fold too."""
    call, shape, dtype = begin("conv_weight", conv_weight)
    if not shape:
        raise ValueError("conv_weight has no axis of output channels")
    order = own_order(call.first)
    order = order if order and order[0] == 0 else None
    run = ChannelCall(call, dtype, (1, shape[0], prod(shape[1:])))
    run.views["x"] = call.input("conv_weight", conv_weight, shape, dtype, order)
    if conv_bias is not None:
        run.input("conv_bias", conv_bias, shape[:1], dtype)
    run.parameter("weight", weight)
    run.parameter("bias", bias)
    run.parameter("mean", mean, "running_mean", required=True)
    run.parameter("var", var, "running_var", required=True)
    folded_weight, run.views["y"] = call.output("the result", None, shape, dtype, order)
    folded_bias = run.output("folded_bias", shape[:1], dtype)
    run.run("fold", eps=eps)
    return folded_weight, folded_bias
