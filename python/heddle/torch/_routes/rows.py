"""The routes of softmax and the norms along rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import heddle
from heddle.torch import _op_rows, _shortcuts
from heddle.torch._library import widened
from heddle.torch._reasons import require
from heddle.torch._routes.route import (
    FLOATS,
    Route,
    call,
    check,
    check_parameters,
    explainer,
    require_one_dtype_on_a_gpu,
    widens,
)


def _softmax(
    kernel: Any, input: Tensor, dim: int | None = None, dtype: Any = None, _stacklevel: int = 0
) -> Route:
    check(input, FLOATS)
    require(type(dim) is int, "no dim is given")
    require(dtype in (None, input.dtype), "it changes the dtype")
    as_float32 = dtype is None and widens(input)

    def repeat(input: Tensor, *_: Any, **__: Any) -> Any:
        return call(kernel, None, input.float() if as_float32 else input, dim)

    plan = partial(heddle.rows_explain, kernel.__name__)
    explain = explainer(plan, input, input.shape, as_float32, axis=dim)
    return Route(partial(repeat, input), explain, repeat)


def _norm(
    kernel: Any, x: Tensor, shape: Sequence[int], eps: float, as_float32: bool, *parameters: Any
) -> Route:
    shape, count = tuple(shape), len(parameters)
    check_parameters(x, shape, *parameters)
    outer, row = x.shape[: -len(shape)], x.shape[-len(shape) :]
    require(shape and row == shape, "the shape does not fit")
    is_usual = kernel is _op_rows.layer_norm and len(shape) == 1
    is_usual = is_usual and (x.dtype is torch.float32 or not x.is_cpu)
    shortcut = _shortcuts.layer_norm if is_usual else None

    def repeat(
        input: Tensor,
        normalized_shape: Any,
        weight: Any = None,
        bias: Any = None,
        *_: Any,
        **__: Any,
    ) -> Any:
        tensors = (input, weight, bias)[: 1 + count]  # an RMS norm has its eps in the bias's place
        x, *parameters = widened(*tensors) if as_float32 else tensors
        return call(kernel, shortcut, x, shape, *parameters, eps)

    plan = partial(heddle.rows_explain, kernel.__name__)
    explain = explainer(plan, x, (*outer, row.numel()), as_float32)
    return Route(partial(repeat, x, shape, *parameters), explain, repeat)


def _layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
    *,
    stays_narrow: bool = False,
) -> Route:
    require_one_dtype_on_a_gpu(input, weight, bias)
    as_float32 = widens(input, stays_narrow)
    return _norm(_op_rows.layer_norm, input, normalized_shape, eps, as_float32, weight, bias)


def _rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Route:
    require(input.is_cpu or not torch.is_autocast_enabled("cuda"), "autocast decides the dtype")
    require(input.is_contiguous(), "its input is not contiguous")  # nor then PyTorch's result
    require(weight is None or weight.dtype == input.dtype, "the weight has another dtype")
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return _norm(_op_rows.rms_norm, input, normalized_shape, eps, False, weight)


ROWS: dict[Any, Callable[..., Route]] = {
    **dict.fromkeys((functional.layer_norm, torch.layer_norm), _layer_norm),
    **dict.fromkeys((functional.rms_norm, torch.rms_norm), _rms_norm),
    **{
        getattr(owner, kernel.__name__): partial(_softmax, kernel)
        for owner in (functional, torch, Tensor)
        for kernel in (_op_rows.softmax, _op_rows.log_softmax)
    },
}
