"""Sending single calls of PyTorch's functions to Heddle.

Each route has the signature of a function that it takes over. It gives a call that is ready to run,
or declines: then PyTorch runs the call, or raises its own error about it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from heddle.torch._op_group_norm import activate
from heddle.torch._reasons import DeclinedError, reason_for, require
from heddle.torch._routes.convolution import CONVOLUTIONS
from heddle.torch._routes.norms import NORMS
from heddle.torch._routes.route import PLAIN_TENSORS, Route, pytorch_is_plain
from heddle.torch._routes.rows import ROWS
from heddle.torch._steps import Placement

__all__ = ["CONVOLUTIONS", "PLAIN_TENSORS", "ROUTES", "dispatch", "find_way", "pytorch_is_plain"]

ROUTES: dict[Any, Callable[..., Route]] = {**CONVOLUTIONS, **NORMS, **ROWS}


def _by_pytorch(
    func: Any, extras: Mapping[str, Any], /, *args: Any, addend: Any = None, **kwargs: Any
) -> Any:
    y = func(*args, **kwargs)
    y = activate(y if addend is None else y + addend, *extras.get("activation", ()))
    return y.relu() if extras.get("relu") else y


def find_way(
    func: Any, args: Sequence[Any], kwargs: Mapping[str, Any], extras: Mapping[str, Any]
) -> tuple[Any, Placement, Callable[..., Any] | None]:
    """Runs a call of one of the functions of ROUTES. `extras` are for the route alone. The last
    result is the way that it took, as a Route's `repeat`."""
    try:
        require(pytorch_is_plain(), "a tracer or a transform follows it")
        route = ROUTES[func](*args, **kwargs, **extras)
        return route.run(), route.explain, route.repeat
    except (DeclinedError, TypeError, ValueError) as error:
        reason = reason_for(error)
    is_fused = not {"addend", "activation", "relu"}.isdisjoint((*kwargs, *extras))
    way = partial(_by_pytorch, func, extras) if is_fused else func
    return way(*args, **kwargs), reason, way


def dispatch(
    func: Any, args: Sequence[Any], kwargs: Mapping[str, Any], extras: Mapping[str, Any]
) -> tuple[Any, Placement]:
    return find_way(func, args, kwargs, extras)[:2]
