"""Outside sequences, a norm takes over what comes right after it: a batch norm a sum and a ReLU,
and a group or instance norm an activation. On a GPU, so does a batch norm."""

from torch import fx
from torch.nn import functional

from heddle.torch._calls import is_routed
from heddle.torch._nodes import (
    argument,
    hints,
    is_plain,
    is_pytorchs,
    operation_of,
    step_of,
    value_of,
    works_in_place,
)


def _alike(a: fx.Node, b: object) -> bool:
    if not (isinstance(b, fx.Node) and is_plain(value_of(b))):
        return False
    x, y = value_of(a), value_of(b)
    return (hints(x.shape), x.dtype, x.device) == (hints(y.shape), y.dtype, y.device)


def _is_unseen_norm(node: fx.Node) -> bool:
    """Whether it is a batch norm whose result goes to one call alone."""
    return node.target is functional.batch_norm and len(node.users) == 1


def _extra_for(norm: fx.Node, node: fx.Node) -> dict[str, object] | None:
    """The argument by which the batch norm does the work of the call after it, if there is one."""
    if not (_is_unseen_norm(norm) and node in norm.users and is_pytorchs(node)):
        return None
    if not {"relu", "activation"}.isdisjoint(norm.kwargs) or not is_plain(value_of(norm)):
        return None
    if operation_of(node) == "relu":
        return {"relu": True}
    if value_of(norm).is_cuda and "addend" not in norm.kwargs and (tail := _activation_of(node)):
        return {"activation": tail}
    if operation_of(node) != "add" or len(node.args) != 2 or node.kwargs or "addend" in norm.kwargs:
        return None
    addend = node.args[node.args[0] is norm]
    if addend is norm or not _alike(norm, addend):
        return None
    return (
        None if works_in_place(node) and not _is_unseen_norm(node.args[0]) else {"addend": addend}
    )


def _activation_of(node: fx.Node) -> tuple[str, float] | None:
    """As torch.ops.heddle.group_norm takes it."""
    if not (is_pytorchs(node) and set(node.kwargs) <= {"inplace", "negative_slope", "approximate"}):
        return None
    match operation_of(node):
        case "relu" | "relu6" | "silu" as name:
            return name, 0.0
        case "hardtanh":
            bounds = argument(node, 1, "min_val"), argument(node, 2, "max_val")
            return ("relu6", 0.0) if bounds == (0, 6) else None
        case "leaky_relu":
            slope = argument(node, 1, "negative_slope", 0.01)
            return ("relu", float(slope)) if type(slope) in (int, float) and slope > 0 else None
        case "gelu":
            return "gelu_tanh" if node.kwargs.get("approximate") == "tanh" else "gelu", 0.0
    return None


def _takes_an_activation(norm: fx.Node) -> bool:
    if not (is_routed(norm) and is_plain(value_of(norm))):
        return False
    has_own_statistics = (
        norm.target is functional.group_norm or argument(norm, 1, "running_mean") is None
    )
    return has_own_statistics and list(norm.users) == [norm.next]


def has_a_tail(norm: fx.Node) -> bool:
    """Whether fuse_norms() would give it one."""
    if norm.target is functional.batch_norm:
        return _extra_for(norm, norm.next) is not None
    return _takes_an_activation(norm) and _activation_of(norm.next) is not None


def _take_over(norm: fx.Node, node: fx.Node, extra: dict[str, object]) -> None:
    step_of(node).fused_into = step_of(norm)
    norm.kwargs, norm.meta = {**norm.kwargs, **extra}, {**node.meta, "step": step_of(norm)}
    node.replace_all_uses_with(norm)
    node.graph.erase_node(node)


def fuse_norms(graph: fx.Graph) -> None:
    for norm in graph.find_nodes(op="call_function", target=functional.batch_norm):
        while is_routed(norm) and (extra := _extra_for(norm, norm.next)):
            _take_over(norm, norm.next, extra)
    for function in functional.group_norm, functional.instance_norm:
        for norm in graph.find_nodes(op="call_function", target=function):
            if _takes_an_activation(norm) and (activation := _activation_of(norm.next)):
                _take_over(norm, norm.next, {"activation": activation})
