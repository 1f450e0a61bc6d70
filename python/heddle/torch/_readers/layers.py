"""Convolutions, matrix products and norms."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx

from heddle.torch._conv_calls import per_axis
from heddle.torch._nodes import value_of
from heddle.torch._readers.terms import (
    READERS,
    Derived,
    Op,
    Term,
    axis_of,
    converted,
    number,
    optional,
    rank_of,
    reads,
    scaled,
    shape_of,
    tensor,
)
from heddle.torch._readers.windows import in_a_batch, windows_of
from heddle.torch._reasons import require
from heddle.torch._sizes import is_constant


def _convolution(
    kind: str, y: Tensor, x: Any, weight: Any, bias: Any, windows: Sequence[Any], groups: Any
) -> Term:
    rank = len(windows)
    bias, groups = optional(bias, [y.shape[-rank - 1]]), int(number(groups))
    return in_a_batch(x, rank, lambda x: Op(kind, x, weight, bias, windows=windows, groups=groups))


def _kernel_of(weight: Any, rank: int) -> Sequence[int]:
    """The library takes it from the weight. But "same" padding depends on it."""
    kernel = shape_of(tensor(weight, rank + 2))[2:]
    require(all(type(size) is int for size in kernel), "the size of its kernel varies")
    return kernel


def _conv(
    rank: int,
    y: Tensor,
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Term:
    windows = windows_of(rank, _kernel_of(weight, rank), stride, dilation, padding)
    require(padding != "same" or {w[1] for w in windows} == {1}, "it has 'same' and a stride")
    return _convolution("conv", y, input, weight, bias, windows, groups)


def _conv_transpose(
    rank: int,
    y: Tensor,
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Term:
    windows = windows_of(rank, _kernel_of(weight, rank), stride, dilation, padding)
    both = list(zip(windows, per_axis(output_padding, rank), strict=True))
    require(all(0 <= extra < max(w[1:3]) for w, extra in both), "its padding is out of range")
    windows = [(*window[:4], window[4] - extra) for window, extra in both]
    return _convolution("transposed_conv", y, input, weight, bias, windows, groups)


for _rank in 1, 2, 3:
    READERS[f"conv{_rank}d"] = partial(_conv, _rank)
    READERS[f"conv_transpose{_rank}d"] = partial(_conv_transpose, _rank)


# Matrix products


@reads("linear")
def _linear(y: Tensor, input: Any, weight: Any, bias: Any = None) -> Term:
    return Op("linear", tensor(input), tensor(weight, 2), optional(bias, y.shape[-1:]))


@reads("matmul", "mm", "bmm")
def _matmul(y: Tensor, input: Any, other: Any) -> Term:
    if is_constant(tensor(other)) and rank_of(other) == 2:
        return Op("linear", tensor(input), Derived(Tensor.t, (other,)))
    return Op("matmul", tensor(input), other)


@reads("addmm", "baddbmm")
def _addmm(y: Tensor, input: Any, a: Any, b: Any, *, beta: float = 1, alpha: float = 1) -> Term:
    require(number(alpha), "its alpha is 0")
    product = scaled(_matmul(y, a, b), alpha)
    return Op("add", product, scaled(tensor(input), beta)) if number(beta) else product


# Norms


def _by_channel(x: fx.Node, *tensors: Any) -> list[fx.Node | None]:
    require(rank_of(tensor(x)) > 1, "its input has no channels")
    return [optional(each, value_of(x).shape[1:2]) for each in tensors]


@reads("batch_norm")
def _batch_norm(
    y: Tensor,
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Term:
    require(not training, "it takes the batch's statistics")
    tensors = _by_channel(input, tensor(running_mean), tensor(running_var), weight, bias)
    return Op("batch_norm", input, *tensors, epsilon=number(eps))


@reads("instance_norm")
def _instance_norm(
    y: Tensor,
    input: Any,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Term:
    if not use_input_stats:
        return _batch_norm(y, input, running_mean, running_var, weight, bias, eps=eps)
    return Op("instance_norm", input, *_by_channel(input, weight, bias), epsilon=number(eps))


@reads("group_norm")
def _group_norm(
    y: Tensor,
    input: Any,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Term:
    tensors = _by_channel(input, weight, bias)
    return Op("group_norm", input, *tensors, groups=int(number(num_groups)), epsilon=number(eps))


def row_norm(kind: str, x: Term, row: Sequence[Any], eps: float, *parameters: Any) -> Op:
    """`row` has the sizes of the last axes."""
    require(row, "it is over no axis")
    return Op(kind, x, *(optional(p, row) for p in parameters), axis=-len(row), epsilon=number(eps))


@reads("layer_norm")
def _layer_norm(
    y: Tensor,
    input: Any,
    normalized_shape: Sequence[Any],
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Term:
    row = y.shape[y.dim() - len(normalized_shape) :]
    return row_norm("layer_norm", tensor(input), row, eps, weight, bias)


@reads("rms_norm")
def _rms_norm(
    y: Tensor, input: Any, normalized_shape: Sequence[Any], weight: Any = None, eps: Any = None
) -> Term:
    row = y.shape[y.dim() - len(normalized_shape) :]
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return row_norm("rms_norm", tensor(input), row, eps, weight)


def _softmax(
    kind: str, y: Tensor, input: Any, dim: Any = None, _stacklevel: Any = 0, dtype: Any = None
) -> Term:
    """The last two arguments come in either order. The result tells the dtype."""
    return Op(kind, converted(input, y.dtype), axis=axis_of(input, dim))


for _kind in "softmax", "log_softmax":
    READERS[_kind] = READERS[f"_{_kind}"] = partial(_softmax, _kind)
