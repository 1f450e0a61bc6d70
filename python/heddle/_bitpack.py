"""Comparing with a threshold and packing the bits, and unpacking them, on the CPU or a GPU."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from heddle._allocators import allocator_of
from heddle._call import CPU, Call, device_named
from heddle._core import BitpackPlan, Machine, plain_bitpack
from heddle._explanation import Explanation, explanation

Array = TypeVar("Array")
BitOrder = Literal["big", "little"]

_HOST_SCALAR, _SCALAR, _PER_COLUMN = range(3)


def _is_little(bitorder: str) -> bool:
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder is {bitorder!r}, but must be 'big' or 'little'")
    return bitorder == "little"


def _rows_and_width(name: str, shape: Sequence[int]) -> tuple[int, int]:
    if not shape:
        raise ValueError(f"{name} must have at least one axis")
    return math.prod(shape[:-1]), shape[-1]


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
    little = _is_little(bitorder)
    if out is None and type(threshold) in (int, float):
        kind_of_x: type = type(x)
        packed = plain_bitpack(allocator_of(kind_of_x), x, threshold, _number_as_array, little)
        if packed is not None:
            return packed
    call = Call("x", x)
    shape, dtype = call.first.shape, call.first.dtype
    rows, width = _rows_and_width("x", shape)
    if isinstance(threshold, (np.generic, list, tuple)):
        threshold = np.array(threshold)
    elif isinstance(threshold, (int, float)):
        threshold = _number_as_array(threshold, dtype)

    limit = call.view("threshold", threshold)
    if math.prod(limit.shape) == 1:
        kind = _HOST_SCALAR if limit.device == CPU else _SCALAR
    elif limit.shape[-1] == width and math.prod(limit.shape[:-1]) == 1:
        kind = _PER_COLUMN
    else:
        raise ValueError(
            f"threshold has the shape {limit.shape}, but must be a scalar or ({width},)"
        )
    if kind != _HOST_SCALAR:
        limit = call.input("threshold", threshold, limit.shape, limit.dtype, None, limit)

    plan = BitpackPlan(call.device, False, little, rows, width, dtype, limit.dtype, kind)
    result: Array
    result, bits = call.output("out", out, (*shape[:-1], (width + 7) // 8), "uint8")
    plan.run(call.stream, call.input("x", x, shape, dtype), limit, bits)
    call.finish()
    return result


def unpack_bits(
    bits: Array, count: int | None = None, bitorder: BitOrder = "big", *, out: Array | None = None
) -> Array:
    """`numpy.unpackbits(bits, axis=-1, count=count, bitorder=bitorder)`: the inverse of packing.

    `count` is the width that was packed. The result is uint8, and `out` may be bool too.
    """
    call = Call("bits", bits)
    shape = call.first.shape
    rows, row_bytes = _rows_and_width("bits", shape)
    width = 8 * row_bytes if count is None else operator.index(count)
    if not 0 <= width <= 8 * row_bytes:
        raise ValueError(
            f"count is {width}, but must be from 0 to the {8 * row_bytes} bits of a row"
        )
    used = (width + 7) // 8
    source: Any = bits
    packed = call.input(
        "bits", source if used == row_bytes else source[..., :used], (*shape[:-1], used), "uint8"
    )

    plan = BitpackPlan(call.device, True, _is_little(bitorder), rows, width, "bool", "bool", 0)
    dtype = "bool" if out is not None and call.view("out", out).dtype == "bool" else "uint8"
    result: Array
    result, unpacked = call.output("out", out, (*shape[:-1], width), dtype)
    plan.run(call.stream, unpacked, None, packed)
    call.finish()
    return result


def bitpack_explain(
    shape: Sequence[int],
    dtype: str = "float32",
    *,
    per_column: bool = False,
    unpack: bool = False,
    device: str | Machine = "cpu",
) -> Explanation:
    """The plan for unpacked values of that shape, on a device as rows_explain() takes it."""
    rows, width = _rows_and_width("shape", shape)
    kind = _PER_COLUMN if per_column else _HOST_SCALAR
    return explanation(
        *BitpackPlan(device_named(device), unpack, False, rows, width, dtype, dtype, kind).explain()
    )
