"""Comparing with a threshold and packing the bits, and unpacking them, on the CPU or a GPU."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from heddle import _core
from heddle._explanation import Explanation
from heddle._types import Array, Device

BitOrder = Literal["big", "little"]


def _round_to_bfloat16(number: float) -> float:
    """To 8 significant bits, and ties to even."""
    if not 0 < abs(number) < 2.0**128:
        return number
    step = 2.0 ** max(math.frexp(number)[1] - 8, -133)
    return round(number / step) * step


@functools.lru_cache(maxsize=64, typed=True)
def _number_as_array(number: float, dtype: str) -> Any:
    """A Python number first takes a float array's dtype, as it does in NumPy and PyTorch. Beside an
    integer array it stays exact."""
    is_float = "float" in dtype
    if isinstance(number, int) and not -(2**63) <= number < 2**64:
        huge = not is_float or abs(number) >= 2**1023 * 2
        number = (math.inf if number > 0 else -math.inf) if huge else float(number)
    if not is_float:
        return np.array(number)
    with np.errstate(over="ignore"):
        if dtype == "bfloat16":
            return np.array(_round_to_bfloat16(number), np.float32)
        return np.array(number, dtype)


def compare_and_bitpack(
    x: Array, threshold: Any, bitorder: BitOrder = "big", *, out: Array | None = None
) -> Array:
    """`numpy.packbits(x > threshold, axis=-1, bitorder=bitorder)`, in one pass.

    The threshold is a number, an array of one element, or an array with one for each column. Arrays
    on x's device are at full speed in x's dtype.
    """
    if isinstance(threshold, (np.generic, list, tuple)):
        threshold = np.array(threshold)
    return _core.pack_bits(x, threshold, _number_as_array, bitorder, out)


def unpack_bits(
    bits: Array, count: int | None = None, bitorder: BitOrder = "big", *, out: Array | None = None
) -> Array:
    """`numpy.unpackbits(bits, axis=-1, count=count, bitorder=bitorder)`: the inverse of packing.

    `count` is the width that was packed. The result is uint8, and `out` may be bool too.
    """
    return _core.unpack_bits(bits, count, bitorder, out)


def bitpack_explain(
    shape: Sequence[int],
    dtype: str = "float32",
    *,
    per_column: bool = False,
    pass_: Literal["pack", "unpack"] = "pack",
    device: Device = "cpu",
) -> Explanation:
    """How packing would run on an array of this shape, or unpacking to one, and why."""
    return _core.bitpack_explain(shape, dtype, bool(per_column), pass_, device)
