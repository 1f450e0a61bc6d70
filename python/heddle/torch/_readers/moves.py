"""Views, copies and concatenations. Most take their targets from the result's shape."""

import sys
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from torch import Tensor

from heddle._core import MAX_AXES
from heddle.torch._nodes import hints, value_of
from heddle.torch._readers.terms import (
    Op,
    Term,
    axis_of,
    converted,
    known,
    number,
    rank_of,
    reads,
    reshaped,
    shape_of,
    sliced,
    tensor,
)
from heddle.torch._reasons import require
from heddle.torch._sizes import formula_of

_END = sys.maxsize


@reads("clone", "alias", "_to_copy")
def _same(y: Tensor, input: Any, **how_it_lies: Any) -> Term:
    return converted(input, y.dtype)


@reads("reshape", "squeeze", "unsqueeze")
def _reshape(y: Tensor, input: Any, target: Any = None) -> Term:
    return reshaped(tensor(input), shape_of(y))


@reads("expand")
def _expand(y: Tensor, input: Any, size: Any = None, *, implicit: bool = False) -> Term:
    return Op("expand", tensor(input), known(shape_of(y)))


@reads("copy")
def _copy(y: Tensor, old: Any, src: Any, non_blocking: bool = False) -> Term:
    require(rank_of(tensor(src)) <= y.dim(), "its source has more axes")
    return Op("expand", converted(src, y.dtype), known(shape_of(y)))


@reads("repeat")
def _repeat(y: Tensor, input: Any, repeats: Sequence[Any]) -> Term:
    sizes = ([1] * y.dim() + shape_of(tensor(input)))[len(shape_of(input)) :]
    apart, repeated = [], []
    for size, count in zip(sizes, map(formula_of, repeats), strict=True):
        apart += [size] if count == 1 else [1, size]
        repeated += [size] if count == 1 else [count, size]
    require(len(apart) <= MAX_AXES, "it repeats too many axes")
    return reshaped(Op("expand", reshaped(input, apart), known(repeated)), shape_of(y))


@reads("permute")
def _permute(y: Tensor, input: Any, dims: Sequence[int]) -> Term:
    return Op("permute", tensor(input), axes=[axis_of(input, dim) for dim in dims])


@reads("transpose", "t")
def _transpose(y: Tensor, input: Any, dim0: int = 0, dim1: int = -1) -> Term:
    axes = list(range(rank_of(tensor(input))))
    first, second = axis_of(input, dim0), axis_of(input, dim1)
    axes[first], axes[second] = second, first
    return _permute(y, input, axes)


# Parts


@reads("slice")
def _slice(
    y: Tensor, input: Any, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Term:
    bounds = 0 if start is None else start, _END if end is None else end
    return sliced(input, axis_of(tensor(input), dim), *bounds, step)


@reads("select")
def _select(y: Tensor, input: Any, dim: int, index: Any) -> Term:
    axis = axis_of(tensor(input), dim)
    start = formula_of(index) % shape_of(input)[axis]
    return reshaped(sliced(input, axis, start, start + 1), shape_of(y))


@reads("split", "split_with_sizes", "unsafe_split", "unsafe_split_with_sizes")
def _split(parts: Sequence[Tensor], input: Any, sizes: Any, dim: int = 0) -> list[Term]:
    axis = axis_of(tensor(input), dim)
    bounds = accumulate((shape_of(part)[axis] for part in parts), initial=0)
    return [sliced(input, axis, start, end) for start, end in pairwise(bounds)]


@reads("unbind")
def _unbind(parts: Sequence[Tensor], input: Any, dim: int = 0) -> list[Term]:
    return [_select(part, input, dim, index) for index, part in enumerate(parts)]


@reads("flip")
def _flip(y: Tensor, input: Any, dims: Sequence[int]) -> Term:
    flipped: Term = tensor(input)
    for dim in dims:
        flipped = sliced(flipped, axis_of(input, dim), -1, -_END, -1)
    return flipped


# Joining


@reads("cat")
def _cat(y: Tensor, tensors: Sequence[Any], dim: int = 0) -> Term:
    parts = [tensor(part, y.dim()) for part in tensors if all(hints(value_of(part).shape))]
    require(parts, "a tensor of it is empty")
    return Op("concat", *parts, axis=axis_of(parts[0], dim))


@reads("stack")
def _stack(y: Tensor, tensors: Sequence[Any], dim: int = 0) -> Term:
    axis = axis_of(tensor(tensors[0]), dim, added=1)
    return Op("concat", *(Op("unsqueeze", tensor(x), axes=[axis]) for x in tensors), axis=axis)


@reads("slice_scatter")
def _slice_scatter(
    y: Tensor, input: Any, src: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Term:
    """What a change to a slice in place has become."""
    axis = axis_of(tensor(input), dim)
    size, length = shape_of(input)[axis], shape_of(tensor(src, y.dim()))[axis]
    require(step == 1 and type(start) is int and start >= 0, "its slice is unusual")
    before = [sliced(input, axis, 0, start)] if start else []
    after = [] if start + length == size else [sliced(input, axis, start + length, _END)]
    return Op("concat", *before, src, *after, axis=axis)


@reads("roll")
def _roll(y: Tensor, input: Any, shifts: Sequence[Any], dims: Sequence[int] = ()) -> Term:
    require(len(dims) == len(shifts), "it flattens its input")
    rolled: Term = tensor(input)
    for shift, dim in zip(shifts, dims, strict=True):
        axis = axis_of(input, dim)
        if (cut := -formula_of(shift) % shape_of(input)[axis]) != 0:
            parts = sliced(rolled, axis, cut, _END), sliced(rolled, axis, 0, cut)
            rolled = Op("concat", *parts, axis=axis)
    return rolled


# Shuffles


@reads("pixel_shuffle")
def _pixel_shuffle(y: Tensor, input: Any, upscale_factor: int) -> Term:
    return Op("pixel_shuffle", tensor(input, 4), factor=int(number(upscale_factor)))


@reads("pixel_unshuffle")
def _pixel_unshuffle(y: Tensor, input: Any, downscale_factor: int) -> Term:
    x, side = tensor(input, 4), downscale_factor
    batch, _, height, width = shape_of(y)
    cells = reshaped(x, [batch, -1, height, side, width, side])
    return reshaped(Op("permute", cells, axes=[0, 1, 3, 5, 2, 4]), shape_of(y))


@reads("channel_shuffle")
def _channel_shuffle(y: Tensor, input: Any, groups: int) -> Term:
    return Op("channel_shuffle", tensor(input), groups=int(number(groups)))
