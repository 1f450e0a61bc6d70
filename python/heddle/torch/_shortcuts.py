"""The commonest layers of training, in float32 on the CPU, without the dispatcher.

Between two kernels the interpreter runs from cold caches. A pass through torch.library and Heddle's
general checks then costs some 0.3 ms a layer, which is more than a small layer gains. Each class
takes the arguments of its operation, which the caller has checked, and leaves an unusual backward
pass to it.
"""

from typing import Any

import torch
from torch import Tensor

from heddle import _core
from heddle._batch_norm_call import PASSES
from heddle._call import CPU
from heddle._conv_settings import settings
from heddle._rows import LAYER_NORM
from heddle.torch import _op_batch_norm, _op_conv, _op_rows

# Batch norm's passes, without and with training.
_FORWARD = PASSES.index("apply"), PASSES.index("training")
_BACKWARD = PASSES.index("backward_frozen"), PASSES.index("backward")


def _is_usual(dy: Tensor) -> bool:
    """Not for create_graph=True, nor a batch of gradients."""
    return not torch.is_grad_enabled() and type(dy) is Tensor and torch._C._has_storage(dy)


def _views(**tensors: Tensor | None) -> dict[str, _core.View]:
    return {name: _core.view_at(t.data_ptr()) for name, t in tensors.items() if t is not None}


def _with_strides(tensor: Tensor, strides: tuple[int, ...]) -> Tensor:
    if tensor.stride() == strides:
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)


class HeddleConvolution(torch.autograd.Function):
    """Not transposed."""

    @staticmethod
    def forward(ctx: Any, *args: Any) -> Tensor:
        x, weight, bias, stride, padding, dilation, _, _, groups, channels_last = args
        ctx.layer = settings(stride, padding, dilation, groups, (), "auto", None)
        y = _core.conv_forward(
            ctx.layer, _op_conv.laid_out(x, channels_last), weight, bias, None, None
        )
        _op_conv.save(ctx, args, y)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        if not _is_usual(dy):
            return _op_conv.backward(ctx, dy)
        x, weight, _ = ctx.saved_tensors
        wanted, channels_last = ctx.needs_input_grad, ctx.settings[-1]
        dy, dx, parameters = _op_conv.laid_out(dy, channels_last), None, (None, None)
        if wanted[0]:
            dx = _core.conv_backward_data(ctx.layer, dy, weight, x.shape, 4, None, None)
        if wanted[1] or wanted[2]:
            dweight: Any = torch.empty_like(weight) if wanted[1] else False
            x = _op_conv.laid_out(x, channels_last)
            parameters = _core.conv_backward_weights(
                ctx.layer, x, dy, weight.shape, False, dweight, None if wanted[2] else False
            )
        return dx, *parameters, *[None] * 7


class HeddleBatchNorm(torch.autograd.Function):
    """It updates the running statistics in place."""

    @staticmethod
    def forward(ctx: Any, *args: Any) -> Tensor:
        x, weight, bias, running_mean, running_var, training, momentum, eps, addend, relu = args
        x = _op_batch_norm.dense(x)
        (batch, channels, *_), count, ctx.strides = x.shape, x.numel(), x.stride()
        sizes = batch, channels, count // batch // channels
        ctx.problem = not x.is_contiguous(), "float32", True, relu, sizes, eps
        if training:
            mean, invstd = x.new_empty(channels), x.new_empty(channels)
            views = _views(running_mean=running_mean, running_var=running_var)
        else:
            mean, invstd, views = running_mean.clone(), (running_var + eps).rsqrt_(), {}
        y = x.new_empty_strided(x.shape, ctx.strides)
        mask = x.new_empty((count + 31) // 32 * 4, dtype=torch.uint8) if relu else None
        addend = addend if addend is None else _with_strides(addend, ctx.strides)
        views |= _views(x=x, addend=addend, weight=weight, bias=bias, mean=mean, invstd=invstd)
        plan = _core.BatchNormPlan(CPU, "auto", _FORWARD[training], *ctx.problem)
        plan.run(0, None, views | _views(y=y, mask=mask), momentum)
        _op_batch_norm.save_for_backward(ctx, args, mean, invstd, mask)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        if not _is_usual(dy):
            return _op_batch_norm.backward(ctx, dy)
        (x, weight, _, mean, invstd, mask), wanted = ctx.saved_tensors, ctx.needs_input_grad
        x, dy = _with_strides(x, ctx.strides), _with_strides(dy, ctx.strides)
        likes = (x, True), (mean, wanted[1]), (mean, wanted[2]), (x, wanted[8])
        dx, dweight, dbias, daddend = [torch.empty_like(t) if w else None for t, w in likes]
        views = _views(x=x, dy=dy, weight=weight, mean=mean, invstd=invstd, mask=mask)
        views |= _views(dx=dx, dweight=dweight, dbias=dbias, daddend=daddend)
        plan = _core.BatchNormPlan(CPU, "auto", _BACKWARD[ctx.training], *ctx.problem)
        plan.run(0, None, views, 0)
        return dx, dweight, dbias, None, None, None, None, None, daddend, None


class HeddleLayerNorm(torch.autograd.Function):
    """Over the last axis."""

    @staticmethod
    def forward(ctx: Any, *args: Any) -> Tensor:
        y = _op_rows.layer_norm(*args)
        _op_rows.save_inputs(ctx, args, y)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        if not _is_usual(dy):
            return _op_rows.norm_gradients(True, ctx, dy)
        (x, weight, _), (width,) = ctx.saved_tensors, ctx.shape
        x, dy = x.contiguous(), dy.contiguous()
        dx = torch.empty_like(x)
        dweight, dbias = [x.new_empty(width) if w else None for w in ctx.needs_input_grad[2:4]]
        sizes = x.numel() // width, width, 1
        plan = _core.RowsPlan(
            CPU, "auto", LAYER_NORM, True, "float32", sizes, True, False, 1, ctx.eps
        )
        plan.run(0, None, **_views(x=x, dy=dy, weight=weight, dx=dx, dweight=dweight, dbias=dbias))
        return dx, None, dweight, dbias, None
