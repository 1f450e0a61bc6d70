"""Sending a graph's single calls to Heddle."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn import functional

from heddle.torch._layouts import order_of, strides_show
from heddle.torch._nodes import function_of, is_plain, step_of, value_of
from heddle.torch._routes import CONVOLUTIONS, ROUTES, dispatch, find_way
from heddle.torch._settings import Settings
from heddle.torch._steps import Step

_EXTRAS = "relu", "activation", "stays_narrow"


def _routed(function: Any, step: Step, extras: dict[str, Any]) -> Callable[..., Any]:
    def routed(*args: Any, **kwargs: Any) -> Any:
        result, step.placement = dispatch(function, args, kwargs, extras)
        return result

    return routed


def _routed_once(function: Any, step: Step, extras: dict[str, Any]) -> Callable[..., Any]:
    """A GPU may be waiting for the host. So calls like the last one skip the route's checks."""
    last: tuple[Any, Any] = None, None

    def routed(x: Tensor, *args: Any, **kwargs: Any) -> Any:
        nonlocal last
        known, way = last
        kind = x.shape, x.stride(), torch.is_grad_enabled()
        if kind == known and way:
            return way(x, *args, **kwargs)
        result, step.placement, way = find_way(function, (x, *args), kwargs, extras)
        last = kind, way
        return result

    return routed


def _is_steady_on_a_gpu(node: fx.Node) -> bool:
    """Whether the graph's guards fix all about the call but its input's sizes and strides."""
    if not (node.args and is_plain(value_of(node)) and value_of(node).is_cuda):
        return False
    others: list[fx.Node] = []
    fx.map_arg((node.args[1:], {**node.kwargs, "addend": None}), others.append)
    return all(is_plain(x) and not x._has_symbolic_sizes_strides for x in map(value_of, others))


def is_routed(node: fx.Node) -> bool:
    is_call = node.op.startswith("call") and "step" in node.meta
    return is_call and function_of(node) in ROUTES and "is_left" not in node.meta


def route_calls(graph: fx.Graph, settings: Settings, any_layout: bool = True) -> set[fx.Node]:
    """Gives the nodes whose results may now have other strides. With `any_layout`, the result of an
    instance norm, a CPU's convolution or a GPU's group norm may be channels last unless its strides
    show."""
    routed = set()
    for node in filter(is_routed, graph.nodes):
        function, kwargs = function_of(node), dict(node.kwargs)
        extras = {name: kwargs.pop(name) for name in _EXTRAS if name in kwargs}
        on_gpu = is_plain(value_of(node)) and value_of(node).is_cuda
        picks_layout = function is functional.instance_norm or (
            function is functional.group_norm if on_gpu else function in CONVOLUTIONS
        )
        if picks_layout:
            is_free = any_layout and is_plain(value_of(node))
            last = is_free and (not strides_show(node) or order_of(value_of(node))[-1] == 1)
            extras["channels_last"] = last
        if function in CONVOLUTIONS:
            extras["algorithm"] = settings.algorithm
        node.op, node.kwargs = "call_function", kwargs
        route = _routed_once if _is_steady_on_a_gpu(node) else _routed
        node.target = route(function, step_of(node), extras)
        if is_plain(value_of(node)) and (picks_layout or "addend" in kwargs):
            routed.add(node)
    return routed
