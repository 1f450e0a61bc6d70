"""The commonest layers of training, without the dispatcher.

Between two kernels the interpreter runs from cold caches. A pass through torch.library then costs
more than a small layer gains. Each class takes the arguments of its operation, which the caller has
checked, and leaves an unusual backward pass to it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

import heddle
from heddle import _core
from heddle._conv_settings import settings
from heddle.torch import _op_batch_norm, _op_conv, _op_group_norm, _op_rows
from heddle.torch._op_conv import in_layout, laid_out


def is_usual(dy: Tensor) -> bool:
    """Not for create_graph=True, nor a batch of gradients, nor one that may have a tangent."""
    is_followed = torch.is_grad_enabled() or forward_ad._current_level >= 0
    return not is_followed and type(dy) is Tensor and torch._C._has_storage(dy)


def _layer(x: Tensor, weight: Tensor, geometry: Sequence[Any]) -> _core.ConvSettings:
    stride, padding, dilation, _, _, groups = geometry
    numerics = _op_conv.allows_tf32(x), weight.dtype is not x.dtype
    return settings(len(stride), stride, padding, dilation, groups, (), "auto", None, *numerics)


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, *rest: Any) -> Tensor:
    """HeddleConvolution without autograd."""
    layer, channels_last = _layer(x, weight, rest[:6]), rest[6]
    y = _core.conv_forward(layer, laid_out(x, channels_last), weight, bias, None, None, None)
    return in_layout(y, channels_last)


class HeddleConvolution(torch.autograd.Function):
    """Not transposed, and under the algorithm "auto"."""

    @staticmethod
    def forward(ctx: Any, *args: Any) -> Tensor:
        y = convolve(*args)
        _op_conv.save(ctx, args, y)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        if not is_usual(dy):
            return _op_conv.backward(ctx, dy)
        x, weight = ctx.saved_tensors
        wanted, channels_last = ctx.needs_input_grad, ctx.channels_last
        layer = _layer(x, weight, ctx.settings)
        dy, dx, parameters = laid_out(dy, channels_last), None, (None, None)
        if wanted[0]:
            dx = _core.conv_backward_data(layer, dy, weight, x.shape, None, None, None)
            dx = _op_conv.like_pytorchs(ctx, dx, x, weight) if x.is_cpu else dx
        if wanted[1] or wanted[2]:
            dweight = torch.empty_like(weight) if wanted[1] else None
            parameters = _core.conv_backward_weights(
                layer,
                laid_out(x, channels_last),
                dy,
                weight.shape,
                wanted[1],
                wanted[2],
                False,
                dweight,
            )
        return dx, *parameters, *[None] * 8


class HeddleBatchNorm(torch.autograd.Function):
    """On any device. It updates the running statistics in place."""

    @staticmethod
    def forward(ctx: Any, *args: Any) -> Tensor:
        x, weight, bias, running_mean, running_var, training, momentum, eps, addend, relu = args
        x = _op_batch_norm.dense(x)
        if training:
            y, mean, invstd, *mask = heddle.batch_norm_training(
                x, weight, bias, running_mean, running_var, momentum, eps, addend=addend, relu=relu
            )
        else:
            mean = running_mean.to(torch.float32, copy=True)
            invstd = (running_var.float() + eps).rsqrt_()
            both = heddle.batch_norm_apply(x, weight, bias, mean, invstd, addend=addend, relu=relu)
            y, *mask = both if relu else [both]
        ctx.strides = y.stride()
        _op_batch_norm.save_for_backward(ctx, args, mean, invstd, mask[0] if relu else None)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        if not is_usual(dy):
            return _op_batch_norm.backward(ctx, dy)
        (x, weight, mean, invstd, mask), wanted = ctx.saved_tensors, ctx.needs_input_grad
        if x.stride() != ctx.strides:  # the mask is in y's order, and a hook may have changed x's
            x = x.new_empty_strided(x.shape, ctx.strides).copy_(x)
        dx, dweight, dbias, *daddend = heddle.batch_norm_backward(
            dy,
            x,
            weight,
            mean,
            invstd,
            mask=mask,
            frozen=not ctx.training,
            parameter_grads=wanted[1] or wanted[2],
            addend_grad=wanted[8],
        )
        parameters = dweight if wanted[1] else None, dbias if wanted[2] else None
        return dx, *parameters, *[None] * 5, daddend[0] if daddend else None, None


class HeddleGroupNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *args: Any) -> tuple[Tensor, ...]:
        results = _op_group_norm.group_norm(*args)
        _op_group_norm.save(ctx, args, results)
        return results

    @staticmethod
    def backward(ctx: Any, dy: Tensor, *_: None) -> tuple[Tensor | None, ...]:
        if not is_usual(dy):
            return _op_group_norm.backward(ctx, dy)
        return _op_group_norm.backward(ctx, dy, kernel=_op_group_norm.group_norm_backward)


class HeddleLayerNorm(torch.autograd.Function):
    """Over the last axis."""

    @staticmethod
    def forward(ctx: Any, *args: Any) -> Tensor:
        y = _op_rows.layer_norm(*args)
        _op_rows.save_inputs(ctx, args, y)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        if not is_usual(dy):
            return _op_rows.norm_gradients(True, ctx, dy)
        (x, weight, _), wanted = ctx.saved_tensors, ctx.needs_input_grad
        dx, dweight, dbias = heddle.layer_norm_backward(
            dy, x, weight, ctx.eps, parameter_grads=wanted[2] or wanted[3]
        )
        return dx, None, dweight if wanted[2] else None, dbias if wanted[3] else None, None


def applying(function: Any) -> Callable[..., Any]:
    """Its apply() without the part in Python, which is for torch.func and takes 4 us."""
    apply: Callable[..., Any] = super(torch.autograd.Function, function).apply
    return apply


convolution, batch_norm = applying(HeddleConvolution), applying(HeddleBatchNorm)
group_norm, layer_norm = applying(HeddleGroupNorm), applying(HeddleLayerNorm)
