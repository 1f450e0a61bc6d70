"""Taking a graph over from Dynamo: a copy with the `meta` that _nodes.py describes, and with one
spelling for each of the calls that Heddle reads."""

import operator
import re
from itertools import filterfalse
from math import prod
from typing import Any

import torch
from torch import fx, nn
from torch.nn import functional

from heddle.torch._bfloat16 import DTYPES, suits_winograd
from heddle.torch._nodes import (
    argument,
    hints,
    is_plain,
    is_pytorchs,
    is_view,
    operation_of,
    picks_a_result,
    replace_uses,
    storages_of,
    tensors_of,
    value_of,
    works_in_place,
)
from heddle.torch._readers import READERS
from heddle.torch._reasons import AUTOCAST, CPU_ONLY, NEEDS_GRADIENT, NO_SUCH_OPERATION, wrong_dtype
from heddle.torch._steps import MULTIPLY_ADDS, Step, name_of
from heddle.torch._worth import gains, why_slower_in_bfloat16

_aten = torch.ops.aten

# As torch.export spells them.
_SAME_ARGUMENTS = {
    _aten.conv2d.default: torch.conv2d,
    _aten.conv2d.padding: torch.conv2d,
    _aten.conv_transpose2d.input: torch.conv_transpose2d,
}

# Under dynamic=True, Dynamo makes even a layer's eps an input. These need their numbers.
_TAKE_FIXED_NUMBERS = {
    *("batch_norm", "group_norm", "layer_norm", "rms_norm", "dropout", "interpolate"),
    *("leaky_relu", "hardtanh", "instance_norm", "elu", "softplus", "scaled_dot_product_attention"),
}

# These change a tensor's sizes or strides, after which its fake tells nothing about earlier nodes.
_RESHAPE_IN_PLACE = {
    *("as_strided_", "resize_", "resize_as_", "set_", "detach_", "requires_grad_"),
    *("squeeze_", "unsqueeze_", "t_", "transpose_", "swapaxes_", "swapdims_"),
}

_HARMLESS = "_set_grad_enabled", "_assert", "_check", "_log_api_usage_once"


def _layer_of(node: fx.Node) -> str:
    """Dynamo names modules like L['self'].layer1.0, and by the way through any Forward."""
    stack = list(node.meta.get("nn_module_stack", {}).values())
    path = (
        re.sub(r"^(\w+\['\w+'\]|\w+)|\.forward\.(module|__self__)\b", "", stack[-1][0])
        if stack
        else ""
    )
    return path.removeprefix(".")


def _multiply_adds(node: fx.Node) -> int:
    count = MULTIPLY_ADDS.get(name_of(node.target))
    if not (count and is_pytorchs(node)):
        return 0
    operands: list[fx.Node] = []
    fx.map_arg((node.args, node.kwargs), operands.append)
    tensors = [tensor for operand in (node, *operands) for tensor in tensors_of(operand)[:1]]
    if not all(map(is_plain, tensors)):
        return 0
    result, *shapes = (hints(tensor.shape) for tensor in tensors)
    return count(shapes, result)


def _suits_winograd(node: fx.Node) -> bool:
    if name_of(node.target) not in ("conv2d", "conv3d") or not _multiply_adds(node):
        return False
    layer = (argument(node, *each, 1) for each in ((3, "stride"), (5, "dilation"), (6, "groups")))
    return suits_winograd(hints(value_of(argument(node, 1, "weight")).shape), *layer)


def _bytes(node: fx.Node) -> int:
    if is_view(node) and not works_in_place(node):
        return 0
    tensors = (t for each in (node, *node.all_input_nodes) for t in tensors_of(each))
    return sum(prod(hints(t.shape)) * t.element_size() for t in tensors if is_plain(t))


def _why_not_in_a_sequence(node: fx.Node) -> str:
    """As far as can be told before the graph is functional."""
    result = tensors_of(node)[0]
    if operation_of(node) not in READERS or not result.is_floating_point():
        return NO_SUCH_OPERATION
    if not result.is_cpu:
        return CPU_ONLY
    if result.dtype is torch.float16 and torch.is_autocast_enabled("cpu"):
        return AUTOCAST
    if result.requires_grad:
        return NEEDS_GRADIENT
    if result.dtype not in DTYPES:
        return wrong_dtype(result.dtype)
    return why_slower_in_bfloat16([node]) or NO_SUCH_OPERATION


def _respell(node: fx.Node) -> None:
    if node.op != "call_function":
        return
    node.target = _SAME_ARGUMENTS.get(node.target, node.target)
    if node.target in (torch.batch_norm, _aten.batch_norm.default) and len(node.args) == 9:
        x, weight, bias, mean, variance, training, momentum, eps, _ = node.args
        if (
            training is False and isinstance(eps, float) and eps > 0
        ):  # or functional's checks differ
            node.args = x, mean, variance, weight, bias, training, momentum, eps
            node.target = functional.batch_norm


def _fix_numbers(node: fx.Node) -> None:
    for operand in node.all_input_nodes if operation_of(node) in _TAKE_FIXED_NUMBERS else ():
        number = value_of(operand)
        is_input = isinstance(number, torch.SymFloat) and number.node.hint is not None
        if is_input and operand.target == "item":
            replace_uses(operand, float(number))  # which adds a guard
            operand.graph.erase_node(operand)


def _is_idle_dropout(node: fx.Node) -> bool:
    """It gives its very input, though its fake is a copy."""
    if not (re.fullmatch(r"(feature_)?(alpha_)?dropout(\dd)?", operation_of(node)) and node.args):
        return False
    is_idle = argument(node, 2, "training", node.kwargs.get("train")) is False
    if not (is_pytorchs(node) and (is_idle or argument(node, 1, "p") == 0)):
        return False
    x, y = value_of(node.args[0]), value_of(node)
    return is_plain(x) and hints(x.stride()) == hints(y.stride())


def _does_nothing(node: fx.Node) -> bool:
    """torchvision logs each use of stochastic depth, which would cut a network at each block."""
    is_true = node.target is torch._assert and node.args[:1] == (True,)
    return is_true or node.target is torch._C._log_api_usage_once


def _is_idle_autocast(node: fx.Node) -> bool:
    """Some layers turn autocast off, to be safe. That does nothing if it is never on."""
    if node.target not in (torch.amp._enter_autocast, torch.amp._exit_autocast):
        return False
    entries = node.graph.find_nodes(op="call_function", target=torch.amp._enter_autocast)
    is_turned_on = any(entry.args[2:3] != (False,) for entry in entries)
    return not (is_turned_on or torch._C._is_any_autocast_enabled())


def _is_weight(node: fx.Node) -> bool:
    """Dynamo passes parameters and buffers as inputs, and marks them."""
    is_marked = "_dynamo_static_input_type" in node.meta.get("tensor_dict", ())
    return is_marked or isinstance(node.meta.get("example_value"), nn.Parameter)


def take_over(original: fx.Graph) -> fx.Graph:
    graph = fx.Graph()
    copies: dict[fx.Node, fx.Node] = {}
    autograd_is_on = torch.is_grad_enabled()
    real_storages: dict[int, int] = {}
    for old in filterfalse(_is_idle_autocast, original.nodes):
        node = graph.node_copy(old, copies.__getitem__)
        copies[old] = node
        node.meta = {"val": old.meta.get("example_value"), "autograd_is_on": autograd_is_on}
        node.meta["storages"] = {real_storages.get(s, s) for s in storages_of(node)}
        if node.op == "placeholder":
            node.meta["is_weight"] = _is_weight(old)
        elif node.target is torch._C._set_grad_enabled:
            autograd_is_on = node.args[0]
        elif _does_nothing(node) and not old.users:
            graph.erase_node(node)
        elif _is_idle_dropout(node):
            copies[old] = node.args[0]
            real_storages.update(zip(storages_of(node), storages_of(node.args[0]), strict=True))
            graph.erase_node(node)
        elif node.op.startswith("call") and tensors_of(node):
            _respell(node)
            step = Step(_layer_of(old), operation_of(node), _multiply_adds(node), _bytes(node))
            node.meta["step"], step.suits_winograd = step, _suits_winograd(node)
            step.gains = is_pytorchs(node) and gains(node)
            step.placement = _why_not_in_a_sequence(node)
        elif node.target is operator.setitem:
            node.meta["step"] = Step(_layer_of(old), "setitem")
    for node in graph.nodes:
        _fix_numbers(node)
    return graph


def has_a_row(node: fx.Node) -> bool:
    """In the report. Picking one of a call's results is no call of the model's."""
    return "step" in node.meta and not picks_a_result(node)


def opens_a_context(node: fx.Node) -> bool:
    """Whether it sets how the calls after it work, as autocast and vmap do."""
    name = name_of(node.target)
    is_private = node.op == "call_function" and name.startswith("_") and not tensors_of(node)
    return is_private and not (name.startswith(_HARMLESS) or _is_idle_autocast(node))


def reshapes_in_place(node: fx.Node) -> bool:
    has_out: Any = node.kwargs.get("out")
    return name_of(node.target) in _RESHAPE_IN_PLACE or has_out is not None
