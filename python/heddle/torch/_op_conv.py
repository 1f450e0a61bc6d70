"""torch.ops.heddle.convolution: aten's, in two dimensions, with a choice of the result's layout."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import heddle
from heddle.torch._library import (
    differentiate,
    gradients_with_history,
    in_float32_under_autocast,
    operation,
    separate,
)


def memory_format(channels_last: bool) -> torch.memory_format:
    return torch.channels_last if channels_last else torch.contiguous_format


def laid_out(x: Tensor, channels_last: bool) -> Tensor:
    """Heddle reads the layout from the strides, which axes of size 1 leave open."""
    x = x.contiguous(memory_format=memory_format(channels_last))
    _, channels, height, width = x.shape
    if channels > 1 and height * width > 1:
        return x
    inner = (1, width * channels, channels) if channels_last else (height * width, width, 1)
    return x.as_strided(x.shape, (channels * height * width, *inner))


def _empty_result(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
    channels_last: bool,
) -> Tensor:
    shape = [x.shape[0], weight.shape[1] * groups if transposed else weight.shape[0]]
    for i in range(2):
        size, reach = x.shape[2 + i], (weight.shape[2 + i] - 1) * dilation[i] + 1 - 2 * padding[i]
        grown = (size - 1) * stride[i] + reach + output_padding[i]
        shape.append(grown if transposed else (size - reach) // stride[i] + 1)
    layout = memory_format(channels_last)
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=layout)


@operation(_empty_result, ["CPU"])
def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
    channels_last: bool,
) -> Tensor:
    x = laid_out(x, channels_last)
    stride, padding, dilation = tuple(stride), tuple(padding), tuple(dilation)
    if transposed:
        y = heddle.conv_transpose2d(
            x, weight, bias, stride, padding, output_padding, groups, dilation
        )
    else:
        y = heddle.conv2d(x, weight, bias, stride, padding, dilation, groups)
    return y.contiguous(memory_format=memory_format(channels_last))


def _empty_gradients(dy: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    *_, channels_last, wanted = rest
    layout = memory_format(channels_last)
    return (
        torch.empty_like(x, memory_format=layout) if wanted[0] else x.new_empty(0),
        torch.empty_like(weight) if wanted[1] else x.new_empty(0),
        x.new_empty(dy.shape[1] if wanted[2] else 0),
    )


@operation(_empty_gradients, ["CPU"])
def convolution_backward(
    dy: Tensor,
    x: Tensor,
    weight: Tensor,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
    channels_last: bool,
    wanted: Sequence[bool],
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of x, the weight and the bias. Those that are not wanted are empty."""
    dy = laid_out(dy, channels_last)
    pads = [(size, size) for size in padding]
    dx = x.new_empty(0)
    _, dweight, dbias = _empty_gradients(dy, x, weight, channels_last, [False, *wanted[1:]])
    if transposed:  # a whole stride of output padding is one that no output reaches
        pads = [(p, p - o + o % s) for p, o, s in zip(padding, output_padding, stride, strict=True)]
    layer = (tuple(stride), tuple(pads), tuple(dilation), groups)

    if wanted[0] and transposed:
        dx = heddle.conv2d(dy, weight, None, *layer)
    elif wanted[0]:
        dx = heddle.conv2d_backward_data(dy, weight, x.shape, *layer)
    if wanted[2] and transposed:
        torch.sum(dy, (0, 2, 3), out=dbias)
    with_bias = wanted[2] and not transposed
    if wanted[1] or with_bias:
        x = laid_out(x, channels_last)
        source, gradient = (dy, x) if transposed else (x, dy)
        heddle.conv2d_backward_weights(
            source,
            gradient,
            weight.shape,
            *layer,
            weight_grad=wanted[1],
            bias_grad=with_bias,
            out=(dweight if wanted[1] else None, dbias if with_bias else None),
        )
    if wanted[0]:
        dx = dx.contiguous(memory_format=memory_format(channels_last))
    return dx, dweight, dbias


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.settings = inputs[3:]


def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    x, weight, bias = ctx.saved_tensors
    if torch.is_grad_enabled():
        inputs = separate([x, weight, bias])
        y = torch.convolution(*inputs, *ctx.settings[:-1])
        gradients = gradients_with_history(y, dy, inputs)
    else:
        wanted = ctx.needs_input_grad[:3]
        all_three = torch.ops.heddle.convolution_backward(dy, x, weight, *ctx.settings, wanted)
        gradients = [g if w else None for g, w in zip(all_three, wanted, strict=True)]
    return *gradients, *[None] * len(ctx.settings)


differentiate("convolution", save, backward)
in_float32_under_autocast("convolution", "cpu")
