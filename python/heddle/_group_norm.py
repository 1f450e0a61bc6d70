"""Group normalization, on a CPU or a GPU. With a group for each channel it is instance norm.

x is (N, C, ...), channels first or last. The weight and the bias are both float32 or both of x's
dtype; mean and invstd are float32, of the shape (N, num_groups). Where there are several results,
`out` is an array for the first, or a tuple with an array or None for each.
"""

# mypy: no-warn-return-any

from collections.abc import Sequence
from typing import Any

from heddle import _core
from heddle._conv_settings import PostOps
from heddle._explanation import Explanation
from heddle._post_ops import chain
from heddle._types import Array, Device, Layout


def group_norm(
    x: Array,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    post_ops: PostOps = (),
    *,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """Normalises each sample's groups of channels, and then applies activations such as "silu"."""
    return _core.group_norm(
        x, num_groups, weight, bias, eps, chain(post_ops), False, algorithm, out
    )


def group_norm_training(
    x: Any,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    post_ops: PostOps = (),
    *,
    algorithm: str = "auto",
    out: Any = None,
) -> tuple[Any, Any, Any]:
    """As group_norm(), but gives (y, mean, invstd), for group_norm_backward()."""
    return _core.group_norm(x, num_groups, weight, bias, eps, chain(post_ops), True, algorithm, out)


def group_norm_backward(
    dy: Any,
    x: Any,
    weight: Any,
    bias: Any,
    mean: Any,
    invstd: Any,
    post_ops: PostOps = (),
    *,
    parameter_grads: bool = True,
    algorithm: str = "auto",
    out: Any = None,
) -> tuple[Any, Any, Any]:
    """Gives (dx, dweight, dbias); the last two are None without `parameter_grads`.

    The weight, the bias and `post_ops` are those of the forward pass. There may be one post-op:
    relu, clamp, silu, sigmoid, tanh, gelu or gelu_tanh.
    """
    return _core.group_norm_backward(
        dy, x, weight, bias, mean, invstd, chain(post_ops), bool(parameter_grads), algorithm, out
    )


def group_norm_explain(
    shape: Sequence[int],
    num_groups: int,
    dtype: str = "float32",
    *,
    layout: Layout = "nchw",
    post_ops: PostOps = (),
    pass_: str = "forward",
    algorithm: str = "auto",
    device: Device = "cpu",
) -> Explanation:
    """How the "forward" or "backward" pass would run on an array of the shape (N, C, ...)."""
    return _core.group_norm_explain(
        shape, num_groups, dtype, layout, chain(post_ops), pass_, algorithm, device
    )
