"""torch.ops.heddle.convolution: aten's, with a choice of the result's layout."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import prod
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

import heddle
from heddle.torch._library import (
    differentiate,
    gradients_with_history,
    keeping_tangents,
    operation,
    separate,
    under_autocast,
)

Result = TypeVar("Result")

_DEVICES = ["CPU", "CUDA"]


class Geometry(NamedTuple):
    """The arguments of torch.convolution() after its tensors."""

    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    transposed: bool
    output_padding: Sequence[int]
    groups: int


def allows_tf32(x: Tensor) -> bool:
    """Whether PyTorch's settings let cuDNN use it on x."""
    if x.dtype is not torch.float32 or x.is_cpu or not torch._C._get_cudnn_enabled():
        return False
    return bool(torch._C._get_fp32_precision_getter("cuda", "conv") == "tf32")


def as_autocast_gives(
    dtype: torch.dtype, x: Tensor, weight: Tensor, bias: Tensor | None
) -> tuple[Tensor, Tensor, Tensor | None]:
    """A GPU's kernels round float32 parameters themselves, which saves two launches for each."""
    x = x if x.dtype is dtype else x.to(dtype)
    if (
        weight.dtype is torch.float32
        and not x.is_cpu
        and (bias is None or bias.dtype is weight.dtype)
    ):
        return x, weight, bias
    return x, weight.to(dtype), bias if bias is None else bias.to(dtype)


def memory_format(channels_last: bool, axes: int = 4) -> torch.memory_format:
    """For an image or a volume. PyTorch has no channels-last format for three axes."""
    if not channels_last:
        return torch.contiguous_format
    return torch.channels_last if axes == 4 else torch.channels_last_3d


def in_layout(x: Tensor, channels_last: bool) -> Tensor:
    """x, or a dense copy in that layout."""
    if channels_last and x.dim() == 3:
        return x if x.mT.is_contiguous() else _empty(x, x.shape, True).copy_(x)
    return x.contiguous(memory_format=memory_format(channels_last, x.dim()))


def _empty(like: Tensor, shape: Sequence[int], channels_last: bool) -> Tensor:
    order = (0, *range(2, len(shape)), 1) if channels_last else range(len(shape))
    return torch.empty_permuted(shape, tuple(order), dtype=like.dtype, device=like.device)


def of_rank(name: str, weight: Sequence[int]) -> Any:
    """One of Heddle's functions, such as "conv{}d", for a weight of that shape."""
    if len(weight) not in (3, 4, 5):
        raise ValueError(f"weight has the shape {tuple(weight)}, but must have 3, 4 or 5 axes")
    return getattr(heddle, name.format(len(weight) - 2))


def suggests_channels_last(x: Tensor) -> bool:
    """PyTorch's rule for images and volumes, dense or not: from the channels through the last axis
    to the first, each stride reaches past the axis before. If in doubt, it says no."""
    sizes, strides = x.shape, x.stride()
    if len(sizes) not in (4, 5) or not strides[1]:
        return False
    reach = strides[1]
    for axis in 1, *range(len(sizes) - 1, 1, -1):
        if strides[axis] < reach:
            return False
        reach = strides[axis] * sizes[axis]
    return bool(strides[0] >= reach != strides[1])


def pytorch_gives_channels_last(x: Tensor, weight: Tensor, settings: Sequence[Any]) -> bool:
    """For a convolution's result and x's gradient. `settings` run from the stride to the groups."""
    if weight.dim() == 3:  # PyTorch makes x contiguous, and runs it as an image of one row
        return not weight.is_contiguous() and suggests_channels_last(weight.unsqueeze(2))
    suggested = suggests_channels_last(x) or suggests_channels_last(weight)
    if (weight.dim() == 4 and x.is_cpu) or not suggested:
        return suggested
    backend = torch._C._select_conv_backend(x, weight, None, *settings)  # each has its own rule
    layout = torch._C._conv_determine_backend_memory_format(x, weight, backend)
    return bool(layout != torch.contiguous_format)


def preferring(algorithm: str, run: Callable[..., Result]) -> Result:
    """Calls it with that algorithm, or with "auto" if that cannot run the pass."""
    if algorithm != "auto":
        with suppress(ValueError):
            return run(algorithm=algorithm)
    return run(algorithm="auto")


def laid_out(x: Tensor, channels_last: bool) -> Tensor:
    """Heddle reads the layout from the strides, which axes of size 1 leave open."""
    x = in_layout(x, channels_last)
    shape = x.shape
    if shape[1] > 1 and prod(shape[2:]) > 1:
        return x
    step = shape[1] if channels_last else 1
    inner = [step * prod(shape[axis + 1 :]) for axis in range(2, len(shape))]
    return x.as_strided(shape, (prod(shape[1:]), 1 if channels_last else prod(shape[2:]), *inner))


def result_shape(x: Sequence[int], weight: Sequence[int], geometry: Geometry) -> list[int]:
    stride, padding, dilation, transposed, output_padding, groups = geometry
    shape = [x[0], weight[1] * groups if transposed else weight[0]]
    for i in range(len(weight) - 2):
        size, reach = x[2 + i], (weight[2 + i] - 1) * dilation[i] + 1 - 2 * padding[i]
        grown = (size - 1) * stride[i] + reach + output_padding[i]
        shape.append(grown if transposed else (size - reach) // stride[i] + 1)
    return shape


def _empty_result(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Tensor:
    return _empty(x, result_shape(x.shape, weight.shape, Geometry(*settings[:6])), settings[6])


@operation(_empty_result, _DEVICES)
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
    algorithm: str = "auto",
) -> Tensor:
    layer = laid_out(x, channels_last), weight, bias, tuple(stride), tuple(padding)
    if transposed:
        function = of_rank("conv_transpose{}d", weight.shape)
        run = partial(function, *layer, output_padding, groups, tuple(dilation))
    else:
        run = partial(of_rank("conv{}d", weight.shape), *layer, tuple(dilation), groups)
    return in_layout(preferring(algorithm, partial(run, allow_tf32=allows_tf32(x))), channels_last)


def all_but_channels(x: Tensor) -> tuple[int, ...]:
    return 0, *range(2, x.dim())


def _empty_gradients(dy: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    channels_last, wanted = rest[6:8]
    return (
        _empty(x, x.shape, channels_last) if wanted[0] else x.new_empty(0),
        torch.empty_like(weight) if wanted[1] else x.new_empty(0),
        weight.new_empty(dy.shape[1] if wanted[2] else 0),
    )


@operation(_empty_gradients, _DEVICES)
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
    algorithm: str = "auto",
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of x, the weight and the bias. Those that are not wanted are empty."""
    dy = laid_out(dy, channels_last)
    pads = [(size, size) for size in padding]
    dx = x.new_empty(0)
    dweight = torch.empty_like(weight) if wanted[1] else x.new_empty(0)
    dbias = weight.new_empty(dy.shape[1] if wanted[2] else 0)
    if transposed:  # a whole stride of output padding is one that no output reaches
        pads = [(p, p - o + o % s) for p, o, s in zip(padding, output_padding, stride, strict=True)]
    layer = (tuple(stride), tuple(pads), tuple(dilation), groups)
    tf32 = {"allow_tf32": allows_tf32(x)}

    if wanted[0] and transposed:
        forward = of_rank("conv{}d", weight.shape)
        dx = preferring(algorithm, partial(forward, dy, weight, None, *layer, **tf32))
    elif wanted[0]:
        backward_data = of_rank("conv{}d_backward_data", weight.shape)
        dx = preferring(algorithm, partial(backward_data, dy, weight, x.shape, *layer, **tf32))
    if wanted[2] and transposed:
        torch.sum(dy, all_but_channels(dy), dtype=dbias.dtype, out=dbias)
    with_bias = wanted[2] and not transposed
    if wanted[1] or with_bias:
        x = laid_out(x, channels_last)
        source, gradient = (dy, x) if transposed else (x, dy)
        run = partial(
            of_rank("conv{}d_backward_weights", weight.shape),
            source,
            gradient,
            weight.shape,
            *layer,
            weight_grad=wanted[1],
            bias_grad=with_bias,
            out=(dweight if wanted[1] else None, dbias if with_bias else None),
            float32_gradients=weight.dtype is not x.dtype,
            **tf32,
        )
        preferring(algorithm, run)
    if wanted[0]:
        dx = in_layout(dx, channels_last)
    return dx, dweight, dbias


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    """Not the bias: as in PyTorch, it may change before the backward pass."""
    ctx.save_for_backward(*inputs[:2])
    *ctx.settings, ctx.channels_last, ctx.algorithm = inputs[3:]


def like_pytorchs(ctx: Any, dx: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    if not torch._C._has_storage(dx):  # a batch of gradients, which takes no layout
        return dx
    return laid_out(dx, pytorch_gives_channels_last(x, weight, ctx.settings))


@keeping_tangents
def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    (x, weight), wanted = ctx.saved_tensors, ctx.needs_input_grad[:3]
    if torch.is_grad_enabled():
        inputs: list[Any] = separate([x, weight])
        with torch._C._DisableAutocast():  # which leaves PyTorch's own backward pass alone
            y = torch.convolution(inputs[0], inputs[1].to(x.dtype), None, *ctx.settings)
        gradients = [*gradients_with_history(y, dy, inputs), dy.sum(all_but_channels(dy))]
    else:
        dx, *gradients = torch.ops.heddle.convolution_backward(
            dy, x, weight, *ctx.settings, ctx.channels_last, wanted, ctx.algorithm
        )
        gradients = [like_pytorchs(ctx, dx, x, weight) if wanted[0] else None, *gradients]
    return *(g if w else None for g, w in zip(gradients, wanted, strict=True)), *[None] * 8


def _under_autocast(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Any:
    dtype = torch.float32 if x.is_cpu else torch.get_autocast_dtype("cuda")
    tensors = (
        (x, weight, bias) if x.dtype is torch.float64 else as_autocast_gives(dtype, x, weight, bias)
    )
    with torch._C._DisableAutocast():
        return torch.ops.heddle.convolution.default(*tensors, *settings)


differentiate("convolution", save, backward)
under_autocast("convolution", _under_autocast)
