"""torch.ops.heddle.group_norm, with an activation if wanted."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import heddle
from heddle.torch._library import (
    differentiate,
    gradients_with_history,
    keeping_tangents,
    operation,
    separate,
    widened,
)
from heddle.torch._op_conv import in_layout, suggests_channels_last

_DEVICES = ["CPU", "CUDA"]

# By their post-ops' names. A "relu" also has a slope, and "" stands for none.
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "": lambda y: y,
    "relu": functional.relu,
    "relu6": functional.relu6,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
}


def post_ops_of(activation: str, slope: float) -> tuple[Any, ...]:
    if activation not in _ACTIVATIONS:
        raise ValueError(f"activation is {activation!r}, but must be one of {list(_ACTIVATIONS)}")
    if activation in ("relu", "relu6"):
        return (("relu", slope) if activation == "relu" else ("clamp", 0, 6),)
    return (activation,) if activation else ()


def activate(y: Tensor, activation: str = "", slope: float = 0.0) -> Tensor:
    """By PyTorch's own operations."""
    if activation == "relu" and slope:
        return functional.leaky_relu(y, slope)
    return _ACTIVATIONS[activation](y)


def dense(x: Tensor) -> Tensor:
    """x or a copy, laid out like PyTorch's result: only images and volumes stay channels last."""
    return in_layout(x, suggests_channels_last(x)) if x.dim() in (4, 5) else x.contiguous()


def _as_out(image: Tensor, *others: Tensor) -> tuple[Tensor | None, ...]:
    """Leaves a large result for Heddle to allocate, in huge pages: PyTorch's small ones take twice
    as long to fault in as the norm to run. An axis of size 1 would leave its strides open."""
    is_large = image.is_cpu and image.nbytes >= 4 << 20 and 1 not in image.shape[1:]
    return None if is_large else image, *others


def _empty_results(x: Tensor, groups: int, *rest: Any) -> tuple[Tensor, Tensor, Tensor]:
    mean = x.new_empty(x.shape[0], groups, dtype=torch.float32)
    return torch.empty_like(dense(x)), mean, torch.empty_like(mean)


@operation(_empty_results, _DEVICES)
def group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    activation: str,
    slope: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """Gives y, and the mean and invstd for the backward pass."""
    x, post_ops = dense(x), post_ops_of(activation, slope)
    out = _as_out(*_empty_results(x, groups))
    return heddle.group_norm_training(x, groups, weight, bias, eps, post_ops, out=out)


def _empty_gradients(
    dy: Tensor, x: Tensor, weight: Tensor | None, bias: Tensor | None, *rest: Any
) -> tuple[Tensor, Tensor, Tensor]:
    dtype = next((p.dtype for p in (weight, bias) if p is not None), torch.float32)
    dweight = x.new_empty(x.shape[1], dtype=dtype)
    return torch.empty_like(dense(x)), dweight, torch.empty_like(dweight)


@operation(_empty_gradients, _DEVICES)
def group_norm_backward(
    dy: Tensor,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    invstd: Tensor,
    activation: str,
    slope: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of x, the weight and the bias."""
    x, post_ops = dense(x), post_ops_of(activation, slope)
    out = _as_out(*_empty_gradients(dy, x, weight, bias))
    return heddle.group_norm_backward(dy, x, weight, bias, mean, invstd, post_ops, out=out)


def save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    """Without an activation the bias's values do not matter, and may change before the backward
    pass."""
    x, ctx.groups, weight, bias, ctx.eps, *ctx.activation = inputs
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(x, weight, bias if ctx.activation[0] else None, *output[1:])


def _gradients_with_history(ctx: Any, dy: Tensor) -> list[Tensor | None]:
    inputs: list[Any] = separate(ctx.saved_tensors[:3])
    x, _, bias = inputs
    wide = inputs if x.is_cpu else widened(*inputs)  # a GPU takes no mixed dtypes
    y = activate(
        torch.group_norm(wide[0].contiguous(), ctx.groups, *wide[1:], ctx.eps), *ctx.activation
    ).to(x.dtype)
    dx, dweight, dbias = gradients_with_history(y, dy, inputs)
    return [dx, dweight, dy.sum([0, *range(2, dy.dim())]) if bias is None else dbias]


@keeping_tangents
def backward(
    ctx: Any, dy: Tensor | None, *_: None, kernel: Any = torch.ops.heddle.group_norm_backward
) -> tuple[Tensor | None, ...]:
    if dy is None:
        gradients = [None] * 3
    elif torch.is_grad_enabled():
        gradients = _gradients_with_history(ctx, dy)
    else:
        gradients = kernel(dy, *ctx.saved_tensors, *ctx.activation)
    wanted = ctx.needs_input_grad[0], *ctx.needs_input_grad[2:4]
    dx, dweight, dbias = (g if w else None for g, w in zip(gradients, wanted, strict=True))
    return dx, None, dweight, dbias, None, None, None


differentiate("group_norm", save, backward)
