"""Sending a graph's single calls to Heddle."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from torch import Tensor, fx
from torch.nn import functional

from heddle.torch._layouts import order_of, strides_show
from heddle.torch._nodes import (
    aliased_operands,
    function_of,
    hints,
    is_plain,
    step_of,
    value_of,
    works_in_place,
)
from heddle.torch._reasons import CPU_ONLY, TOO_SMALL, Reason
from heddle.torch._routes import (
    BUSY_ELEMENTS_ON_GPU,
    CONVOLUTIONS,
    LEAST_ELEMENTS_ON_GPU,
    ROUTES,
    dispatch,
)
from heddle.torch._settings import Settings
from heddle.torch._steps import Step

_WAITS_FOR_PYTHON = Reason(
    "the GPU is done sooner than Python can give it work", "A larger batch may change that."
)


def _routed(function: Any, step: Step, extras: dict[str, Any]) -> Callable[..., Any]:
    def routed(*args: Any, addend: Tensor | None = None, **kwargs: Any) -> Any:
        more = extras if addend is None else {**extras, "addend": addend}
        result, step.placement = dispatch(function, args, kwargs, more)
        return result

    return routed


def _keeps_the_gpu_busy(results: Sequence[Tensor]) -> bool:
    """The comparison is one of the graph's guards, if its sizes vary."""
    counts = [prod(hints(result.shape)) for result in results]
    largest = results[counts.index(max(counts))].numel()
    return bool(largest >= max(counts) * BUSY_ELEMENTS_ON_GPU * len(counts) // max(sum(counts), 1))


def leave_gpu_calls_that_cannot_gain(graph: fx.Graph) -> None:
    """Ahead of time, so that they need not pay for being declined."""
    calls = [n for n in graph.nodes if "step" in n.meta and is_plain(value_of(n))]
    calls = [n for n in calls if not value_of(n).is_cpu]
    computing = [value_of(n) for n in calls if works_in_place(n) or not aliased_operands(n)]
    routable = [node for node in calls if function_of(node) in ROUTES]
    is_busy = bool(routable and computing) and _keeps_the_gpu_busy(computing)
    for node in routable:
        if function_of(node) in CONVOLUTIONS:
            step_of(node).placement = CPU_ONLY
        elif not is_busy:
            step_of(node).placement = _WAITS_FOR_PYTHON
        elif prod(hints(value_of(node).shape)) < LEAST_ELEMENTS_ON_GPU:
            step_of(node).placement = TOO_SMALL
        else:
            continue
        node.meta["is_left"] = True


def is_routed(node: fx.Node) -> bool:
    is_call = node.op.startswith("call") and "step" in node.meta
    return is_call and function_of(node) in ROUTES and "is_left" not in node.meta


def route_calls(graph: fx.Graph, settings: Settings, any_layout: bool = True) -> set[fx.Node]:
    """Gives the nodes whose results may now have other strides. With `any_layout`, the result of a
    convolution or an instance norm may be channels last unless its strides show."""
    routed = set()
    for node in filter(is_routed, graph.nodes):
        function, kwargs = function_of(node), dict(node.kwargs)
        extras = {name: kwargs.pop(name) for name in ("relu", "activation") if name in kwargs}
        picks_layout = function in CONVOLUTIONS or function is functional.instance_norm
        if picks_layout:
            is_free = any_layout and is_plain(value_of(node))
            last = is_free and (not strides_show(node) or order_of(value_of(node))[-1] == 1)
            extras["channels_last"] = last
        if function in CONVOLUTIONS:
            extras["algorithm"] = settings.algorithm
        node.op, node.kwargs = "call_function", kwargs
        node.target = _routed(function, step_of(node), extras)
        if is_plain(value_of(node)) and (picks_layout or "addend" in kwargs):
            routed.add(node)
    return routed
