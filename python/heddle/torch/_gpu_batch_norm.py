"""Training a batch norm on a GPU with as little work for the host as can be.

Networks such as EfficientNet have fifty of them, and wait for the host even at batch 128. So all
that a layer's calls share is settled once, and a call only allocates, and hands addresses over.
"""

from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from heddle import _core
from heddle._post_ops import chain
from heddle.torch import _op_batch_norm
from heddle.torch._library import gradients_with_history, separate
from heddle.torch._op_group_norm import activate, post_ops_of
from heddle.torch._shortcuts import applying, is_usual
from heddle.torch._steps import dtype_name


class Layer(NamedTuple):
    passes: _core.BatchNormPasses
    saved_floats: int
    strides: tuple[int, ...]
    device: int
    parameter_dtype: torch.dtype
    eps: float
    relu: bool
    activation: tuple[str, float]


def layer_for(
    x: Tensor,
    parameter_dtype: torch.dtype,
    momentum: float,
    eps: float,
    relu: bool,
    activation: tuple[str, float],
) -> Layer:
    """For dense tensors like x."""
    device, layout = x.get_device(), "nchw" if x.is_contiguous() else "nhwc"
    passes = _core.BatchNormPasses(
        *(x.shape, dtype_name(x.dtype), layout, parameter_dtype is torch.float32),
        *(momentum, eps, relu, chain(post_ops_of(*activation)), device),
    )
    floats = passes.saved_floats()
    return Layer(passes, floats, x.stride(), device, parameter_dtype, eps, relu, activation)


def _address(tensor: Tensor | None) -> int:
    return 0 if tensor is None else tensor.data_ptr()


def _laid_out(tensor: Tensor, strides: tuple[int, ...]) -> Tensor:
    if tensor.stride() == strides and not tensor.is_neg():
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)


def _still_fits(parameter: Tensor | None, layer: Layer, channels: int) -> bool:
    if parameter is None:
        return True
    is_alike = parameter.dtype is layer.parameter_dtype and parameter.shape == (channels,)
    return is_alike and parameter.is_contiguous()


def _unusual_gradients(ctx: Any, dy: Tensor, *tensors: Any) -> tuple[Tensor | None, ...]:
    """Those of x, the weight, the bias and the addend, in ways that PyTorch can follow."""
    (x, weight, bias, saved), layer, wanted = tensors, ctx.layer, ctx.needs_input_grad
    if layer.activation[0]:
        keeps_history = torch.is_grad_enabled()
        with torch.enable_grad():
            x, weight, bias = inputs = separate((x, weight, bias))
            y = torch.batch_norm(x, weight, bias, None, None, True, 0, layer.eps, False)
            gradients = gradients_with_history(activate(y, *layer.activation), dy, inputs)
        return *(g if g is None or keeps_history else g.clone() for g in gradients), None
    channels, words = x.shape[1], (x.numel() + 31) // 32 * layer.relu
    mean, invstd, mask = saved[: 2 * channels + words].split((channels, channels, words))
    as_the_operation = SimpleNamespace(
        saved_tensors=(x, weight, mean, invstd, mask.view(torch.uint8)),
        needs_input_grad=(*wanted[:3], *[False] * 5, wanted[3]),
        **{"training": True, "eps": layer.eps, "relu": layer.relu},
    )
    dx, dweight, dbias, *_, daddend, _ = _op_batch_norm.backward(as_the_operation, dy)
    return dx, dweight, dbias, daddend


class HeddleGpuBatchNorm(torch.autograd.Function):
    """It takes x, the weight, the bias, the addend, both running statistics and the Layer."""

    @staticmethod
    def forward(ctx: Any, *args: Any) -> Tensor:
        x, weight, bias, addend, running_mean, running_var, layer = args
        dense = _laid_out(x, layer.strides)
        addend = addend if addend is None else _laid_out(addend, layer.strides)
        y, saved = torch.empty_like(dense), x.new_empty(layer.saved_floats, dtype=torch.float32)
        layer.passes.forward(
            torch._C._cuda_getCurrentRawStream(layer.device),
            *map(_address, (saved, dense, weight, bias, addend, running_mean, running_var, y)),
        )
        ctx.layer = layer
        ctx.save_for_backward(x, weight, bias if layer.activation[0] else None, saved)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, bias, saved = ctx.saved_tensors
        layer, wanted, channels = ctx.layer, ctx.needs_input_grad, dy.shape[1]
        # Hooks, or an assignment to `data`, may have made anything of the saved tensors.
        fit = x.shape == dy.shape and x.dtype is dy.dtype and saved.dtype is torch.float32
        fit = fit and saved.shape == (layer.saved_floats,) and saved.is_contiguous()
        if not (
            fit and _still_fits(weight, layer, channels) and _still_fits(bias, layer, channels)
        ):
            raise RuntimeError("a tensor that batch norm saved has changed its shape or dtype")
        if not is_usual(dy):
            return *_unusual_gradients(ctx, dy, x, weight, bias, saved), None, None, None
        x, dy = _laid_out(x, layer.strides), _laid_out(dy, layer.strides)
        dx, daddend = torch.empty_like(x), torch.empty_like(x) if wanted[3] else None
        dweight = torch.empty_like(weight) if wanted[1] else None
        dbias = x.new_empty(channels, dtype=layer.parameter_dtype) if wanted[2] else None
        layer.passes.backward(
            torch._C._cuda_getCurrentRawStream(layer.device),
            *map(_address, (saved, x, weight, bias, dy, dx, dweight, dbias, daddend)),
        )
        return dx, dweight, dbias, daddend, None, None, None


train = applying(HeddleGpuBatchNorm)
