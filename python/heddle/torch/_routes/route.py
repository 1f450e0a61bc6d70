"""What all routes share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from heddle.torch._reasons import DeclinedError, require, wrong_dtype
from heddle.torch._steps import Explain, dtype_name
from heddle.torch._weights import for_reading

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_PRE_DISPATCH = torch._C.DispatchKey.PreDispatch
PLAIN_TENSORS = (Tensor, torch.nn.Parameter)


class Route(NamedTuple):
    run: Callable[[], Tensor]
    explain: Explain
    repeat: Callable[..., Tensor] | None = None
    """Takes the function's arguments and any addend, and checks nothing. It serves calls that
    differ from this one only in their tensors' values, and keeps no tensor alive."""


def pytorch_is_plain() -> bool:
    """Whether no tracer, transform or dispatch mode needs to see PyTorch's own operations."""
    return not (
        torch._C._is_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._dispatch_tls_is_dispatch_key_included(_PRE_DISPATCH)
        or torch.autograd.forward_ad._current_level >= 0
    )


def check(x: Tensor, dtypes: Sequence[torch.dtype], *parameters: Tensor | None) -> None:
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


def check_parameters(x: Tensor, shape: Sequence[int], *parameters: Tensor | None) -> None:
    """They are all float32, or all of x's dtype."""
    check(x, FLOATS, *parameters)
    dtypes = x.dtype, torch.float32
    for parameter in parameters:
        if parameter is not None:
            if parameter.dtype not in dtypes or parameter.shape != shape:
                raise DeclinedError("a parameter does not fit")
            require(
                parameter.is_contiguous() and not parameter.is_neg(),
                "a parameter is not contiguous",
            )
            dtypes = (parameter.dtype,) * 2


def require_one_dtype_on_a_gpu(x: Tensor, *parameters: Tensor | None) -> None:
    """As PyTorch's layer norm and group norm do there, unless autocast sees to it."""
    if x.is_cuda and not torch.is_autocast_enabled("cuda"):
        fit = all(p is None or p.dtype is x.dtype for p in parameters)
        require(fit, "a parameter has another dtype")


def call(kernel: Callable[..., Any], shortcut: Any, *args: Any) -> Any:
    """Through the dispatcher only if autograd needs it, and there is no shortcut. The caller has
    done what autocast would."""
    if not torch.is_grad_enabled():
        return kernel(*args)
    if shortcut:
        return shortcut(*args)
    with torch._C._DisableAutocast():
        return getattr(torch.ops.heddle, kernel.__name__).default(*args)


def autocast_dtype(x: Tensor) -> torch.dtype | None:
    kind = "cpu" if x.is_cpu else "cuda"
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None


def widens(x: Tensor, stays_narrow: bool = False) -> bool:
    """Whether x must become float32 first, for one of the norms that autocast runs so on a GPU. If
    its result only goes to a call that casts it back, it `stays_narrow`, and gives the same."""
    is_cast = not x.is_cpu and torch.is_autocast_enabled("cuda")
    return is_cast and not stays_narrow and x.dtype is not torch.float32


def readable(*parameters: Tensor | None) -> Sequence[Tensor | None]:
    """Inference must not look like a write to a sequence that has packed the same weights."""
    if torch.is_grad_enabled():
        return parameters
    return [p if p is None else for_reading(p) for p in parameters]


def explainer(
    explain: Any, x: Tensor, shape: Sequence[int], as_float32: bool = False, **settings: Any
) -> Explain:
    """Keeps no tensor alive."""
    dtype, device = torch.float32 if as_float32 else x.dtype, x.device
    return lambda: explain(shape, dtype_name(dtype), device=str(device), **settings)
