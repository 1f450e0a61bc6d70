"""Sending the calls of a module's own Python code to Heddle, when it runs without a graph."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._device import DeviceContext

from heddle.torch._conv_calls import CONV_READERS
from heddle.torch._gpu_worth import why_alone_on_a_gpu
from heddle.torch._reasons import NO_SUCH_OPERATION
from heddle.torch._routes import CONVOLUTIONS, ROUTES, dispatch
from heddle.torch._settings import Settings
from heddle.torch._steps import MULTIPLY_ADDS, Placement, Step, name_of

_ROUTED_LAYERS = (
    *(nn.modules.conv._ConvNd, nn.modules.batchnorm._NormBase, nn.GroupNorm),
    *(nn.LayerNorm, nn.RMSNorm, nn.Softmax, nn.LogSoftmax, nn.Softmax2d),
)
_ROUTED_NAMES = {func.__name__ for func in ROUTES}
_NORMS = {x: getattr(torch._C._VariableFunctions, x) for x in _ROUTED_NAMES if x.endswith("_norm")}
_PRODUCTS = {"linear", "addmm", "mm", "matmul"}


@functools.lru_cache(maxsize=1024)
def _routed_names_in(code: Any) -> set[str]:
    return _ROUTED_NAMES.intersection(code.co_names if code else ())


def _code_of(module: nn.Module) -> Any:
    return getattr(inspect.unwrap(type(module).forward), "__code__", None)


def is_linear(module: nn.Module) -> bool:
    """nn.Linear, or a layer that multiplies by its weight itself, as GPT-2's Conv1D does."""
    if isinstance(module, nn.Linear):
        return True
    weight = module._parameters.get("weight")
    if module._modules or type(weight) is not nn.Parameter or weight.dim() != 2:
        return False
    return not _PRODUCTS.isdisjoint(getattr(_code_of(module), "co_names", ()))


def routes_calls(module: nn.Module) -> bool:
    """Watching for calls slows all others a little, so only some modules' passes are watched."""
    if isinstance(module, _ROUTED_LAYERS):
        return True
    return not _routed_names_in(_code_of(module)) <= module._modules.keys()


def _why_left_on_a_gpu(func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str | None:
    x = args[0] if args else kwargs.get("input")
    if not (isinstance(x, Tensor) and x.is_cuda):
        return None
    if func not in CONV_READERS:
        return why_alone_on_a_gpu(x)
    layer = CONV_READERS[func](*args, **kwargs)  # PyTorch has parsed them already
    return why_alone_on_a_gpu(x, layer.weight.shape, layer.groups)


def _is_patched(name: str) -> bool:
    """Whether torch.nn.functional's function of that name would call a patched one."""
    return getattr(torch, name) is not _NORMS[name] if name in _NORMS else name in vars(Tensor)


class Routing(TorchFunctionMode):
    """For one pass. It adds to `steps`, which has one for each kind of call."""

    def __init__(self, settings: Settings, steps: dict[str, Step]) -> None:
        super().__init__()
        self._settings, self._steps = settings, steps

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, name_of(func)
        placement: Placement = NO_SUCH_OPERATION
        if func in ROUTES and (reason := _why_left_on_a_gpu(func, args, kwargs)):
            result, placement = func(*args, **kwargs), reason
        elif func in ROUTES and not _is_patched(name):
            extras = {"algorithm": self._settings.algorithm} if func in CONVOLUTIONS else {}
            result, placement = dispatch(func, args, kwargs, extras)
        else:
            result = func(*args, **kwargs)
            if name not in MULTIPLY_ADDS:
                return result
        step = self._steps.setdefault(name, Step("", name))
        step.placement = placement
        if name in MULTIPLY_ADDS and type(result) is Tensor and not result.is_nested:
            shapes = [x.shape for x in (*args, *kwargs.values()) if isinstance(x, Tensor)]
            step.multiply_adds += MULTIPLY_ADDS[name](shapes, result.shape)
        return result


def outer_routing() -> Routing | None:
    """That of the calling module, if it is the innermost mode."""
    count = torch._C._len_torch_function_stack()
    mode = torch._C._get_function_stack_at(count - 1) if count else None
    return mode if type(mode) is Routing else None


def others_watch_calls() -> bool:
    """Whether a mode would miss the calls that Heddle takes. torch.device() misses nothing."""
    modes = map(torch._C._get_function_stack_at, range(torch._C._len_torch_function_stack()))
    return any(type(mode) is not DeviceContext for mode in modes)
