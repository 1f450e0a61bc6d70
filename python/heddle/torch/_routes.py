"""Sending single calls of PyTorch's functions to Heddle.

Each route has the signature of a function that it takes over. It gives a call that is ready to run,
or declines: then PyTorch runs the call, or raises its own error about it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

import heddle
from heddle.torch import _op_batch_norm, _op_conv, _op_rows

# A call through Python costs as much as a GPU's kernel does on so many elements.
_LEAST_ELEMENTS_ON_GPU = 1 << 22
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
    both = (value,) if isinstance(value, int) else value
    plain = len(both) in (1, 2) and type(both[0]) is type(both[-1]) is int
    require(plain, "a size is not one or two integers")
    return both[0], both[-1]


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
    for tensor in x, *parameters:
        if tensor is not None:
            plain = type(tensor) in PLAIN_TENSORS and tensor.layout == torch.strided
            require(plain and not tensor.is_nested, "a tensor is not plain and strided")
            require(tensor.device == x.device, "the tensors are on different devices")
            if tensor.dtype not in dtypes:
                raise DeclinedError(f"the dtype is {tensor.dtype}")
    require(x.dim() and x.numel(), "the input is empty or has no axes")
    if not x.is_cpu:
        require(x.is_cuda and torch.version.cuda, "the device is neither a CPU nor NVIDIA's")
        require(x.numel() >= _LEAST_ELEMENTS_ON_GPU, "it is too small to gain on a GPU")


def _check_parameters(x: Tensor, shape: Sequence[int], *parameters: Tensor | None) -> None:
    _check(x, _FLOATS, *parameters)
    given = [p for p in parameters if p is not None]
    for parameter in given:
        fits = parameter.shape == shape and parameter.dtype == given[0].dtype
        require(fits and parameter.dtype in (x.dtype, torch.float32), "a parameter does not fit")


def _call(kernel: Callable[..., Any], *args: Any) -> Any:
    """Through the dispatcher only if autograd or autocast has something to do."""
    recorded = torch.is_grad_enabled() and any(getattr(a, "requires_grad", False) for a in args)
    if recorded or args[0].is_cuda:
        return getattr(torch.ops.heddle, kernel.__name__).default(*args)
    return kernel(*args)


def _describe(x: Tensor) -> dict[str, Any]:
    dtype = str(x.dtype).removeprefix("torch.")
    return {"shape": x.shape, "dtype": dtype, "device": str(x.device)}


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
    require(padding != "same" or stride == (1, 1), "the padding is 'same' with a stride")
    pads = padding_of(padding, weight.shape[2:], dilation)
    require(all(0 <= before == after for before, after in pads), "the padding is uneven")
    padding = pads[0][0], pads[1][0]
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

    run = partial(_call, _op_conv.convolution, x, weight, bias, *settings, channels_last)
    return Route(run, explain)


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
    require((running_mean is None) == (running_var is None), "one running statistic is missing")
    require(not any(s is not None and s.requires_grad for s in running), "statistics are learnt")
    require(type(momentum) in (int, float) and 0 <= momentum <= 1, "the momentum is unusual")
    if addend is not None:
        _check(x, (x.dtype,), addend)
        require(addend.shape == x.shape, "the addend is broadcast")

    def run() -> Tensor:
        y, *_, updated = _call(
            _op_batch_norm.batch_norm,
            x,
            weight,
            bias,
            *running,
            training,
            momentum,
            eps,
            addend,
            relu,
        )
        if training and running_mean is not None and running_var is not None:
            # As PyTorch's own, this leaves the versions that autograd checks as they are.
            running_mean.data.copy_(updated[0])
            running_var.data.copy_(updated[1])
        return y

    explain = partial(
        heddle.batch_norm_explain,
        **_describe(x),
        pass_="training" if training else "apply",
        channels_last=not x.is_contiguous(),
        relu=relu,
    )
    return Route(run, explain)


# Rows


def _softmax(
    kernel: Any, input: Tensor, dim: int | None = None, dtype: Any = None, _stacklevel: int = 0
) -> Route:
    _check(input, _FLOATS)
    require(type(dim) is int, "no dim is given")
    require(dtype in (None, input.dtype), "it changes the dtype")
    explain = partial(heddle.rows_explain, kernel.__name__, **_describe(input), axis=dim or 0)
    return Route(partial(_call, kernel, input, dim), explain)


def _norm(kernel: Any, x: Tensor, shape: Sequence[int], eps: float, *parameters: Any) -> Route:
    shape = tuple(shape)
    require(shape and x.shape[-len(shape) :] == shape, "the shape does not fit")
    _check_parameters(x, shape, *parameters)
    rows = _describe(x) | {"shape": (*x.shape[: -len(shape)], torch.Size(shape).numel())}
    explain = partial(heddle.rows_explain, kernel.__name__, **rows)
    return Route(partial(_call, kernel, x, shape, *parameters, eps), explain)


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
