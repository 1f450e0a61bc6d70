"""Merging a graph's smallest launches on a GPU.

With Heddle's kernels, a step of training often waits for the host. A sixth of the host's time then
goes on autocast's casts of the weights and of their gradients, and on counting batches.
"""

import operator
from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn import functional

from heddle.torch._conv_calls import CONV_READERS
from heddle.torch._nodes import hints, is_plain, tensors_of, value_of
from heddle.torch._shortcuts import applying, is_usual

# The gradients of one cast come out together. So that DistributedDataParallel can still send some
# while others are computed, it holds less than one of that module's buckets.
_MOST_TENSORS, _MOST_ELEMENTS = 32, 1 << 22

_NARROW = torch.float16, torch.bfloat16


def _cast(tensors: Sequence[Tensor], dtype: torch.dtype) -> list[Tensor]:
    copies = [torch.empty_like(tensor, dtype=dtype) for tensor in tensors]
    torch._foreach_copy_(copies, list(tensors))
    return copies


class HeddleCasts(torch.autograd.Function):
    """It takes a dtype, and float32 weights."""

    @staticmethod
    def forward(ctx: Any, dtype: torch.dtype, *weights: Tensor) -> tuple[Tensor, ...]:
        ctx.set_materialize_grads(False)
        return tuple(_cast(weights, dtype))

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Tensor | None, ...]:
        if all(g is not None for g in gradients) and is_usual(gradients[0]):
            return None, *_cast(gradients, torch.float32)
        return None, *(g if g is None else g.float() for g in gradients)


_apply_casts = applying(HeddleCasts)


def _cast_weights(dtype: torch.dtype, *weights: Tensor) -> Any:
    return _apply_casts(dtype, *weights)


def _is_on_a_gpu(value: Any) -> bool:
    return is_plain(value) and value.is_cuda


def _is_used_once(node: Any) -> bool:
    """Of the model's own tensors."""
    is_weight = isinstance(node, fx.Node) and node.meta.get("is_weight")
    return bool(is_weight and len(node.users) == 1 and _is_on_a_gpu(value_of(node)))


def _results_behind(graph: fx.Graph) -> dict[fx.Node, frozenset[fx.Node]]:
    """For each node, the graph's results whose gradients reach it."""
    found = {node: frozenset([node]) for node in graph.output_node().all_input_nodes}
    for node in reversed(graph.nodes):
        tensors = tensors_of(node)
        if node in found and (not tensors or any(tensor.requires_grad for tensor in tensors)):
            for operand in node.all_input_nodes:
                found[operand] = found.get(operand, frozenset()) | found[node]
    return found


def _weights_to_cast(graph: fx.Graph) -> Iterator[tuple[fx.Node, fx.Node]]:
    """Each with the call of PyTorch's for which autocast would narrow it."""
    for node in graph.nodes:
        is_layer = node.target is functional.linear or node.target in CONV_READERS
        if is_layer and node.meta["autograd_is_on"] and _is_on_a_gpu(result := value_of(node)):
            for weight in filter(_is_used_once, node.args[1:3] if result.dtype in _NARROW else ()):
                value = value_of(weight)
                if value.dtype is torch.float32 and value.requires_grad:
                    yield weight, node


def _merge_casts(graph: fx.Graph) -> None:
    """Only weights that get their gradients in the same backward passes share a cast."""
    behind = _results_behind(graph)
    batches: dict[Any, list[list[fx.Node]]] = {}
    for weight, layer in _weights_to_cast(graph):
        if layer in behind:
            alike = batches.setdefault(
                (value_of(layer).dtype, value_of(layer).device, behind[layer]), [[]]
            )
            elements = sum(prod(hints(value_of(w).shape)) for w in (*alike[-1], weight))
            if len(alike[-1]) == _MOST_TENSORS or elements > _MOST_ELEMENTS:
                alike.append([])
            alike[-1].append(weight)
    for (dtype, *_), alike in batches.items():
        for weights in (batch for batch in alike if len(batch) > 2):
            layers = [next(iter(weight.users)) for weight in weights]
            with graph.inserting_before(layers[0]):
                casts = graph.call_function(_cast_weights, (dtype, *weights))
                for i, (weight, layer) in enumerate(zip(weights, layers, strict=True)):
                    layer.replace_input_with(
                        weight, graph.call_function(operator.getitem, (casts, i))
                    )


def _merge_counts(graph: fx.Graph) -> None:
    """Each batch norm adds 1 to its num_batches_tracked."""
    counts = [
        node
        for node in graph.find_nodes(op="call_method", target="add_")
        if node.args[1:] == (1,) and not (node.kwargs or node.users)
        if _is_used_once(node.args[0]) and value_of(node).dtype is torch.int64
    ]
    if len(counts) > 2:
        with graph.inserting_after(max(counts)):
            graph.call_function(torch._foreach_add_, ([node.args[0] for node in counts], 1))
        for node in counts:
            graph.erase_node(node)


def merge_small_launches(graph: fx.Graph) -> None:
    """Once Heddle's own calls are routed."""
    _merge_casts(graph)
    _merge_counts(graph)
