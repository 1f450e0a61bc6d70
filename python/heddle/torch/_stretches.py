"""Finding the stretches of a graph that are inference: calls in a row that autograd does not
follow, and that only compute new tensors on the CPU."""

import functools
import operator
from collections.abc import Iterator

import torch
from torch import fx

from heddle.torch._nodes import (
    argument,
    is_plain,
    is_pytorchs,
    is_view,
    operation_of,
    picks_a_result,
    reads_what_it_writes,
    results_of,
    storages_of,
    tensors_of,
    value_of,
    with_ancestors,
    works_in_place,
)
from heddle.torch._readers import READERS
from heddle.torch._sizes import is_constant
from heddle.torch._steps import name_of

# In place, these write every element. Made functional, others would copy a tensor to change a part.
_POINTWISE = {
    *("add", "sub", "mul", "div", "truediv", "clamp", "clip", "sigmoid", "tanh", "elu", "mish"),
    *("relu", "relu6", "leaky_relu", "hardtanh", "hardswish", "hardsigmoid", "silu"),
}

# These draw random numbers, show a tensor's memory or identity, or change arguments unannounced.
_NEVER = (
    *("rand", "dropout", "bernoulli", "normal", "multinomial", "poisson", "rrelu", "gumbel"),
    *("as_strided", "detach", "fake_quant", "native_batch_norm", "assert"),
)


def _updates_arguments(node: fx.Node, name: str) -> bool:
    match name:
        case "batch_norm":
            is_functional = node.target is torch.nn.functional.batch_norm
            has_statistics = argument(node, 1 if is_functional else 3, "running_mean") is not None
            return has_statistics and (not is_functional or bool(argument(node, 5, "training")))
        case "instance_norm":
            is_functional = node.target is torch.nn.functional.instance_norm
            has_statistics = argument(node, 1 if is_functional else 3, "running_mean") is not None
            return has_statistics and bool(argument(node, 5, "use_input_stats", True))
        case "embedding" | "embedding_bag":
            return any(
                isinstance(arg, float) for arg in (*node.args[3:4], node.kwargs.get("max_norm"))
            )
        case "scaled_dot_product_attention":
            return bool(argument(node, 4, "dropout_p"))
    return False


def _holds_cpu_tensors(node: fx.Node) -> bool:
    """One, or several among which may be None."""
    value, tensors = value_of(node), tensors_of(node)
    values = value if isinstance(value, tuple | list) else [value]
    whole = len(tensors) == sum(each is not None for each in values)
    return whole and bool(tensors) and all(is_plain(t) and t.is_cpu for t in tensors)


def _is_size(node: fx.Node) -> bool:
    value = value_of(node)
    return isinstance(value, torch.SymInt) and value.node.hint is not None


@functools.cache
def _known_to_autocast() -> set[str]:
    operators = torch._C._dispatch_get_registrations_for_dispatch_key("AutocastCPU")
    return {name_of(each.removeprefix("aten::")) for each in operators}


def _is_shielded_by_autocast(node: fx.Node, name: str) -> bool:
    """Whether autocast keeps the call in float32, and leaves its pieces alone. A functional graph
    still runs under autocast, which would then cast the product within cdist(), say."""
    if name in READERS or not torch.is_autocast_enabled("cpu"):
        return False
    return name in _known_to_autocast() and tensors_of(node)[0].dtype is not torch.bfloat16


def _is_barred(node: fx.Node, name: str) -> bool:
    is_named = name != "normalize" and any(word in name for word in _NEVER)
    only_checks = isinstance(value_of(node), tuple | list) and not node.users
    is_special = is_named or only_checks or _is_shielded_by_autocast(node, name)
    return is_special or _updates_arguments(node, name) or reads_what_it_writes(node)


class _Stretch:
    def __init__(self) -> None:
        self.nodes: dict[fx.Node, None] = {}
        self._own_storages: set[int] = set()
        self._from_inputs: set[int] = set()
        """The storages whose values depend on more than weights and sizes."""

    def _depends_on_inputs(self, node: fx.Node) -> bool:
        return not operation_of(node).startswith("new_") and any(
            not self._from_inputs.isdisjoint(storages_of(x))
            if x in self.nodes
            else not (is_constant(x) or _is_size(x))
            for x in node.all_input_nodes
        )

    def _may_write(self, node: fx.Node, written: fx.Node) -> bool:
        """Work on weights and sizes is done only once, so that a copy costs nothing there."""
        is_cheap = operation_of(node) in _POINTWISE or not self._depends_on_inputs(node)
        return is_cheap and storages_of(written) <= self._own_storages

    def takes(self, node: fx.Node) -> bool:
        assigns = node.target is operator.setitem
        result = node.args[0] if assigns else node
        if not (is_pytorchs(node) and _holds_cpu_tensors(result)):
            return False
        if _is_barred(node, operation_of(node)):
            return False
        for operand in node.all_input_nodes:
            is_tensor = isinstance(value_of(operand), torch.Tensor) and _holds_cpu_tensors(operand)
            if not (is_tensor or operand in self.nodes or _is_size(operand)):
                return False
            if assigns and operand is not result and storages_of(operand) & storages_of(result):
                return False
        if works_in_place(node) and not self._may_write(node, result):
            return False
        # A view of a weight needs a gradient even without autograd.
        needs_gradient = any(t.requires_grad for t in tensors_of(result))
        return not (needs_gradient and node.meta["autograd_is_on"])

    def add(self, node: fx.Node) -> None:
        if self._depends_on_inputs(node):
            self._from_inputs |= storages_of(node)
        self._own_storages |= storages_of(node).difference(*map(storages_of, node.all_input_nodes))
        self.nodes[node] = None


def _closed(stretch: list[fx.Node]) -> list[fx.Node]:
    """Up to the first call whose several results the rest of the graph takes as one."""
    while True:
        inside = set(stretch)
        leaks = (
            i
            for i, node in enumerate(stretch)
            if isinstance(value_of(node), tuple | list) and not inside.issuperset(node.users)
        )
        if (end := next(leaks, None)) is None:
            return stretch
        stretch = stretch[:end]


def _follows_from_tensors(node: fx.Node) -> bool:
    """And not from sizes alone."""
    return any(x.op == "placeholder" and tensors_of(x) for x in with_ancestors([node]))


def results_to_keep(stretch: list[fx.Node]) -> list[fx.Node]:
    """Those that the rest of the graph takes, and those of unused calls that may raise an error, as
    an embedding does for an index that is out of range. AOTAutograd would drop these."""
    results = results_of(stretch)
    needed = set(with_ancestors([*results, *filter(works_in_place, stretch)]))
    for node in stretch:
        call = node.args[0] if picks_a_result(node) else node
        is_unused = call not in needed and is_plain(value_of(node)) and not is_view(node)
        is_safe = is_unused and operation_of(call) in READERS and value_of(node).is_floating_point()
        if is_unused and not is_safe and _follows_from_tensors(node):
            results.append(node)
    return results


def inference_stretches(graph: fx.Graph) -> Iterator[list[fx.Node]]:
    """A stretch changes in place only what it has made itself. Once compute_sizes_first() has
    moved the sizes out of the way, most graphs without autograd are one stretch."""
    stretch = _Stretch()
    for node in list(graph.nodes):
        if stretch.takes(node):
            stretch.add(node)
        elif stretch.nodes:
            yield _closed(list(stretch.nodes))
            stretch = _Stretch()
