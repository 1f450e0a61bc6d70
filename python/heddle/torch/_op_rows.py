"""torch.ops.heddle.softmax, log_softmax, layer_norm and rms_norm. Results are contiguous."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

import heddle
from heddle.torch._library import (
    differentiate,
    gradients_with_history,
    in_float32_under_autocast,
    keeping_tangents,
    operation,
    separate,
    widened,
)

_DEVICES = ["CPU", "CUDA"]


def _empty_result(x: Tensor, *_: Any) -> Tensor:
    return x.new_empty(x.shape)


# Softmax


@operation(_empty_result, _DEVICES)
def softmax(x: Tensor, dim: int) -> Tensor:
    return heddle.softmax(x.contiguous(), dim)


@operation(_empty_result, _DEVICES)
def log_softmax(x: Tensor, dim: int) -> Tensor:
    return heddle.log_softmax(x.contiguous(), dim)


@operation(_empty_result, _DEVICES)
def softmax_backward(dy: Tensor, y: Tensor, dim: int, log: bool) -> Tensor:
    backward = heddle.log_softmax_backward if log else heddle.softmax_backward
    return backward(dy.contiguous(), y.contiguous(), dim)


def _save_result(ctx: Any, inputs: tuple[Tensor, int], output: Tensor) -> None:
    ctx.save_for_backward(output)
    ctx.dim = inputs[1]


@keeping_tangents
def _softmax_gradient(log: bool, ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
    (y,) = ctx.saved_tensors
    if not torch.is_grad_enabled():
        return torch.ops.heddle.softmax_backward(dy, y, ctx.dim, log), None
    if log:
        return dy - y.exp() * dy.sum(ctx.dim, keepdim=True), None
    return y * (dy - (dy * y).sum(ctx.dim, keepdim=True)), None


# The norms


def _rows(x: Tensor, shape: Sequence[int]) -> Tensor:
    """With the normalised axes as one."""
    if list(x.shape[-len(shape) :]) != list(shape):
        raise ValueError(f"a tensor of shape {tuple(x.shape)} does not end in {tuple(shape)}")
    return x.contiguous().flatten(-len(shape))


def _normalise(
    norm: Any, x: Tensor, shape: Sequence[int], parameters: Sequence[Tensor | None], eps: float
) -> Tensor:
    if len(shape) == 1 and x.shape[-1] == shape[0]:
        return norm(x.contiguous(), *parameters, eps)
    rows, y = _rows(x, shape), _empty_result(x)
    flat = [p if p is None else _rows(p, shape) for p in parameters]
    norm(rows, *flat, eps, out=_rows(y, shape))
    return y


@operation(_empty_result, _DEVICES)
def layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    return _normalise(heddle.layer_norm, x, shape, (weight, bias), eps)


@operation(_empty_result, _DEVICES)
def rms_norm(x: Tensor, shape: Sequence[int], weight: Tensor | None, eps: float) -> Tensor:
    return _normalise(heddle.rms_norm, x, shape, (weight,), eps)


def _empty_gradients(
    dy: Tensor,
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None,
    eps: float,
    centred: bool,
    parameter_grads: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    like = x if weight is None else weight
    return (
        _empty_result(x),
        like.new_empty(shape if parameter_grads else 0),
        like.new_empty(shape if parameter_grads and centred else 0),
    )


@operation(_empty_gradients, _DEVICES)
def norm_backward(
    dy: Tensor,
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None,
    eps: float,
    centred: bool,
    parameter_grads: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of layer norm if `centred`, else of RMS norm. Those not wanted are empty."""
    gradients = _empty_gradients(dy, x, shape, weight, eps, centred, parameter_grads)
    out = [
        _rows(g, shape) if parameter_grads or not i else None
        for i, g in enumerate(gradients[: 2 + centred])
    ]
    (heddle.layer_norm_backward if centred else heddle.rms_norm_backward)(
        _rows(dy, shape),
        _rows(x, shape),
        weight if weight is None else _rows(weight, shape),
        eps,
        parameter_grads=parameter_grads,
        out=tuple(out),
    )
    return gradients


def save_inputs(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, ctx.shape, *parameters, ctx.eps = inputs
    ctx.save_for_backward(x, *parameters)


@keeping_tangents
def norm_gradients(centred: bool, ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    x, *parameters = ctx.saved_tensors
    if torch.is_grad_enabled():
        inputs = separate([x, *parameters])
        norm = torch.layer_norm if centred else torch.rms_norm
        wide = inputs if x.is_cpu else widened(*inputs)  # a GPU takes no mixed dtypes
        y = norm(wide[0], ctx.shape, *wide[1:], ctx.eps).to(x.dtype)
        dx, *dparameters = gradients_with_history(y, dy, inputs)
    else:
        wanted = ctx.needs_input_grad[2:-1]
        dx, *both = torch.ops.heddle.norm_backward(
            dy, x, ctx.shape, parameters[0], ctx.eps, centred, any(wanted)
        )
        dparameters = [g if w else None for g, w in zip(both, wanted, strict=False)]
    return dx, None, *dparameters, None


differentiate("softmax", _save_result, partial(_softmax_gradient, False))
differentiate("log_softmax", _save_result, partial(_softmax_gradient, True))
differentiate("layer_norm", save_inputs, partial(norm_gradients, True))
differentiate("rms_norm", save_inputs, partial(norm_gradients, False))
for _name in "softmax", "log_softmax", "layer_norm", "rms_norm":
    in_float32_under_autocast(_name, "cuda")
