"""Reading recorded steps as the layers of a sequence, as heddle/sequence.h has them.

Each reader has the signature of the functions that it reads, with values in place of tensors, and a
value that the weights alone decide as that tensor.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import torch
from torch import Tensor

from heddle.torch._routes import DeclinedError, padding_of, pair, require
from heddle.torch._steps import Step, Value

PostOp = tuple[Any, ...]  # as heddle.Conv2d takes it
Window = tuple[int, int, int, int, int]  # kernel, stride, dilation, padding before and after


class Kind(IntEnum):
    CONV = 0
    TRANSPOSED_CONV = 1
    POINTWISE = 2
    MAX_POOL = 3
    AVERAGE_POOL = 4
    ADAPTIVE_AVERAGE_POOL = 5
    CONCAT = 6
    FLATTEN = 7


@dataclass(eq=False)
class Layer:
    kind: Kind
    sources: list[Value]
    addend: Value | None = None
    weight: Tensor | None = None
    scale: Tensor | None = None
    bias: Tensor | None = None
    post_ops: tuple[PostOp, ...] = ()
    windows: Sequence[Window] = ((1, 1, 1, 0, 0),) * 2
    groups: int = 1
    ceil_mode: bool = False
    count_padding: bool = True
    output_size: tuple[int, int] = (1, 1)
    channel_axis: int | None = 1
    """Which axis the sequence must take as the channels: 1, -1, or None if that is all one."""
    steps: list[Step] = field(default_factory=list)
    """Those that it does the work of."""

    @property
    def result(self) -> Value:
        return self.steps[-1].results[0]

    def operands(self) -> list[Value]:
        return [*self.sources, self.addend] if self.addend else self.sources


def _varying(x: Any, ranks: Sequence[int] | None = None) -> Value:
    if not isinstance(x, Value):
        raise DeclinedError("its input is constant")
    require(x.is_plain, "its input is not float32")
    require(len(x.shape) in ranks if ranks else x.shape, f"its input has {len(x.shape)} axes")
    return x


def _constants(*tensors: Any) -> None:
    require(not any(isinstance(t, Value) for t in tensors), "its weights vary from call to call")


def _number(value: Any) -> float:
    require(type(value) in (int, float) and not math.isnan(value), "it takes more than a number")
    return float(value)


def _windows(kernel: Any, stride: Any, dilation: Any, padding: Any) -> list[Window]:
    kernel, dilation = pair(kernel), pair(dilation)
    pads = padding_of(padding, kernel, dilation)
    return [(kernel[i], pair(stride or kernel)[i], dilation[i], *pads[i]) for i in range(2)]


# Layers with weights


def _conv2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Layer:
    _constants(weight, bias)
    layer = Layer(Kind.CONV, [_varying(input, [4])], weight=weight, bias=bias, groups=groups)
    layer.windows = _windows(weight.shape[2:], stride, dilation, padding)
    return layer


def _conv_transpose2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Layer:
    layer = _conv2d(input, weight, bias, stride, padding, dilation, groups)
    layer.kind = Kind.TRANSPOSED_CONV
    both = zip(layer.windows, pair(output_padding), strict=True)
    layer.windows = [(*window[:4], window[4] - extra) for window, extra in both]
    return layer


def _linear(input: Any, weight: Any, bias: Any = None) -> Layer:
    _constants(weight, bias)
    usual = weight.dim() == 2 and (bias is None or bias.shape == weight.shape[:1])
    require(usual, "its weights are broadcast")
    kernel = weight[:, :, None, None]
    return Layer(Kind.CONV, [_varying(input)], weight=kernel, bias=bias, channel_axis=-1)


def _batch_norm(
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Layer:
    require(not training, "it takes the batch's statistics")
    _constants(running_mean, running_var, weight, bias)
    scale = (running_var.double() + eps).rsqrt() * (1 if weight is None else weight)
    shift = (0 if bias is None else bias) - running_mean * scale
    return Layer(Kind.POINTWISE, [_varying(input, [2, 4])], scale=scale, bias=shift)


# Pointwise layers


def _pointwise(x: Any, *post_ops: PostOp, addend: Value | None = None) -> Layer:
    return Layer(Kind.POINTWISE, [_varying(x)], addend, post_ops=post_ops, channel_axis=None)


def _leaky_relu(input: Any, negative_slope: float = 0.01, inplace: bool = False) -> Layer:
    require(math.isfinite(_number(negative_slope)), "its slope is infinite")
    return _pointwise(input, ("relu", negative_slope))


def _relu(input: Any, inplace: bool = False) -> Layer:
    return _leaky_relu(input, 0)


def _hardtanh(input: Any, min_val: Any = -1, max_val: Any = 1, inplace: bool = False) -> Layer:
    require(_number(min_val) <= _number(max_val), "its range is empty")
    return _pointwise(input, ("clamp", min_val, max_val))


def _relu6(input: Any, inplace: bool = False) -> Layer:
    return _hardtanh(input, 0, 6)


def _clamp(input: Any, min: Any = None, max: Any = None) -> Layer:
    return _hardtanh(input, -math.inf if min is None else min, math.inf if max is None else max)


def _by_channel(x: Any, constant: Any) -> Tensor:
    """What a constant that is broadcast over x has for each channel."""
    rank = len(_varying(x, [2, 4]).shape)
    require(isinstance(constant, Tensor), "Heddle has no such operation")
    shape = (1,) * (rank - constant.dim()) + constant.shape
    require(shape == (1, x.shape[1], 1, 1)[:rank], "its constant is not one value per channel")
    return constant.flatten()


def _add(input: Any, other: Any, alpha: float = 1) -> Layer:
    require(math.isfinite(_number(alpha)), "its alpha is infinite")
    if not isinstance(other, Value):
        return Layer(Kind.POINTWISE, [input], bias=_by_channel(input, other) * alpha)
    require(_varying(input).shape == _varying(other).shape, "it broadcasts")
    return _pointwise(input, ("sum", alpha), addend=other)


def _mul(input: Any, other: Any) -> Layer:
    x, constant = (input, other) if isinstance(input, Value) else (other, input)
    return Layer(Kind.POINTWISE, [x], scale=_by_channel(x, constant))


def _pad(input: Any, pad: Sequence[int], mode: str = "constant", value: Any = None) -> Layer:
    require(not any(pad), "Heddle has no such operation")
    return _pointwise(input)


# Pooling, and moving data


def _max_pool2d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Layer:
    windows = _windows(kernel_size, stride, dilation, padding)
    return Layer(Kind.MAX_POOL, [_varying(input, [4])], windows=windows, ceil_mode=ceil_mode)


def _avg_pool2d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Layer:
    require(divisor_override is None, "it has a divisor of its own")
    layer = _max_pool2d(input, kernel_size, stride, padding, 1, ceil_mode)
    layer.kind, layer.count_padding = Kind.AVERAGE_POOL, count_include_pad
    return layer


def _adaptive_avg_pool2d(input: Any, output_size: Any) -> Layer:
    return Layer(Kind.ADAPTIVE_AVERAGE_POOL, [_varying(input, [4])], output_size=pair(output_size))


def _mean(input: Any, dim: Any = None, keepdim: bool = False) -> Layer:
    spatial = isinstance(dim, tuple | list) and sorted(axis % 4 for axis in dim) == [2, 3]
    require(spatial, "it is not over the height and the width")
    return _adaptive_avg_pool2d(input, 1)


def _cat(tensors: Sequence[Any], dim: int = 0) -> Layer:
    require(dim in (1, -3), "it is not along the channels")
    return Layer(Kind.CONCAT, [_varying(part, [4]) for part in tensors])


def _flatten(input: Any, start_dim: int = 0, end_dim: int = -1) -> Layer:
    require(start_dim == 1 and end_dim in (3, -1), "it is not of whole images")
    return Layer(Kind.FLATTEN, [_varying(input, [4])])


READERS: dict[str, Callable[..., Layer]] = {
    reader.__name__[1:]: reader
    for reader in (
        *(_conv2d, _conv_transpose2d, _linear, _batch_norm),
        *(_relu, _leaky_relu, _relu6, _hardtanh, _clamp, _add, _mul, _pad),
        *(_max_pool2d, _avg_pool2d, _adaptive_avg_pool2d, _mean, _cat, _flatten),
    )
}


def linear_gains(input_elements: int, weight_shape: Sequence[int]) -> bool:
    """Whether a linear layer on its own is worth a sequence. With one row it only streams its
    weights, as PyTorch does; up to eight rows, that takes longer than the arithmetic."""
    outputs, inputs = weight_shape[:2]
    return input_elements > inputs and max(input_elements, 8 * inputs) * outputs >= 1 << 22


def is_pytorchs(step: Step) -> bool:
    """Whether the step's name means what it does in PyTorch: extensions bring their own."""
    owners = (torch, torch.nn.functional, Tensor)
    return any(getattr(owner, step.func.__name__, None) is step.func for owner in owners)
