"""Pooling, resizing and padding."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from heddle.torch._conv_calls import padding_of, per_axis
from heddle.torch._layouts import resizes_by_layout
from heddle.torch._readers.terms import (
    READERS,
    Known,
    Op,
    Term,
    known,
    number,
    rank_of,
    reads,
    shape_of,
    tensor,
)
from heddle.torch._reasons import require
from heddle.torch._sizes import Formulas

Window = tuple[int, int, int, int, int]  # kernel, stride, dilation, padding before and after


def windows_of(rank: int, kernel: Any, stride: Any, dilation: Any, padding: Any) -> list[Window]:
    kernel, stride, dilation = (per_axis(sizes, rank) for sizes in (kernel, stride, dilation))
    pads = padding_of(padding, kernel, dilation)
    require(min(map(min, pads)) >= 0, "its padding is negative")
    return [(kernel[i], stride[i], dilation[i], *pads[i]) for i in range(rank)]


def in_a_batch(x: Any, rank: int, layer: Callable[[Term], Term]) -> Term:
    """For a layer of `rank` spatial axes, which PyTorch also takes without a batch axis."""
    if rank_of(tensor(x)) == rank + 1:
        return Op("squeeze", layer(Op("unsqueeze", x, axes=[0])), axes=[0])
    return layer(tensor(x, rank + 2))


# Pooling


def _max_pool(
    rank: int,
    y: Tensor,
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Term:
    require(not return_indices, "it gives indices too")
    windows = windows_of(rank, kernel_size, stride or kernel_size, dilation, padding)
    pool = partial(Op, "max_pool", windows=windows, ceil_mode=bool(ceil_mode), as_pytorch=True)
    return in_a_batch(input, rank, pool)


def _avg_pool(
    rank: int,
    y: Tensor,
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Term:
    require(divisor_override is None, "it has a divisor of its own")
    windows = windows_of(rank, kernel_size, stride or kernel_size, 1, padding)
    flags = {
        "ceil_mode": bool(ceil_mode),
        "count_padding": bool(count_include_pad),
        "as_pytorch": True,
    }
    return in_a_batch(input, rank, partial(Op, "average_pool", windows=windows, **flags))


def _adaptive_avg_pool(rank: int, y: Tensor, input: Any, output_size: Any) -> Term:
    sizes = known(shape_of(y)[-rank:])
    return in_a_batch(input, rank, lambda x: Op("adaptive_average_pool", x, sizes))


def _adaptive_max_pool(
    rank: int, y: Tensor, input: Any, output_size: Any, return_indices: bool = False
) -> Term:
    require(isinstance(y, Tensor), "it gives indices too")
    require(shape_of(y)[-rank:] == [1] * rank, "it is to more than one pixel")
    return Op("reduce_max", tensor(input), axes=range(y.dim() - rank, y.dim()), keep_axes=True)


for _rank in 1, 2, 3:
    for _pool in _max_pool, _avg_pool, _adaptive_avg_pool, _adaptive_max_pool:
        READERS[f"{_pool.__name__[1:]}{_rank}d"] = partial(_pool, _rank)


# Resizing

_SAMPLINGS = {
    "nearest": ("floor", "asymmetric"),
    "nearest-exact": ("half_up", "half_pixel"),
    **dict.fromkeys(("linear", "bilinear", "trilinear"), ("linear", "half_pixel")),
}


@reads("interpolate")
def _interpolate(
    y: Tensor,
    input: Any,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Term:
    rank = rank_of(tensor(input)) - 2
    require(not antialias, "it antialiases")
    if mode == "area":
        return _adaptive_avg_pool(rank, y, input, size)
    require(mode in _SAMPLINGS, f"its mode is {mode}")
    sampling, coordinates = _SAMPLINGS[mode]
    target: list[Known | None] = [known(shape_of(y)[2:])]
    if size is None and not recompute_scale_factor:
        scales = scale_factor if isinstance(scale_factor, tuple | list) else [scale_factor] * rank
        is_odd = resizes_by_layout(mode, scales)
        require(not is_odd, "at its scale, PyTorch's result depends on the layout")
        target = [None, Known(Formulas(map(number, scales)), torch.float64)]
    coordinates = "align_corners" if align_corners else coordinates
    settings = {"sampling": sampling, "coordinates": coordinates, "as_pytorch": True}
    return Op("resize", input, *target, axes=range(2, rank + 2), **settings)


# Padding


def _padded(fill: str, x: Any, pad: Sequence[Any], value: Known | None = None) -> Term:
    """PyTorch lists a pair for each axis, from the last."""
    axes = range(rank_of(tensor(x)) - len(pad) // 2, rank_of(x))
    amounts = known([*pad[-2::-2], *pad[::-2]])
    return Op("pad", x, amounts, value, axes=axes, fill=fill) if pad else x


@reads("constant_pad_nd")
def _constant_pad(y: Tensor, input: Any, pad: Sequence[Any], value: Any = 0) -> Term:
    filling = Known(Formulas([value]), torch.float32) if number(value) else None
    return _padded("constant", input, pad, filling)


def _edge_pad(fill: str, y: Tensor, input: Any, padding: Sequence[Any]) -> Term:
    require(not any(type(size) is int and size < 0 for size in padding), "it crops too")
    return _padded(fill, input, padding)


for _rank in 1, 2, 3:
    READERS[f"reflection_pad{_rank}d"] = partial(_edge_pad, "reflect")
    READERS[f"replication_pad{_rank}d"] = partial(_edge_pad, "replicate")
