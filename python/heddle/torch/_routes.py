"""Sending single calls of PyTorch's functions to Heddle.

Each route has the signature of a function that it takes over. It gives a call that is ready to run,
or declines: then PyTorch runs the call, or raises its own error about it.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

import heddle
from heddle.torch import _op_batch_norm, _op_conv, _op_rows
from heddle.torch._shortcuts import HeddleBatchNorm, HeddleConvolution, HeddleLayerNorm

# A call through Python costs as much as a GPU's kernel does on so many elements.
LEAST_ELEMENTS_ON_GPU = 1 << 22
TOO_SMALL = "it is too small to gain from Heddle"
_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
PLAIN_TENSORS = (Tensor, torch.nn.Parameter)


class DeclinedError(Exception):
    """Says why something stays on PyTorch."""


Explain = Callable[[], heddle.Explanation]
Placement = Explain | str
"""How Heddle ran a call, or why it did not."""


class Route(NamedTuple):
    run: Callable[[], Tensor]
    explain: Explain


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise DeclinedError(otherwise)


def pair(value: int | Sequence[int]) -> tuple[int, int]:
    """Raises TypeError for anything but one or two integers."""
    both: Any = value if isinstance(value, tuple | list) else (value,)
    if not 0 < len(both) <= 2:
        raise TypeError(f"{value} is not one or two sizes")
    return operator.index(both[0]), operator.index(both[-1])


def padding_of(
    padding: str | int | Sequence[int], kernel: Sequence[int], dilation: Sequence[int]
) -> list[tuple[int, int]]:
    """Before and after each axis."""
    if padding == "same":
        totals = [(size - 1) * step for size, step in zip(kernel, dilation, strict=True)]
        return [(total // 2, total - total // 2) for total in totals]
    require(padding == "valid" or not isinstance(padding, str), "the padding is unknown")
    return [(size, size) for size in pair(0 if isinstance(padding, str) else padding)]


def _check(x: Tensor, dtypes: Sequence[torch.dtype], *parameters: Tensor | None) -> None:
    device = x.device
    for tensor in x, *parameters:
        if tensor is None:
            continue
        if type(tensor) not in PLAIN_TENSORS or tensor.layout is not torch.strided:
            raise DeclinedError("a tensor is not plain and strided")
        if tensor.device != device:
            raise DeclinedError("the tensors are on different devices")
        if tensor.dtype not in dtypes:
            raise DeclinedError(f"the dtype is {tensor.dtype}")
    require(not x.is_nested and x.dim() and x.numel(), "the input is nested, empty or a scalar")
    if not x.is_cpu:
        require(x.is_cuda and torch.version.cuda, "the device is neither a CPU nor NVIDIA's")
        require(x.numel() >= LEAST_ELEMENTS_ON_GPU, TOO_SMALL)


def _check_parameters(x: Tensor, shape: Sequence[int], *parameters: Tensor | None) -> None:
    """They are all float32, or all of x's dtype."""
    _check(x, _FLOATS, *parameters)
    dtypes = x.dtype, torch.float32
    for parameter in parameters:
        if parameter is not None:
            if parameter.dtype not in dtypes or parameter.shape != shape:
                raise DeclinedError("a parameter does not fit")
            require(parameter.is_contiguous(), "a parameter is not contiguous")
            dtypes = (parameter.dtype,) * 2


def _call(kernel: Callable[..., Any], shortcut: Any, *args: Any) -> Any:
    """Through the dispatcher only if autograd or autocast needs it, and there is no shortcut."""
    x = args[0]
    if x.is_cpu and not torch.is_grad_enabled():
        return kernel(*args)
    if shortcut and x.is_cpu and x.dtype is torch.float32:
        return shortcut.apply(*args)
    return getattr(torch.ops.heddle, kernel.__name__).default(*args)


def _explainer(explain: Any, x: Tensor, shape: Sequence[int], **settings: Any) -> Explain:
    """Keeps no tensor alive."""
    dtype, device = x.dtype, x.device
    return lambda: explain(shape, str(dtype).removeprefix("torch."), device=str(device), **settings)


# Convolution


def is_channels_last(x: Tensor) -> bool:
    return bool(x.stride(1) == 1 and x.stride(3) > 1)


def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: tuple[int, int],
    padding: Any,
    dilation: tuple[int, int],
    output_padding: tuple[int, int] | None,
    groups: int,
    channels_last: bool,
) -> Route:
    require(x.is_cpu, "Heddle's convolution is for CPUs")
    require(not torch.is_autocast_enabled("cpu"), "autocast asks for 16 bits")
    _check(x, (torch.float32,), weight, bias)
    require(x.dim() == weight.dim() == 4, "the input has no batch axis")
    if isinstance(padding, str):
        rows, columns = padding_of(padding, weight.shape[2:], dilation)
        require(padding != "same" or stride == (1, 1), "the padding is 'same' with a stride")
        require(rows[0] == rows[1] and columns[0] == columns[1], "the padding is uneven")
        padding = rows[0], columns[0]
    padding = pair(padding)
    require(min(padding) >= 0, "the padding is negative")
    transposed = output_padding is not None
    channels_last = channels_last or is_channels_last(x) or is_channels_last(weight)
    settings = stride, padding, dilation, transposed, output_padding or (0, 0), groups
    shapes = x.shape, weight.shape

    def explain() -> heddle.Explanation:
        meta = [torch.empty(shape, device="meta") for shape in shapes]
        larger = torch.convolution(*meta, None, *settings) if transposed else meta[0]
        return heddle.conv2d_explain(
            larger.shape,
            shapes[1],
            stride,
            padding,
            dilation,
            groups,
            pass_="backward-data" if transposed else "forward",
            layout="nhwc" if channels_last else "nchw",
        )

    kernels = _op_conv.convolution, None if transposed else HeddleConvolution
    return Route(partial(_call, *kernels, x, weight, bias, *settings, channels_last), explain)


def _conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    *,
    channels_last: bool = False,
) -> Route:
    return _convolution(
        input, weight, bias, pair(stride), padding, pair(dilation), None, groups, channels_last
    )


def _conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
    *,
    channels_last: bool = False,
) -> Route:
    stride, dilation, extra = pair(stride), pair(dilation), pair(output_padding)
    return _convolution(
        input, weight, bias, stride, padding, dilation, extra, groups, channels_last
    )


# Batch norm


def _batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    addend: Tensor | None = None,
    relu: bool = False,
) -> Route:
    x, running = input, (running_mean, running_var)
    require(x.dim() > 1, "the input has no channels")
    _check_parameters(x, x.shape[1:2], weight, bias, *running)
    if running_mean is None or running_var is None:
        require(training and running_mean is running_var, "a running statistic is missing")
    else:
        require(
            not (running_mean.requires_grad or running_var.requires_grad), "it learns statistics"
        )
    require(type(momentum) in (int, float) and 0 <= momentum <= 1, "the momentum is unusual")
    if addend is not None:
        _check(x, (x.dtype,), addend)
        require(addend.shape == x.shape, "the addend is broadcast")
    args = x, weight, bias, *running, bool(training), momentum, eps, addend, relu

    def run() -> Tensor:
        if x.is_cpu and x.dtype is torch.float32:
            return HeddleBatchNorm.apply(*args)
        y, *_, updated = _call(_op_batch_norm.batch_norm, None, *args)
        if training and running_mean is not None and running_var is not None:
            # As PyTorch's own, this leaves the versions that autograd checks as they are.
            running_mean.data.copy_(updated[0])
            running_var.data.copy_(updated[1])
        return y

    how = {"pass_": "training" if training else "apply", "relu": relu}
    layout = "nchw" if x.is_contiguous() else "nhwc"
    return Route(run, _explainer(heddle.batch_norm_explain, x, x.shape, **how, layout=layout))


# Rows


def _softmax(
    kernel: Any, input: Tensor, dim: int | None = None, dtype: Any = None, _stacklevel: int = 0
) -> Route:
    _check(input, _FLOATS)
    require(type(dim) is int, "no dim is given")
    require(dtype in (None, input.dtype), "it changes the dtype")
    explain = _explainer(
        partial(heddle.rows_explain, kernel.__name__), input, input.shape, axis=dim
    )
    return Route(partial(_call, kernel, None, input, dim), explain)


def _norm(kernel: Any, x: Tensor, shape: Sequence[int], eps: float, *parameters: Any) -> Route:
    shape = tuple(shape)
    _check_parameters(x, shape, *parameters)
    outer, row = x.shape[: -len(shape)], x.shape[-len(shape) :]
    require(shape and row == shape, "the shape does not fit")
    explain = _explainer(partial(heddle.rows_explain, kernel.__name__), x, (*outer, row.numel()))
    shortcut = HeddleLayerNorm if kernel is _op_rows.layer_norm and len(shape) == 1 else None
    return Route(partial(_call, kernel, shortcut, x, shape, *parameters, eps), explain)


def _layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Route:
    return _norm(_op_rows.layer_norm, input, normalized_shape, eps, weight, bias)


def _rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Route:
    require(input.is_cpu or not torch.is_autocast_enabled("cuda"), "autocast decides the dtype")
    require(weight is None or weight.dtype == input.dtype, "the weight has another dtype")
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return _norm(_op_rows.rms_norm, input, normalized_shape, eps, weight)


ROUTES: dict[Any, Callable[..., Route]] = {
    torch.conv2d: _conv2d,
    torch.conv_transpose2d: _conv_transpose2d,
    functional.batch_norm: _batch_norm,
    **dict.fromkeys((functional.layer_norm, torch.layer_norm), _layer_norm),
    **dict.fromkeys((functional.rms_norm, torch.rms_norm), _rms_norm),
    **{
        getattr(owner, kernel.__name__): partial(_softmax, kernel)
        for owner in (functional, torch, Tensor)
        for kernel in (_op_rows.softmax, _op_rows.log_softmax)
    },
}


def dispatch(
    func: Any, args: Sequence[Any], kwargs: Mapping[str, Any], **extras: Any
) -> tuple[Any, Placement]:
    """Runs a call of one of the functions of ROUTES. `extras` are for the route alone."""
    try:
        route = ROUTES[func](*args, **kwargs, **extras)
        return route.run(), route.explain
    except (DeclinedError, TypeError, ValueError) as error:
        reason = str(error)
    y = func(*args, **kwargs)
    if extras.get("addend") is not None:
        y = y + extras["addend"]
    return y.relu() if extras.get("relu") else y, reason
