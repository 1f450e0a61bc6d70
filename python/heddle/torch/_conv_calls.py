"""Reading a call of one of PyTorch's convolutions."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

import heddle
from heddle.torch._op_conv import Geometry, of_rank, preferring, result_shape
from heddle.torch._reasons import require
from heddle.torch._steps import dtype_name


def per_axis(value: int | Sequence[int], rank: int) -> tuple[int, ...]:
    """Raises TypeError for anything but one integer, or one for each axis."""
    sizes = value if isinstance(value, tuple | list) else (value,)
    if len(sizes) not in (1, rank):
        raise TypeError(f"{value} is not one size, or one for each of {rank} axes")
    return tuple(map(operator.index, sizes)) * (rank // len(sizes))


def padding_of(
    padding: str | int | Sequence[int], kernel: Sequence[int], dilation: Sequence[int]
) -> list[tuple[int, int]]:
    """Before and after each axis."""
    if padding == "same":
        totals = [(size - 1) * step for size, step in zip(kernel, dilation, strict=True)]
        return [(total // 2, total - total // 2) for total in totals]
    require(padding == "valid" or not isinstance(padding, str), "the padding is unknown")
    sizes = per_axis(0 if isinstance(padding, str) else padding, len(kernel))
    return [(size, size) for size in sizes]


class ConvCall(NamedTuple):
    rank: int
    x: Any
    weight: Any
    bias: Any
    stride: Any
    padding: Any
    dilation: Any
    output_padding: Any
    """None unless it is transposed."""
    groups: Any

    def geometry(self, kernel: Sequence[int]) -> tuple[Geometry, list[int]]:
        """Also the odd pixels that "same" adds to x first, as functional.pad() takes them."""
        rank, padding, transposed = self.rank, self.padding, self.output_padding is not None
        stride, dilation, odd = per_axis(self.stride, rank), per_axis(self.dilation, rank), []
        if isinstance(padding, str):
            require(not transposed, "the padding is no number")
            require(padding != "same" or set(stride) == {1}, "the padding is 'same' with a stride")
            sides = padding_of(padding, kernel, dilation)
            odd = [side for before, after in reversed(sides) for side in (0, after - before)]
            padding = [before for before, _ in sides]
        padding = per_axis(padding, rank)
        require(min(padding) >= 0, "the padding is negative")
        extra = per_axis(self.output_padding, rank) if transposed else (0,) * rank
        geometry = Geometry(stride, padding, dilation, transposed, extra, self.groups)
        return geometry, odd if any(odd) else []


def _plain(
    rank: int,
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> ConvCall:
    return ConvCall(rank, input, weight, bias, stride, padding, dilation, None, groups)


def _transposed(
    rank: int,
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    dilation: Any = 1,
) -> ConvCall:
    require(output_padding is not None, "the output padding is no number")
    return ConvCall(rank, input, weight, bias, stride, padding, dilation, output_padding, groups)


CONV_READERS: dict[Any, Callable[..., ConvCall]] = {
    getattr(torch, f"{name}{rank}d"): partial(read, rank)
    for name, read in (("conv", _plain), ("conv_transpose", _transposed))
    for rank in (1, 2, 3)
}
"""Each has the signature of its function."""


class SizedConv(NamedTuple):
    """All that its plans depend on."""

    x: tuple[int, ...]
    weight: tuple[int, ...]
    geometry: Geometry
    dtype: torch.dtype
    channels_last: bool
    device: torch.device | str
    """Or the name of a GPU."""
    allow_tf32: bool = False

    def result(self) -> tuple[int, ...]:
        return tuple(result_shape(self.x, self.weight, self.geometry))

    def explain(self, algorithm: str = "auto", pass_: str = "forward") -> heddle.Explanation:
        stride, padding, dilation, transposed, _, groups = self.geometry
        mirrored = {"forward": "backward-data", "backward-data": "forward"}
        run: Callable[..., heddle.Explanation] = partial(
            of_rank("conv{}d_explain", self.weight),
            *(self.result() if transposed else self.x, self.weight),
            *(stride, padding, dilation, groups),
            pass_=mirrored.get(pass_, pass_) if transposed else pass_,
            layout="nhwc" if self.channels_last else "nchw",
            dtype=dtype_name(self.dtype),
            device=str(self.device),
            allow_tf32=self.allow_tf32,
        )
        return preferring(algorithm, run)
