"""torch.ops.heddle.batch_norm, with an addend and a ReLU if wanted.

Autograd takes no operation that changes its arguments, so this one returns the new running
statistics, and its caller stores them.
"""

from typing import Any

import torch
from torch import Tensor

import heddle
from heddle.torch._library import (
    differentiate,
    gradients_with_history,
    keeping_tangents,
    operation,
    separate,
)
from heddle.torch._op_conv import (
    all_but_channels,
    in_layout,
    laid_out,
    memory_format,
    suggests_channels_last,
)

_DEVICES = ["CPU", "CUDA"]


def dense(x: Tensor) -> Tensor:
    """x or a copy, laid out like PyTorch's result: only images and volumes stay channels last."""
    if x.dim() not in (4, 5):
        return x.contiguous()
    if x.is_contiguous():
        return laid_out(x, False)
    if x.is_contiguous(memory_format=memory_format(True, x.dim())):
        return x
    return in_layout(x, suggests_channels_last(x))


def _empty_results(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    addend: Tensor | None,
    relu: bool,
) -> tuple[Tensor, ...]:
    running = x.new_empty(0)
    if training and running_mean is not None:
        running = running_mean.new_empty(2, x.shape[1])
    return (
        torch.empty_like(dense(x)),
        x.new_empty(x.shape[1], dtype=torch.float32),
        x.new_empty(x.shape[1], dtype=torch.float32),
        x.new_empty((x.numel() + 31) // 32 * 4 if relu else 0, dtype=torch.uint8),
        running,
    )


@operation(_empty_results, _DEVICES)
def batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    addend: Tensor | None,
    relu: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Gives y; the mean, invstd and mask for the backward pass; and the new running mean and
    variance, stacked. The last two results are empty where they do not apply."""
    x = dense(x)
    y, mean, invstd, mask, running = _empty_results(
        x, weight, bias, running_mean, running_var, training, momentum, eps, addend, relu
    )
    fused: dict[str, Any] = {"addend": addend, "relu": relu}
    if training:
        if running_mean is not None:
            running_mean, running_var = torch.stack((running_mean, running_var), out=running)
        parameters = weight, bias, running_mean, running_var, momentum, eps
        heddle.batch_norm_training(x, *parameters, **fused, out=(y, mean, invstd, mask)[: 3 + relu])
    elif running_mean is None or running_var is None:
        raise ValueError("without training, running_mean and running_var must be given")
    else:
        mean.copy_(running_mean)
        invstd.copy_(running_var).add_(eps).rsqrt_()
        heddle.batch_norm_apply(x, weight, bias, mean, invstd, **fused, out=(y, mask)[: 1 + relu])
    return y, mean, invstd, mask, running


def _empty_gradients(
    dy: Tensor, x: Tensor, weight: Tensor | None, *rest: Any
) -> tuple[Tensor, ...]:
    addend_grad, x = rest[-1], dense(x)
    dtype = torch.float32 if weight is None else weight.dtype
    return (
        torch.empty_like(x),
        x.new_empty(x.shape[1], dtype=dtype),
        x.new_empty(x.shape[1], dtype=dtype),
        torch.empty_like(x) if addend_grad else x.new_empty(0),
    )


@operation(_empty_gradients, _DEVICES)
def batch_norm_backward(
    dy: Tensor,
    x: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    invstd: Tensor,
    mask: Tensor | None,
    frozen: bool,
    addend_grad: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The gradients of x, the weight, the bias and, if wanted, the addend."""
    x = dense(x)
    dx, dweight, dbias, daddend = _empty_gradients(dy, x, weight, addend_grad)
    out = (dx, dweight, dbias, daddend)[: 3 + addend_grad]
    heddle.batch_norm_backward(
        dy, x, weight, mean, invstd, mask=mask, frozen=frozen, addend_grad=addend_grad, out=out
    )
    return dx, dweight, dbias, daddend


def save_for_backward(ctx: Any, inputs: tuple[Any, ...], *mean_invstd_mask: Tensor | None) -> None:
    x, weight, _, _, _, ctx.training, _, ctx.eps, _, ctx.relu = inputs
    ctx.save_for_backward(x, weight, *mean_invstd_mask)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    save_for_backward(ctx, inputs, *output[1:4])


def _gradients_with_history(ctx: Any, dy: Tensor) -> list[Tensor | None]:
    *inputs, mean, invstd, mask = ctx.saved_tensors
    x, weight = inputs = separate(inputs)
    if ctx.relu:  # what the mask lets through is the addend's gradient
        ones = torch.ones_like(x)
        with torch.no_grad():
            passed = batch_norm_backward(ones, x, weight, mean, invstd, mask, True, True)[3]
        dy = dy * passed
    frozen = (None, None, True, 0, ctx.eps) if ctx.training else (mean, invstd**-2, False, 0, 0)
    y = torch.batch_norm(x, weight, None, *frozen, False)
    return [*gradients_with_history(y, dy, inputs), dy.sum(all_but_channels(dy)), dy]


@keeping_tangents
def backward(ctx: Any, dy: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
    wanted = (*ctx.needs_input_grad[:3], ctx.needs_input_grad[8])
    if dy is None:
        gradients = [None] * 4
    elif torch.is_grad_enabled():
        gradients = _gradients_with_history(ctx, dy)
    else:
        x, weight, mean, invstd, mask = ctx.saved_tensors
        gradients = torch.ops.heddle.batch_norm_backward(
            dy, x, weight, mean, invstd, mask if ctx.relu else None, not ctx.training, wanted[3]
        )
    dx, dweight, dbias, daddend = (g if w else None for g, w in zip(gradients, wanted, strict=True))
    return dx, dweight, dbias, None, None, None, None, None, daddend, None


differentiate("batch_norm", _save, backward)
