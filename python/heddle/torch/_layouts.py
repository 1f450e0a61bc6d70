"""Heddle's images are channels last, whatever they would be in eager PyTorch. This keeps the
difference from showing: a value gets eager's strides wherever something could tell."""

import operator
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from heddle.torch._nodes import (
    aliased_operands,
    argument,
    hints,
    is_plain,
    is_pytorchs,
    operation_of,
    reads_what_it_writes,
    storages_of,
    tensors_of,
    value_of,
)

# For these, the operands' strides decide at most the result's.
ANY_LAYOUT = {
    *(f"{kind}{rank}d" for kind in ("conv", "conv_transpose") for rank in (1, 2, 3)),
    *("linear", "matmul", "mm", "bmm", "addmm", "instance_norm", "max_pool3d", "avg_pool3d"),
    *("batch_norm", "group_norm", "layer_norm", "rms_norm", "softmax", "log_softmax"),
    *("max_pool2d", "avg_pool2d", "adaptive_avg_pool2d", "interpolate", "mean", "sum", "amax"),
    *("add", "sub", "mul", "div", "truediv", "neg", "clamp", "sigmoid", "tanh", "elu", "gelu"),
    *("relu", "relu6", "leaky_relu", "hardtanh", "hardswish", "hardsigmoid", "silu", "mish"),
    *("prelu", "_prelu_kernel", "cat", "pixel_shuffle", "clone"),
    *("pad", "constant_pad_nd", "reflection_pad2d", "replication_pad2d"),
    *("chunk", "split", "split_with_sizes", "slice", "select", "permute", "transpose"),
    *("unsqueeze", "squeeze", "expand", "alias", "size"),
}


def order_by_strides(sizes: Sequence[int], strides: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(sizes)), key=lambda axis: (-strides[axis], sizes[axis] == 1)))


def order_of(value: Tensor) -> tuple[int, ...]:
    """Its axes in memory, from the outermost."""
    return order_by_strides(hints(value.shape), hints(value.stride()))


def dense_strides(shape: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    strides, stride = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis], stride = stride, stride * (shape[axis] or 1)
    return tuple(strides)


def is_dense(value: Tensor) -> bool:
    """Of a fake: whether it has the very strides that in_order() would give it."""
    return hints(value.stride()) == dense_strides(hints(value.shape), order_of(value))


def in_order(tensor: Tensor, order: Sequence[int]) -> Tensor:
    """`tensor` if it is dense with its axes in that order, and else such a copy."""
    strides = dense_strides(tensor.shape, order)
    if tensor.stride() == strides:
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)


def _can_be_restored(node: fx.Node) -> bool:
    """Whether in_order() can give eager's strides to the result, or to what it is a view of."""
    if aliased_operands(node) or not tensors_of(node):
        return True
    return is_plain(value_of(node)) and is_dense(value_of(node))


def resizes_by_layout(mode: Any, scale_factor: Any) -> bool:
    """Whether interpolate()'s values may depend on its input's layout. Some of PyTorch's kernels
    ignore the scale of an axis that keeps or doubles its size."""
    if mode != "nearest" or scale_factor is None:
        return False
    scales = scale_factor if isinstance(scale_factor, tuple | list) else [scale_factor]
    return any(isinstance(s, fx.Node) or 1 < s < 1.5 or 2 < s < 2.5 for s in scales)


def _is_an_exception(node: fx.Node) -> bool:
    """To ANY_LAYOUT. At these ranks, PyTorch refuses a tensor that looks channels last."""
    match operation_of(node):
        case "max_pool3d":
            return bool(tensors_of(node)[0].dim() == 4)
        case "pixel_shuffle":
            return bool(value_of(node).dim() == 5)
        case "interpolate":
            mode = argument(node, 3, "mode", "nearest")
            return resizes_by_layout(mode, argument(node, 2, "scale_factor"))
    return False


def _takes_any_layout(node: fx.Node) -> bool:
    if "in_sequence" in node.meta:
        return True
    if node.target is operator.getitem:  # a view, or one of several results
        return bool(aliased_operands(node))
    if not is_pytorchs(node) or reads_what_it_writes(node) or _is_an_exception(node):
        return False
    is_pointwise = torch.Tag.pointwise in getattr(node.target, "tags", ())
    known = operation_of(node) in ANY_LAYOUT or is_pointwise or "may_copy" in node.meta
    return known and _can_be_restored(node)


def mark_strides_that_show(graph: fx.Graph, results: Sequence[fx.Node]) -> None:
    """Those of `results`, of what unknown calls take, and of all that these are views of."""
    for node in reversed(graph.nodes):
        shown = results if node.op == "output" else node.all_input_nodes
        if _takes_any_layout(node):
            shown = aliased_operands(node) if strides_show(node) else []
        for operand in shown:
            operand.meta["strides_show"] = True


def strides_show(node: fx.Node) -> bool:
    return "strides_show" in node.meta


def _suggests_either_layout(node: fx.Node) -> bool:
    """An image of one channel or pixel. What its strides say decides the layout of what is computed
    from it, but a fake may say otherwise than the real one would."""
    value = value_of(node)
    return (
        is_plain(value) and value.is_cpu and value.dim() in (4, 5) and 1 in hints(value.shape[1:])
    )


def hide_layouts(graph: fx.Graph, ours: Collection[fx.Node]) -> None:
    """Heddle makes `ours`, in any layout. A value whose strides show gets eager's as soon as it is
    made, so that there are never two copies of which one could be changed."""
    free: set[fx.Node] = set()
    for node in list(graph.nodes):
        result = node
        if tensors_of(node) and (node in ours or not free.isdisjoint(node.all_input_nodes)):
            if not strides_show(node):
                free.add(node)
            elif node in ours or (not aliased_operands(node) and _can_be_restored(node)):
                with graph.inserting_after(node):
                    result = graph.call_function(in_order, (node, order_of(value_of(node))))
                result.meta = {"val": value_of(node), "storages": storages_of(node)}
                node.replace_all_uses_with(result, lambda user, new=result: user is not new)
        if _suggests_either_layout(node) and not node.meta.get("is_weight"):
            free.add(result)
