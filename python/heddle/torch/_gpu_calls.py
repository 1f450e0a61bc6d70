"""Choosing a graph's calls on a GPU ahead of time, so that none pays for being declined."""

from contextlib import suppress
from math import prod

import torch
from torch import fx
from torch.nn import functional

from heddle.torch import _gpu_worth
from heddle.torch._conv_calls import CONV_READERS
from heddle.torch._gpu_worth import sized_in_graph, why_cudnn_keeps
from heddle.torch._nodes import (
    aliased_operands,
    argument,
    function_of,
    hints,
    is_plain,
    is_pytorchs,
    operation_of,
    step_of,
    value_of,
    works_in_place,
)
from heddle.torch._norm_tails import has_a_tail
from heddle.torch._reasons import TOO_SMALL, DeclinedError, Reason
from heddle.torch._routes import ROUTES

_WAITS_FOR_PYTHON = Reason(
    "the GPU is done sooner than Python can give it work", "A larger batch may change that."
)

_MAY_STAY_NARROW = functional.layer_norm, torch.layer_norm, functional.group_norm
_ONLY_MOVE = {"permute", "transpose", "view", "reshape", "flatten", "contiguous"}
_CAST_THEIR_INPUT = {"linear", *(function.__name__ for function in CONV_READERS)}


def _weight_of(node: fx.Node) -> tuple[int, ...]:
    """The shape of a convolution's, and nothing for another call."""
    is_conv = node.target in CONV_READERS
    return hints(value_of(argument(node, 1, "weight")).shape) if is_conv else ()


def _keeps_the_gpu_busy(graph: fx.Graph, average: int, by_heft: bool = False) -> bool:
    """Whether its calls write so many elements. The comparison is one of the graph's guards, if
    its sizes vary."""
    calls = [n for n in _on_gpu(graph) if works_in_place(n) or not aliased_operands(n)]
    counts = [prod(hints(value_of(node).shape)) for node in calls]
    if not any(counts):
        return False
    total = sum(map(_gpu_worth.heft, counts, map(_weight_of, calls)) if by_heft else counts)
    largest = value_of(calls[counts.index(max(counts))]).numel()
    return bool(largest >= max(counts) * average * len(counts) // total)


def can_afford_to_train_convolutions(graph: fx.Graph) -> bool:
    return _keeps_the_gpu_busy(graph, _gpu_worth.BUSY_HEFT, by_heft=True)


def _is_only_cast(node: fx.Node, dtype: torch.dtype) -> bool:
    """Whether all that becomes of a float32 result is that autocast gives it this dtype."""
    if len(node.users) != 1:
        return False
    (user,) = node.users
    is_input = is_pytorchs(user) and user.args[:1] == (node,) and is_plain(value_of(user))
    if not is_input or node in (*user.args[1:], *user.kwargs.values()):
        return False
    if operation_of(user) in _ONLY_MOVE and not works_in_place(user):
        return value_of(user).dtype is torch.float32 and _is_only_cast(user, dtype)
    return operation_of(user) in _CAST_THEIR_INPUT and value_of(user).dtype is dtype


def stays_narrow(norm: fx.Node) -> bool:
    """Whether autocast would widen a norm's input only to narrow its result again."""
    if norm.target not in _MAY_STAY_NARROW or value_of(norm).dtype is not torch.float32:
        return False
    dtype = value_of(argument(norm, 0, "input")).dtype
    return dtype is not torch.float32 and _is_only_cast(norm, dtype)


def _saves_the_host_time(node: fx.Node) -> bool:
    """Then it gains at any size, as it stands for several of PyTorch's launches."""
    if node.target is functional.batch_norm:
        if not argument(node, 5, "training"):
            return not (node.meta["autograd_is_on"] and value_of(node).requires_grad)
        return has_a_tail(node) or value_of(node).dtype is torch.bfloat16  # which cuDNN lacks
    return stays_narrow(node) or (node.target is functional.group_norm and has_a_tail(node))


def _why_left(node: fx.Node, is_busy: bool, can_afford: bool) -> str:
    if read := CONV_READERS.get(node.target):
        with suppress(DeclinedError), torch.set_grad_enabled(node.meta["autograd_is_on"]):
            layer = read(*node.args, **node.kwargs)
            sized = sized_in_graph(layer, value_of(node))
            reason = why_cudnn_keeps(sized, value_of(layer.x), value_of(layer.weight))
            if reason and not (reason is TOO_SMALL and _varies(node)):
                return reason
        return _WAITS_FOR_PYTHON if value_of(node).requires_grad and not can_afford else ""
    if _saves_the_host_time(node):
        return ""
    if not is_busy:
        return _WAITS_FOR_PYTHON
    return TOO_SMALL if prod(hints(value_of(node).shape)) < _gpu_worth.LEAST_ELEMENTS else ""


def _varies(node: fx.Node) -> bool:
    return bool(value_of(node)._has_symbolic_sizes_strides)


def _on_gpu(graph: fx.Graph) -> list[fx.Node]:
    calls = (
        node for node in graph.nodes if node.op.startswith("call") and is_plain(value_of(node))
    )
    return [node for node in calls if not value_of(node).is_cpu]


def leave_gpu_calls_that_cannot_gain(graph: fx.Graph) -> None:
    routable = [node for node in _on_gpu(graph) if function_of(node) in ROUTES]
    trains = any(node.target in CONV_READERS and value_of(node).requires_grad for node in routable)
    is_busy = bool(routable) and _keeps_the_gpu_busy(graph, _gpu_worth.BUSY_ELEMENTS)
    can_afford = trains and can_afford_to_train_convolutions(graph)
    for node in routable:
        if reason := _why_left(node, is_busy, can_afford):
            step_of(node).placement, node.meta["is_left"] = reason, True


def keep_norms_narrow(graph: fx.Graph) -> None:
    """Once they have taken their activations over."""
    for node in _on_gpu(graph):
        if "is_left" not in node.meta and stays_narrow(node):
            node.kwargs = {**node.kwargs, "stays_narrow": True}
