"""Checks the arguments that describe a convolution, and spells them out for the extension."""

import functools
import operator
import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal

from heddle._core import CONV_MAX_SIZE, POST_OP_FORMS, ConvSettings, post_op_from_name

PerAxis = int | Sequence[int]
Padding = int | Sequence[int | Sequence[int]] | Literal["same", "valid"]
PostOps = Sequence[str | tuple[str, float] | tuple[str, float, float]]


def integer(name: str, value: Any, least: int, most: int = CONV_MAX_SIZE) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} takes integers, not {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{name} is {number}, but must be from {least} to {most}")
    return number


def _spread(name: str, value: Any, count: int) -> Sequence[Any]:
    """So many values. As in PyTorch, one stands for all."""
    if isinstance(value, int) or not isinstance(value, Sequence):
        return [value] * count
    if len(value) not in (1, count):
        others = ("", " or two", " or three")[count - 1]
        raise ValueError(f"{name} is {value!r}, but must be one value{others}")
    return value if len(value) == count else [value[0]] * count


def integers(name: str, value: Any, count: int, least: int) -> tuple[int, ...]:
    return tuple(integer(name, each, least) for each in _spread(name, value, count))


def _padding(value: Padding, rank: int) -> list[tuple[int, ...]] | None:
    """Before and after each axis; None for "same", which depends on the input."""
    if isinstance(value, str):
        if value not in ("same", "valid"):
            raise ValueError(f"padding is {value!r}, but must be numbers, 'same' or 'valid'")
        return None if value == "same" else [(0, 0)] * rank
    axes = _spread("padding", value, rank)
    return [integers("padding", axis, 2, -CONV_MAX_SIZE) for axis in axes]


def post_op(op: Any) -> tuple[int, float, float, float, float]:
    """The members of a heddle_post_op: kind, slope, low, high and scale."""
    match [op] if isinstance(op, str) else op:
        case [str() as name, *numbers] if all(isinstance(number, Real) for number in numbers):
            if any(form[0] == name and len(form[1:]) == len(numbers) for form in POST_OP_FORMS):
                return post_op_from_name(name, [float(number) for number in numbers])
    *forms, last = (
        f"({name!r}, {', '.join(numbers)})" if numbers else repr(name)
        for name, *numbers in POST_OP_FORMS
    )
    raise ValueError(f"post_ops has {op!r}, but each must be {', '.join(forms)} or {last}")


def _settings(
    rank: int,
    stride: PerAxis,
    padding: Padding,
    dilation: PerAxis,
    groups: int,
    post_ops: PostOps,
    algorithm: str,
    max_workspace: int | None,
    allow_tf32: bool = False,
    float32_gradients: bool = False,
) -> ConvSettings:
    if not isinstance(algorithm, str):
        raise TypeError(f"algorithm is {algorithm!r}, but must be a name such as 'auto'")
    return ConvSettings(
        integers("stride", stride, rank, 1),
        _padding(padding, rank),
        integers("dilation", dilation, rank, 1),
        integer("groups", groups, 1),
        [post_op(op) for op in ([post_ops] if isinstance(post_ops, str) else post_ops)],
        algorithm,
        None if max_workspace is None else integer("max_workspace", max_workspace, 0, sys.maxsize),
        bool(allow_tf32),
        bool(float32_gradients),
    )


_recent_settings = functools.lru_cache(maxsize=256, typed=True)(_settings)


def settings(*arguments: Any) -> ConvSettings:
    """_settings(), remembered: checking takes longer than a small layer does."""
    try:
        return _recent_settings(*arguments)
    except TypeError:  # a list cannot be a key
        pass
    return _settings(*arguments)
