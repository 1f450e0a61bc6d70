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
from heddle.torch import _op_conv, _op_group_norm, _op_rows
from heddle.torch._bfloat16 import DTYPES, suits_winograd, why_slower
from heddle.torch._op_batch_norm import dense
from heddle.torch._op_conv import of_rank, preferring, pytorch_gives_channels_last
from heddle.torch._reasons import (
    AUTOCAST,
    CPU_ONLY,
    TOO_SMALL,
    DeclinedError,
    reason_for,
    require,
    wrong_dtype,
)
from heddle.torch._shortcuts import (
    HeddleBatchNorm,
    HeddleConvolution,
    HeddleGroupNorm,
    HeddleLayerNorm,
)
from heddle.torch._steps import Explain, Placement, dtype_name
from heddle.torch._weights import for_reading

# A call through Python costs as much as a GPU's kernel does on so many elements.
LEAST_ELEMENTS_ON_GPU = 1 << 22

# It also takes the host longer than one of PyTorch's own, which is hidden only while the GPU has
# work queued. On an H100, training gains once a model's calls write so many elements on average.
BUSY_ELEMENTS_ON_GPU = 18_000_000

_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_PRE_DISPATCH = torch._C.DispatchKey.PreDispatch
PLAIN_TENSORS = (Tensor, torch.nn.Parameter)


class Route(NamedTuple):
    run: Callable[[], Tensor]
    explain: Explain


def pytorch_is_plain() -> bool:
    """Whether no tracer, transform or dispatch mode needs to see PyTorch's own operations."""
    return not (
        torch._C._is_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._dispatch_tls_is_dispatch_key_included(_PRE_DISPATCH)
        or torch.autograd.forward_ad._current_level >= 0
    )


def per_axis(value: int | Sequence[int], rank: int) -> tuple[int, ...]:
    """Raises TypeError for anything but one integer, or one for each axis."""
    sizes = value if isinstance(value, tuple | list) else (value,)
    if len(sizes) not in (1, rank):
        raise TypeError(f"{value} is not one size, or one for each of {rank} axes")
    return tuple(map(operator.index, sizes)) * (rank // len(sizes))


def padding_of(
    padding: str | int | Sequence[int], kernel: Sequence[int], dilation: Sequence[int]
) -> list[tuple[int, int]]:
    """Before and after each axis."""
    if padding == "same":
        totals = [(size - 1) * step for size, step in zip(kernel, dilation, strict=True)]
        return [(total // 2, total - total // 2) for total in totals]
    require(padding == "valid" or not isinstance(padding, str), "the padding is unknown")
    sizes = per_axis(0 if isinstance(padding, str) else padding, len(kernel))
    return [(size, size) for size in sizes]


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
            raise DeclinedError(wrong_dtype(tensor.dtype))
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
    if shortcut and x.is_cpu and (x.dtype is torch.float32 or shortcut is HeddleConvolution):
        return shortcut.apply(*args)
    return getattr(torch.ops.heddle, kernel.__name__).default(*args)


def _for_reading(*parameters: Tensor | None) -> Sequence[Tensor | None]:
    """Inference must not look like a write to a sequence that has packed the same weights."""
    if torch.is_grad_enabled():
        return parameters
    return [p if p is None else for_reading(p) for p in parameters]


def _explainer(explain: Any, x: Tensor, shape: Sequence[int], **settings: Any) -> Explain:
    """Keeps no tensor alive."""
    dtype, device = x.dtype, x.device
    return lambda: explain(shape, dtype_name(dtype), device=str(device), **settings)


# Convolution


def _explain_convolution(
    x: Sequence[int],
    weight: Sequence[int],
    dtype: torch.dtype,
    settings: Any,
    channels_last: bool,
    algorithm: str,
) -> heddle.Explanation:
    stride, padding, dilation, transposed, _, groups = settings
    if transposed:
        meta = [torch.empty(shape, device="meta") for shape in (x, weight)]
        x = torch.convolution(*meta, None, *settings).shape
    run: Callable[..., heddle.Explanation] = partial(
        of_rank("conv{}d_explain", weight),
        *(x, weight, stride, padding, dilation, groups),
        pass_="backward-data" if transposed else "forward",
        layout="nhwc" if channels_last else "nchw",
        dtype=dtype_name(dtype),
    )
    return preferring(algorithm, run)


def _convolution(
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    output_padding: tuple[int, ...] | None,
    groups: int,
    channels_last: bool = False,
    algorithm: str = "auto",
) -> Route:
    """As PyTorch does, it gives x a batch axis if it has none, and the odd pixel of "same"."""
    require(x.is_cpu, CPU_ONLY)
    is_cast = torch.is_autocast_enabled("cpu")
    require(not is_cast or torch.get_autocast_dtype("cpu") is torch.bfloat16, AUTOCAST)
    _check(x, DTYPES, weight, bias)
    require(weight.dim() == rank + 2 and x.dim() - rank in (1, 2), "a tensor has other axes")
    stride, dilation = per_axis(stride, rank), per_axis(dilation, rank)
    is_batch, transposed = x.dim() == rank + 2, output_padding is not None
    if is_cast or x.dtype is torch.bfloat16:
        suits = not transposed and suits_winograd(weight.shape, stride, dilation, groups)
        if reason := why_slower(suits, not suits):
            raise DeclinedError(reason)
    if is_cast:
        x, weight, bias = x.bfloat16(), weight.bfloat16(), bias if bias is None else bias.bfloat16()
    x = x if is_batch else x.unsqueeze(0)
    if isinstance(padding, str):
        require(not transposed, "the padding is no number")
        require(padding != "same" or set(stride) == {1}, "the padding is 'same' with a stride")
        sides = padding_of(padding, weight.shape[2:], dilation)
        odd = [side for before, after in reversed(sides) for side in (0, after - before)]
        x, padding = functional.pad(x, odd) if any(odd) else x, [before for before, _ in sides]
    padding = per_axis(padding, rank)
    require(min(padding) >= 0, "the padding is negative")
    settings = stride, padding, dilation, transposed, output_padding or (0,) * rank, groups
    # In 1-D, PyTorch's other operations and all gradients would undo a channels-last result.
    channels_last = channels_last and is_batch and rank > 1
    channels_last = channels_last or pytorch_gives_channels_last(x, weight, settings)

    shortcut = None if transposed or algorithm != "auto" else HeddleConvolution
    args = x, *_for_reading(weight, bias), *settings, channels_last, algorithm

    def run() -> Tensor:
        with torch._C._DisableAutocast():  # which would give the operation float32
            y = _call(_op_conv.convolution, shortcut, *args)
        return y if is_batch else y.squeeze(0)

    explain = partial(
        _explain_convolution, x.shape, weight.shape, x.dtype, settings, channels_last, algorithm
    )
    return Route(run, explain)


def _conv(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    **extras: Any,
) -> Route:
    return _convolution(
        rank, input, weight, bias, stride, padding, dilation, None, groups, **extras
    )


def _conv_transpose(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
    **extras: Any,
) -> Route:
    extra = per_axis(output_padding, rank)
    return _convolution(
        rank, input, weight, bias, stride, padding, dilation, extra, groups, **extras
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
    require(eps > 0, "eps is not positive")  # which PyTorch may refuse
    if addend is not None:
        _check(x, (x.dtype,), addend)
        require(addend.shape == x.shape, "the addend is broadcast")
    if training or torch.is_grad_enabled():
        args = x, weight, bias, *running, bool(training), momentum, eps, addend, relu
        run, pass_ = partial(HeddleBatchNorm.apply, *args), "training" if training else "apply"
    else:
        tensors = dense(x), *_for_reading(weight, bias, *running)
        run = partial(heddle.batch_norm_inference, *tensors, eps, addend=addend, relu=relu)
        pass_ = "inference"
    how = {"pass_": pass_, "relu": relu}
    layout = "nchw" if x.is_contiguous() else "nhwc"
    explain = _explainer(heddle.batch_norm_explain, x, x.shape, **how, layout=layout)
    return Route(run, explain)


# Group norm


def _group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    activation: tuple[str, float] = ("", 0.0),
) -> Route:
    x = input
    require(x.is_cpu, CPU_ONLY)
    require(x.dim() > 1, "the input has no channels")
    _check_parameters(x, x.shape[1:2], weight, bias)
    require(type(num_groups) is int and x.numel() > num_groups, "a group has a single value")
    if activation[0] and bias is not None and torch.is_grad_enabled():
        bias = bias.clone()  # the backward pass reads it, and PyTorch lets it change before that
    args = x, num_groups, *_for_reading(weight, bias), eps, *activation
    explain = _explainer(
        lambda shape, dtype, **how: heddle.group_norm_explain(shape, num_groups, dtype, **how),
        *(x, x.shape),
        post_ops=_op_group_norm.post_ops_of(*activation),
        layout="nhwc" if _op_conv.suggests_channels_last(x) else "nchw",
    )
    return Route(lambda: _call(_op_group_norm.group_norm, HeddleGroupNorm, *args)[0], explain)


def _instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    channels_last: bool = False,
    **extras: Any,
) -> Route:
    """PyTorch's result is contiguous. With `channels_last` it may follow the input instead."""
    require(input.is_cpu, CPU_ONLY)
    is_plain = use_input_stats and running_mean is None and running_var is None
    require(is_plain, "it has running statistics")
    _check(input, _FLOATS)
    require(input.shape[2:].numel() > 1, "a channel has a single value")
    x = input if channels_last else input.contiguous()
    return _group_norm(x, x.shape[1], weight, bias, eps, **extras)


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
    require(
        input.is_contiguous(), "its input is not contiguous"
    )  # or PyTorch's result would not be
    require(weight is None or weight.dtype == input.dtype, "the weight has another dtype")
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return _norm(_op_rows.rms_norm, input, normalized_shape, eps, weight)


CONVOLUTIONS = {
    getattr(torch, f"{name}{rank}d"): partial(route, rank)
    for name, route in (("conv", _conv), ("conv_transpose", _conv_transpose))
    for rank in (1, 2, 3)
}

ROUTES: dict[Any, Callable[..., Route]] = {
    **CONVOLUTIONS,
    functional.batch_norm: _batch_norm,
    functional.group_norm: _group_norm,
    functional.instance_norm: _instance_norm,
    **dict.fromkeys((functional.layer_norm, torch.layer_norm), _layer_norm),
    **dict.fromkeys((functional.rms_norm, torch.rms_norm), _rms_norm),
    **{
        getattr(owner, kernel.__name__): partial(_softmax, kernel)
        for owner in (functional, torch, Tensor)
        for kernel in (_op_rows.softmax, _op_rows.log_softmax)
    },
}


def dispatch(
    func: Any, args: Sequence[Any], kwargs: Mapping[str, Any], extras: Mapping[str, Any]
) -> tuple[Any, Placement]:
    """Runs a call of one of the functions of ROUTES. `extras` are for the route alone."""
    try:
        require(pytorch_is_plain(), "a tracer or a transform follows it")
        route = ROUTES[func](*args, **kwargs, **extras)
        return route.run(), route.explain
    except (DeclinedError, TypeError, ValueError) as error:
        reason = reason_for(error)
    y = func(*args, **kwargs)
    if extras.get("addend") is not None:
        y = y + extras["addend"]
    y = _op_group_norm.activate(y, *extras.get("activation", ()))
    return y.relu() if extras.get("relu") else y, reason
