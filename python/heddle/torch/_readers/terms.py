"""What readers make, and how they take their arguments."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar

import torch
from torch import Tensor, fx

from heddle._conv_settings import post_op
from heddle._core import MAX_AXES, check_node
from heddle.torch._bfloat16 import DTYPES
from heddle.torch._nodes import hints, is_plain, value_of
from heddle.torch._reasons import NO_SUCH_OPERATION, DeclinedError, reason_for, require, wrong_dtype
from heddle.torch._sizes import Formulas, formula_of, is_fixed_by_sizes, is_size
from heddle.torch._steps import dtype_name

Reader = TypeVar("Reader", bound=Callable[..., Any])

READERS: dict[str, Callable[..., Any]] = {}
"""By the name of a function or an operator."""


class Op:
    """One of the library's nodes. The settings have the names of heddle_node's members."""

    def __init__(self, kind: str, *operands: "Term | None", **settings: Any) -> None:
        self.kind, self.operands, self.settings = kind, operands, settings


@dataclass(eq=False)
class Derived:
    """A tensor that PyTorch computes ahead of the calls, from the model's weights and sizes."""

    function: Callable[..., Tensor]
    arguments: tuple[fx.Node, ...] = ()


@dataclass(eq=False)
class Known:
    """Numbers that a plan is made for. They are given to the plan even where they cannot vary, so
    that the graphs for one size and for all sizes describe the same sequence."""

    formulas: Formulas
    dtype: torch.dtype = torch.int64


Term: TypeAlias = Op | Derived | Known | fx.Node


def reads(*names: str) -> Callable[[Reader], Reader]:
    def register(reader: Reader) -> Reader:
        READERS.update(dict.fromkeys(names, reader))
        return reader

    return register


def ops_in(terms: Iterable[Term | None], seen: set[Op] | None = None) -> list[Op]:
    """Each once, after its operands."""
    found: list[Op] = []
    seen = set() if seen is None else seen
    for term in terms:
        if isinstance(term, Op) and term not in seen:
            seen.add(term)
            found += *ops_in(term.operands, seen), term
    return found


def dtype_of(term: Term) -> str:
    typed = value_of(term) if isinstance(term, fx.Node) else term
    return dtype_name(getattr(typed, "dtype", torch.float32))


def checked_dtype(op: Op, dtype_of: Callable[[Term], str] = dtype_of) -> str:
    """Of its result in the library. Declines if that cannot run it."""
    operands = [None if x is None else (dtype_of(x), isinstance(x, Known)) for x in op.operands]
    try:
        return check_node(op.kind, operands, op.settings)
    except ValueError as error:
        raise DeclinedError(reason_for(error)) from None


# Arguments


def check_tensor(value: Any, dtypes: Sequence[torch.dtype] = DTYPES) -> None:
    require(is_plain(value), NO_SUCH_OPERATION)
    require(value.dtype in dtypes or value.is_floating_point(), NO_SUCH_OPERATION)
    require(value.dtype in dtypes, wrong_dtype(value.dtype))
    require(value.dim() <= MAX_AXES, f"a tensor of it has {value.dim()} axes")
    require(all(hints(value.shape)), "a tensor of it is empty")


def tensor(x: Any, rank: int | None = None) -> fx.Node:
    require(isinstance(x, fx.Node), NO_SUCH_OPERATION)
    check_tensor(value_of(x))
    require(rank in (None, rank_of(x)), f"a tensor of it has {rank_of(x)} axes")
    return x


def optional(x: Any, shape: Sequence[Any]) -> fx.Node | None:
    require(x is None or hints(value_of(tensor(x)).shape) == hints(shape), "it broadcasts")
    return x


def rank_of(x: fx.Node) -> int:
    return int(value_of(x).dim())


def shape_of(x: Any) -> list[Any]:
    """Of a node or a fake. A size that varies is a formula."""
    return [*map(formula_of, (value_of(x) if isinstance(x, fx.Node) else x).shape)]


def number(value: Any) -> float:
    require(type(value) in (int, float) and not math.isnan(value), "it takes more than a number")
    fits = math.isinf(value) or abs(value) <= torch.finfo(torch.float32).max
    require(fits, "a number of it is too large for float32")
    return float(value)


def axis_of(x: fx.Node, dim: Any, added: int = 0) -> int:
    """Counted from the first, among x's axes and so many more."""
    rank = rank_of(x) + added
    require(type(dim) is int and -rank <= dim < rank, "it has no such axis")
    return int(dim % rank)


def _scalar(value: float) -> Tensor:
    return torch.tensor(value, dtype=torch.float32, device="cpu")


def operand(x: Any) -> Term:
    """Of arithmetic whose result is floats, to which PyTorch converts the operands."""
    if not isinstance(x, fx.Node):
        return Derived(partial(_scalar, number(x)))
    if is_size(x):
        return Derived(_scalar, (x,))
    if is_fixed_by_sizes(x) and is_plain(value_of(x)) and value_of(x).dtype not in DTYPES:
        return Derived(Tensor.float, (x,))
    return tensor(x)


# Terms that several readers make


def known(sizes: Iterable[Any]) -> Known:
    """Of integers, formulas and the graph's sizes."""
    return Known(Formulas(map(formula_of, sizes)))


def converted(x: Any, dtype: torch.dtype | None) -> Term:
    is_so = dtype in (None, value_of(tensor(x)).dtype)
    return tensor(x) if is_so else Op("cast", x, dtype=dtype_name(dtype))


def activation(x: Term, name: str, *numbers: float) -> Op:
    return Op("activation", x, activation=post_op((name, *numbers)))


def scaled(x: Term, factor: Any) -> Term:
    return x if type(factor) in (int, float) and factor == 1 else Op("multiply", x, operand(factor))


def reshaped(x: Term, shape: Iterable[Any]) -> Op:
    return Op("reshape", x, known(shape))


def sliced(x: Term, axis: int, start: Any, end: Any, step: Any = 1) -> Op:
    return Op("slice", x, known([start]), known([end]), known([step]), axes=[axis])
