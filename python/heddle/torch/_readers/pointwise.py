"""Activations, arithmetic and reductions."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx

from heddle.torch._readers.terms import (
    READERS,
    Known,
    Op,
    Term,
    activation,
    axis_of,
    converted,
    number,
    operand,
    rank_of,
    reads,
    reshaped,
    scaled,
    shape_of,
    sliced,
    tensor,
)
from heddle.torch._reasons import require
from heddle.torch._sizes import Formulas

# Activations


def _plain_activation(name: str, y: Tensor, input: Any) -> Term:
    return activation(tensor(input), name)


for _name in "relu", "silu", "sigmoid", "tanh", "hardswish", "hardsigmoid", "mish":
    READERS[_name] = partial(_plain_activation, _name)


def _factor(value: Any) -> float:
    """The library reads a slope of 0 as a plain ReLU, which differs at -Inf."""
    is_usual = torch.finfo(torch.float32).tiny <= abs(number(value)) < math.inf
    require(is_usual, "a number of it is 0 or infinite")
    return float(value)


@reads("leaky_relu")
def _leaky_relu(y: Tensor, input: Any, negative_slope: float = 0.01) -> Term:
    return activation(tensor(input), "relu", _factor(negative_slope))


@reads("_prelu_kernel")
def _prelu(y: Tensor, input: Any, weight: Any) -> Term:
    return Op("prelu", tensor(input), tensor(weight))


@reads("gelu")
def _gelu(y: Tensor, input: Any, *, approximate: str = "none") -> Term:
    require(approximate in ("none", "tanh"), "its approximation is unknown")
    return activation(tensor(input), "gelu_tanh" if approximate == "tanh" else "gelu")


@reads("elu")
def _elu(y: Tensor, input: Any, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Term:
    require(number(input_scale) == 1, "it scales its input")
    return scaled(activation(tensor(input), "elu", _factor(alpha)), scale)


@reads("softplus")
def _softplus(y: Tensor, input: Any, beta: float = 1, threshold: float = 20) -> Term:
    """From 17 on, float32 cannot tell the curve from the line that PyTorch then takes."""
    require(17 <= number(threshold) <= 80, "its threshold is unusual")
    return activation(tensor(input), "softplus", _factor(beta))


@reads("glu")
def _glu(y: Tensor, input: Any, dim: int = -1) -> Term:
    axis = axis_of(tensor(input), dim)
    half = shape_of(y)[axis]
    gate = activation(sliced(input, axis, half, 2 * half), "sigmoid")
    return Op("multiply", sliced(input, axis, 0, half), gate)


@reads("hardtanh")
def _hardtanh(y: Tensor, input: Any, min_val: Any = -1, max_val: Any = 1) -> Term:
    require(number(min_val) <= number(max_val), "its range is empty")
    return activation(tensor(input), "clamp", min_val, max_val)


@reads("clamp")
def _clamp(y: Tensor, input: Any, min: Any = None, max: Any = None) -> Term:
    if not (isinstance(min, fx.Node) or isinstance(max, fx.Node)):
        low, high = -math.inf if min is None else min, math.inf if max is None else max
        return _hardtanh(y, input, low, high)
    raised = tensor(input) if min is None else Op("maximum", tensor(input), operand(min))
    return raised if max is None else Op("minimum", raised, operand(max))


@reads("clamp_min")
def _clamp_min(y: Tensor, input: Any, min: Any) -> Term:
    return _clamp(y, input, min)


@reads("clamp_max")
def _clamp_max(y: Tensor, input: Any, max: Any) -> Term:
    return _clamp(y, input, None, max)


# Arithmetic


def _unary(kind: str, y: Tensor, input: Any) -> Term:
    return Op(kind, tensor(input))


def _binary(kind: str, y: Tensor, input: Any, other: Any) -> Term:
    return Op(kind, operand(input), operand(other))


def _sum(kind: str, y: Tensor, input: Any, other: Any, alpha: Any = 1) -> Term:
    return Op(kind, operand(input), scaled(operand(other), alpha))


for _name in "abs", "floor", "ceil", "sqrt", "reciprocal", "exp", "log", "erf":
    READERS[_name] = partial(_unary, _name)
READERS.update(
    neg=partial(_unary, "negate"),
    add=partial(_sum, "add"),
    sub=partial(_sum, "subtract"),
    mul=partial(_binary, "multiply"),
    div=partial(_binary, "divide"),
    maximum=partial(_binary, "maximum"),
    minimum=partial(_binary, "minimum"),
)


@reads("rsub")
def _rsub(y: Tensor, input: Any, other: Any, alpha: Any = 1) -> Term:
    return _sum("subtract", y, other, input, alpha)


@reads("addcmul")
def _addcmul(y: Tensor, input: Any, tensor1: Any, tensor2: Any, *, value: Any = 1) -> Term:
    product = Op("multiply", scaled(operand(tensor1), value), operand(tensor2))
    return Op("add", operand(input), product)


@reads("rsqrt")
def _rsqrt(y: Tensor, input: Any) -> Term:
    return Op("reciprocal", Op("sqrt", tensor(input)))


@reads("pow")
def _pow(y: Tensor, input: Any, exponent: Any) -> Term:
    """PyTorch has the same special cases."""
    match exponent:
        case 0.5:
            return Op("sqrt", tensor(input))
        case -0.5:
            return _rsqrt(y, input)
        case 2:
            return Op("multiply", tensor(input), input)
        case 3:
            return Op("multiply", _pow(y, input, 2), input)
    return _binary("power", y, input, exponent)


# Reductions


def _over(x: Any, dim: Any, keepdim: bool) -> dict[str, Any]:
    """The settings of a reduction."""
    require(rank_of(tensor(x)), "its input is a scalar")
    dims: Sequence[Any] = [dim] if type(dim) is int else dim or range(rank_of(x))
    return {"axes": sorted(axis_of(x, each) for each in dims), "keep_axes": bool(keepdim)}


def _reduce(
    kind: str, y: Tensor, input: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Term:
    return Op(kind, converted(input, dtype), **_over(input, dim, keepdim))


READERS.update(
    sum=partial(_reduce, "reduce_sum"),
    mean=partial(_reduce, "reduce_mean"),
    amax=partial(_reduce, "reduce_max"),
)


@reads("amin")
def _amin(y: Tensor, input: Any, dim: Any = None, keepdim: bool = False) -> Term:
    return Op("negate", Op("reduce_max", Op("negate", input), **_over(input, dim, keepdim)))


@reads("max")
def _max(y: Any, input: Any, dim: int | None = None, keepdim: bool = False) -> Any:
    largest = _reduce("reduce_max", y, input, dim, keepdim)
    return largest if dim is None else [largest, None]


@reads("linalg_vector_norm")
def _vector_norm(
    y: Tensor, x: Any, ord: float = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Term:
    require(number(ord) in (1, 2), "it is neither the 1-norm nor the 2-norm")
    over, wide = _over(x, dim, keepdim), converted(x, dtype)
    ord = 1 if all(shape_of(x)[axis] == 1 for axis in over["axes"]) else ord  # as in PyTorch
    total = Op("reduce_sum", Op("abs", wide) if ord == 1 else Op("multiply", wide, wide), **over)
    return total if ord == 1 else Op("sqrt", total)


def _centred(x: fx.Node, axes: Sequence[int]) -> Term:
    return Op("subtract", x, Op("reduce_mean", x, axes=axes, keep_axes=True))


def _variance(x: fx.Node, centred: Term, over: dict[str, Any], correction: Any) -> Term:
    variance = Op("reduce_mean", Op("multiply", centred, centred), **over)
    if correction is not None and not number(correction):
        return variance
    size = math.prod(shape_of(x)[axis] for axis in over["axes"])
    count = reshaped(Known(Formulas([size]), torch.float32), [])
    left = Op("subtract", count, operand(1 if correction is None else correction))
    return Op("multiply", variance, Op("divide", count, Op("maximum", left, operand(0))))


@reads("var_mean")
def _var_mean(
    y: Any, input: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> list[Term]:
    over = _over(input, dim, keepdim)
    variance = _variance(input, _centred(input, over["axes"]), over, correction)
    return [variance, Op("reduce_mean", input, **over)]


@reads("var")
def _var(y: Tensor, *args: Any, **kwargs: Any) -> Term:
    return _var_mean(y, *args, **kwargs)[0]


@reads("std")
def _std(
    y: Tensor, input: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> Term:
    """PyTorch squares in float64. In units of the largest deviation, float32 has the range too."""
    over = _over(input, dim, keepdim)
    centred = _centred(input, over["axes"])
    largest = Op("reduce_max", Op("abs", centred), axes=over["axes"], keep_axes=True)
    unit = Op("maximum", largest, operand(torch.finfo(torch.float32).tiny))
    variance = _variance(input, Op("divide", centred, unit), over, correction)
    return Op("multiply", Op("sqrt", variance), reshaped(unit, shape_of(y)))
