"""The routes of convolutions and their transposes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from heddle.torch import _op_conv, _shortcuts
from heddle.torch._bfloat16 import DTYPES, suits_winograd, why_slower
from heddle.torch._conv_calls import CONV_READERS, ConvCall, SizedConv
from heddle.torch._gpu_worth import why_cudnn_keeps
from heddle.torch._op_conv import Geometry, allows_tf32, pytorch_gives_channels_last
from heddle.torch._reasons import AUTOCAST, DeclinedError, require
from heddle.torch._routes.route import FLOATS, Route, autocast_dtype, call, check, readable


def _check_on_cpu(layer: ConvCall, geometry: Geometry, cast: torch.dtype | None) -> None:
    require(cast in (None, torch.bfloat16), AUTOCAST)
    if cast or layer.x.dtype is torch.bfloat16:
        stride, _, dilation, transposed, _, groups = geometry
        suits = not transposed and suits_winograd(layer.weight.shape, stride, dilation, groups)
        if reason := why_slower(suits, not suits):
            raise DeclinedError(reason)


def _convolution(
    read: Callable[..., ConvCall],
    /,
    *args: Any,
    channels_last: bool = False,
    algorithm: str = "auto",
    **kwargs: Any,
) -> Route:
    """As PyTorch does, it gives x a batch axis if it has none, and the odd pixel of "same". The
    algorithm is for a CPU."""
    layer = read(*args, **kwargs)
    rank, x, weight, bias = layer[:4]
    on_cpu, cast = x.is_cpu, autocast_dtype(x)
    check(x, DTYPES if on_cpu else FLOATS, weight, bias)
    require(weight.dim() == rank + 2 and x.dim() - rank in (1, 2), "a tensor has other axes")
    geometry, odd = layer.geometry(weight.shape[2:])
    is_batch = x.dim() == rank + 2
    if on_cpu:
        _check_on_cpu(layer, geometry, cast)
    else:
        algorithm, dtypes = "auto", {t.dtype for t in (x, weight, bias) if t is not None}
        require(cast or len(dtypes) == 1, "the tensors have different dtypes")

    def prepare(x: Tensor, weight: Tensor, bias: Tensor | None) -> tuple[Any, ...]:
        if cast:
            x, weight, bias = _op_conv.as_autocast_gives(cast, x, weight, bias)
        x = x if is_batch else x.unsqueeze(0)
        return functional.pad(x, odd) if odd else x, weight, bias

    tensors = x, weight, _ = prepare(x, weight, bias)
    # In 1-D, PyTorch's other operations and all gradients would undo a channels-last result.
    channels_last = channels_last and is_batch and rank > 1
    channels_last = channels_last or pytorch_gives_channels_last(x, weight, geometry)
    sized = SizedConv(
        x.shape, weight.shape, geometry, x.dtype, channels_last, x.device, allows_tf32(x)
    )
    if not on_cpu and (reason := why_cudnn_keeps(sized, x, weight)):
        raise DeclinedError(reason)
    settings = *geometry, channels_last, algorithm
    is_usual = not geometry.transposed and algorithm == "auto"
    kernel = _shortcuts.convolve if is_usual else _op_conv.convolution
    shortcut = _shortcuts.convolution if is_usual else None

    def run(x: Tensor, *parameters: Any) -> Any:
        y = call(kernel, shortcut, x, *(readable(*parameters) if on_cpu else parameters), *settings)
        return y if is_batch else y.squeeze(0)

    def repeat(input: Tensor, weight: Tensor, bias: Any = None, *_: Any, **__: Any) -> Any:
        return run(*prepare(input, weight, bias))

    return Route(partial(run, *tensors), partial(sized.explain, algorithm), repeat)


CONVOLUTIONS: dict[Any, Callable[..., Route]] = {
    function: partial(_convolution, read) for function, read in CONV_READERS.items()
}
