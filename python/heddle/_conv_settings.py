"""Checks the arguments that describe a convolution, and spells them out for the extension."""

import functools
import operator
import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal

from heddle._core import CONV_MAX_SIZE, ConvSettings

Pair = int | Sequence[int]
Padding = int | Sequence[int | Sequence[int]] | Literal["same", "valid"]
PostOps = Sequence[str | tuple[str, float] | tuple[str, float, float]]

_RELU, _CLAMP, _SUM = range(3)


def integer(name: str, value: Any, least: int, most: int = CONV_MAX_SIZE) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} takes integers, not {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{name} is {number}, but must be from {least} to {most}")
    return number


def _two(name: str, value: Any) -> tuple[Any, Any]:
    """The members of a pair. As in PyTorch, one value stands for both."""
    if isinstance(value, int) or not isinstance(value, Sequence):
        return value, value
    if len(value) not in (1, 2):
        raise ValueError(f"{name} is {value!r}, but must be one value or two")
    return value[0], value[-1]


def pair(name: str, value: Any, least: int) -> tuple[int, int]:
    first, second = _two(name, value)
    return integer(name, first, least), integer(name, second, least)


def _padding(value: Padding) -> tuple[tuple[int, int], tuple[int, int]] | None:
    """Before and after each axis; None for "same", which depends on the input."""
    if isinstance(value, str):
        if value not in ("same", "valid"):
            raise ValueError(f"padding is {value!r}, but must be numbers, 'same' or 'valid'")
        return None if value == "same" else ((0, 0), (0, 0))
    height, width = _two("padding", value)
    return pair("padding", height, -CONV_MAX_SIZE), pair("padding", width, -CONV_MAX_SIZE)


def post_op(op: Any) -> tuple[int, float, float, float, float]:
    """The members of a heddle_post_op: kind, slope, low, high and scale."""
    match op:
        case "relu" | ["relu"]:
            return _RELU, 0, 0, 0, 0
        case ["relu", Real() as slope]:
            return _RELU, float(slope), 0, 0, 0
        case ["clamp", Real() as low, Real() as high]:
            return _CLAMP, 0, float(low), float(high), 0
        case "sum" | ["sum"]:
            return _SUM, 0, 0, 0, 1
        case ["sum", Real() as scale]:
            return _SUM, 0, 0, 0, float(scale)
    raise ValueError(
        f"post_ops has {op!r}, but each must be 'relu', ('relu', slope), ('clamp', low, high), "
        "'sum' or ('sum', scale)"
    )


def _settings(
    stride: Pair,
    padding: Padding,
    dilation: Pair,
    groups: int,
    post_ops: PostOps,
    algorithm: str,
    max_workspace: int | None,
) -> ConvSettings:
    if not isinstance(algorithm, str):
        raise TypeError(f"algorithm is {algorithm!r}, but must be a name such as 'auto'")
    return ConvSettings(
        pair("stride", stride, 1),
        _padding(padding),
        pair("dilation", dilation, 1),
        integer("groups", groups, 1),
        [post_op(op) for op in ([post_ops] if isinstance(post_ops, str) else post_ops)],
        algorithm,
        None if max_workspace is None else integer("max_workspace", max_workspace, 0, sys.maxsize),
    )


_recent_settings = functools.lru_cache(maxsize=256, typed=True)(_settings)


def settings(*arguments: Any) -> ConvSettings:
    """_settings(), remembered: checking takes longer than a small layer does."""
    try:
        return _recent_settings(*arguments)
    except TypeError:  # a list cannot be a key
        pass
    return _settings(*arguments)
