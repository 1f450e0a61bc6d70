"""The calls that a model makes, as the report tells of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import heddle
from heddle.torch._reasons import NO_SUCH_OPERATION

Explain = Callable[[], heddle.Explanation]
Placement = Explain | str
"""How Heddle ran a call, or why it did not."""


@dataclass(eq=False)
class Step:
    layer: str
    """The module that makes the call, named from the one whose pass this is."""
    operation: str
    multiply_adds: int = 0
    bytes: int = 0
    """That it reads and writes, if it is in a graph."""
    suits_winograd: bool = False
    gains: bool = False
    """Whether it would be worth a sequence even on its own."""
    placement: Placement = NO_SUCH_OPERATION
    """When it last ran by itself."""
    fused_into: "Step | None" = None
    """The norm that does its work then."""


def name_of(function: Any) -> str:
    """Of a function, of an operator without its overload, or of a method given by name."""
    name = function if isinstance(function, str) else getattr(function, "__name__", "")
    return str(name).partition(".")[0]


def dtype_name(dtype: object) -> str:
    """As the library has it."""
    return str(dtype).removeprefix("torch.")


_Shapes = Sequence[Sequence[int]]


def _convolution(operands: _Shapes, result: Sequence[int]) -> int:
    return prod(result) * prod(operands[1][1:])


def _transposed_convolution(operands: _Shapes, result: Sequence[int]) -> int:
    return prod(operands[0]) * prod(operands[1][1:])


def _product(operands: _Shapes, result: Sequence[int]) -> int:
    return prod(result) * prod(operands[0][-1:])


def _attention(operands: _Shapes, result: Sequence[int]) -> int:
    return (prod(operands[0]) + prod(result)) * operands[1][-2]


def _projections(operands: _Shapes, result: Sequence[int]) -> int:
    """Each row meets every matrix. The first three operands are the activations."""
    return prod(result[:-1]) * sum(prod(shape) for shape in operands[1:] if len(shape) == 2)


MULTIPLY_ADDS: dict[str, Callable[[_Shapes, Sequence[int]], int]] = {
    **{f"conv{rank}d": _convolution for rank in (1, 2, 3)},
    **{f"conv_transpose{rank}d": _transposed_convolution for rank in (1, 2, 3)},
    **dict.fromkeys(("linear", "matmul", "mm", "bmm"), _product),
    **dict.fromkeys(("addmm", "baddbmm"), lambda operands, result: _product(operands[1:], result)),
    "scaled_dot_product_attention": _attention,
    "multi_head_attention_forward": _projections,
    "_native_multi_head_attention": _projections,
    "_transformer_encoder_layer_fwd": _projections,
}
"""By operation, from the shapes of its tensors and of its first result."""
