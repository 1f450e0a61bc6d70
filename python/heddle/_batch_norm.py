"""Batch normalization, on the CPU or a GPU.

x is (N, C, ...), channels first or last. The weight, the bias and the running statistics are all
float32 or all of x's dtype; mean and invstd are float32. Where there are several results, `out` is
an array for the first, or a tuple with an array or None for each.
"""

# mypy: no-warn-return-any

from collections.abc import Sequence
from typing import Any, Literal, overload

from heddle import _core
from heddle._conv_settings import PostOps
from heddle._explanation import Explanation
from heddle._post_ops import chain
from heddle._types import Array, Device, Layout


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
    post_ops: PostOps = (),
    algorithm: str = "auto",
    out: Any = None,
) -> tuple[Any, ...]:
    """Normalises by the batch's statistics, and updates the running ones in place.

    Gives (y, mean, invstd). An `addend` is added before the ReLU. With `relu` there is a fourth
    result: the mask of one bit for each element, which batch_norm_backward() takes. On a GPU,
    `post_ops` such as "silu" may stand in place of the addend and the ReLU.
    """
    inputs = {"x": x, "weight": weight, "bias": bias, "addend": addend}
    inputs |= {"running_mean": running_mean, "running_var": running_var}
    results = ("y", "mean", "invstd", "mask") if relu else ("y", "mean", "invstd")
    return _core.batch_norm(
        "training", inputs, results, bool(relu), eps, momentum, algorithm, out, chain(post_ops)
    )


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
    post_ops: PostOps = ...,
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
    post_ops: PostOps = ...,
    algorithm: str = ...,
    out: Any = ...,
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
    post_ops: PostOps = (),
    algorithm: str = "auto",
    out: Any = None,
) -> Any:
    """Normalises by running statistics. Gives y, or with `return_mask` (y, the ReLU's mask)."""
    if return_mask and not relu:
        raise ValueError("return_mask is True, but relu is False")
    inputs = {"x": x, "weight": weight, "bias": bias, "mean": mean, "var": var, "addend": addend}
    results = ("y", "mask") if return_mask else ("y",)
    return _core.batch_norm(
        "inference", inputs, results, bool(relu), eps, 0, algorithm, out, chain(post_ops)
    )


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
    bias: Any = None,
    post_ops: PostOps = (),
    algorithm: str = "auto",
    out: Any = None,
) -> tuple[Any, ...]:
    """Gives (dx, dweight, dbias); the last two are None without `parameter_grads`.

    `mask` is that of a fused ReLU, and x must have the layout that it had there. `addend_grad` adds
    a fourth result, the addend's gradient. `frozen` says that the statistics did not depend on x,
    as in inference, where invstd is 1 / sqrt(var + eps). With one of `post_ops`, it needs the
    `bias` that the forward pass had.
    """
    inputs = {"x": x, "dy": dy, "weight": weight, "mean": mean, "invstd": invstd, "mask": mask}
    inputs["bias"] = bias
    results = ("dx", "dweight", "dbias") if parameter_grads else ("dx", None, None)
    pass_, daddend = "backward-frozen" if frozen else "backward", ("daddend",) * bool(addend_grad)
    return _core.batch_norm(
        pass_, inputs, results + daddend, mask is not None, 0, 0, algorithm, out, chain(post_ops)
    )


def fold_batch_norm(
    conv_weight: Array,
    conv_bias: Array | None,
    weight: Any,
    bias: Any,
    mean: Any,
    var: Any,
    eps: float = 1e-5,
    *,
    out: Any = None,
) -> tuple[Array, Array]:
    """The weight and bias of one convolution that does the work of a convolution and the inference
    batch norm after it. Output channels are the first axis, so linear layers fold too."""
    inputs = {"conv_weight": conv_weight, "conv_bias": conv_bias, "weight": weight, "bias": bias}
    inputs |= {"mean": mean, "var": var}
    return _core.batch_norm("fold", inputs, ("y", "folded_bias"), False, eps, 0, "auto", out, ())


def batch_norm_explain(
    shape: Sequence[int],
    dtype: str = "float32",
    *,
    layout: Layout = "nchw",
    relu: bool = False,
    pass_: str = "training",
    post_ops: PostOps = (),
    algorithm: str = "auto",
    device: Device = "cpu",
) -> Explanation:
    """How a pass would run on an array of the shape (N, C, ...), and why.

    `pass_` is "training", "inference", "backward", "backward-frozen", or a stage such as "moments".
    """
    return _core.batch_norm_explain(
        shape, dtype, layout, bool(relu), pass_, algorithm, device, chain(post_ops)
    )
