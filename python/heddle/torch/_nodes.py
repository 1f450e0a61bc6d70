"""Reading and rewriting FX graphs.

A node's `meta` has "val", a fake of what eager PyTorch would compute there; "step", the model's
call that it belongs to; and on an input "is_weight", if that is one of the model's own tensors.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from heddle.torch._steps import Step, name_of

_OWNERS = (
    *(torch, Tensor, operator, torch.nn.functional, torch._C._nn),
    *(torch._C._fft, torch._C._linalg, torch._C._special, torch.fft, torch.linalg, torch.special),
)

_IN_PLACE_OPERATORS = {
    f"i{name}": name
    for name in (
        *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
        *("and", "or", "xor", "lshift", "rshift"),
    )
}


STEPS_BY_LINE = "steps by line"
"""The global in which a graph's code tells a profile what it does."""


def value_of(node: fx.Node) -> Any:
    return node.meta.get("val", node.meta.get("example_value"))  # the second is Dynamo's name


def step_of(node: fx.Node) -> Step:
    step: Step = node.meta["step"]
    return step


def tensors_of(node: fx.Node) -> list[Tensor]:
    value = value_of(node)
    values = value if isinstance(value, tuple | list) else [value]
    return [value for value in values if isinstance(value, Tensor)]


def hints(sizes: Iterable[Any]) -> tuple[int, ...]:
    """What sizes were in the captured call. Unlike int(), this does not fix them for others."""
    return tuple(size if isinstance(size, int) else int(size.node.hint or 0) for size in sizes)


def is_plain(value: Any) -> bool:
    """Whether it is a strided tensor whose memory holds its values, with sizes that do not depend
    on any data."""
    return bool(
        type(value) is FakeTensor
        and value.layout is torch.strided
        and not (value.is_nested or value.is_neg() or value.is_conj())
        and not (value._has_symbolic_sizes_strides and free_unbacked_symbols(value))
    )


def storages_of(node: fx.Node) -> set[int]:
    if "storages" not in node.meta:
        plain = (t for t in tensors_of(node) if torch._C._has_storage(t))
        node.meta["storages"] = {t.untyped_storage()._cdata for t in plain}
    return set(node.meta["storages"])


def aliased_operands(node: fx.Node) -> list[fx.Node]:
    """Those that the result is a view of, or is."""
    storages = storages_of(node)
    return [operand for operand in node.all_input_nodes if storages & storages_of(operand)]


def picks_a_result(node: fx.Node) -> bool:
    """Of a call that has several."""
    return node.target is operator.getitem and not isinstance(value_of(node.args[0]), Tensor)


def is_view(node: fx.Node) -> bool:
    return bool(aliased_operands(node.args[0] if picks_a_result(node) else node))


def is_pytorchs(node: fx.Node) -> bool:
    """Whether it is a call whose name means what it does in PyTorch: extensions bring their own."""
    target = node.target
    if node.op != "call_function":
        return bool(node.op == "call_method")
    if isinstance(target, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        return bool(target.__module__ == "torch._ops.aten")
    return target is getattr or any(getattr(o, name_of(target), None) is target for o in _OWNERS)


def works_in_place(node: fx.Node) -> bool:
    """As far as the name and arguments of one of PyTorch's calls tell."""
    name = name_of(node.target)
    if name.startswith("__") or node.target in (operator.and_, operator.or_):
        name = name.strip("_")
    by_name = name.endswith("_") or name == "setitem" or name in _IN_PLACE_OPERATORS
    by_flag = any(arg is True for arg in (*node.args, node.kwargs.get("inplace")))
    return by_name or (by_flag and any(value_of(node) is value_of(x) for x in node.all_input_nodes))


def reads_what_it_writes(node: fx.Node) -> bool:
    """Through another view. PyTorch then raises an error, or its result depends on the strides."""
    return works_in_place(node) and len(aliased_operands(node)) > 1


def operation_of(node: fx.Node) -> str:
    """Its name, which is the same whether it works in place or not."""
    name = name_of(node.target)
    name = name.strip("_") if name.endswith("_") else name
    return _IN_PLACE_OPERATORS.get(name, name)


def function_of(node: fx.Node) -> Any:
    return getattr(Tensor, node.target, None) if node.op == "call_method" else node.target


def argument(node: fx.Node, position: int, name: str, default: Any = None) -> Any:
    return node.args[position] if position < len(node.args) else node.kwargs.get(name, default)


def replace_uses(node: fx.Node, replacement: Any) -> None:
    """The replacement may be a constant."""
    for user in list(node.users):
        both = user.args, user.kwargs
        user.args, user.kwargs = fx.map_arg(both, lambda x: replacement if x is node else x)


def drop_unused(graph: fx.Graph, may_go: Callable[[fx.Node], bool]) -> None:
    for node in reversed(graph.nodes):
        if not node.users and node.op not in ("placeholder", "output") and may_go(node):
            graph.erase_node(node)


def operands_of(nodes: Collection[fx.Node]) -> list[fx.Node]:
    """What they take from the rest of their graph."""
    inside = set(nodes)
    return list({x: None for node in nodes for x in node.all_input_nodes if x not in inside})


def results_of(nodes: Collection[fx.Node]) -> list[fx.Node]:
    """Those that the rest of their graph takes."""
    inside = set(nodes)
    return [node for node in nodes if not inside.issuperset(node.users)]


def with_ancestors(nodes: Iterable[fx.Node]) -> list[fx.Node]:
    """In their graph's order."""
    found, pending = set(), list(nodes)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += node.all_input_nodes
    return sorted(found)


def subgraph(
    inputs: Iterable[fx.Node], nodes: Iterable[fx.Node], results: Sequence[Any]
) -> fx.Graph:
    """`results` may nest nodes among other values."""
    graph, copies = fx.Graph(), {}
    for node in inputs:
        copies[node] = graph.placeholder(node.name)
        copies[node].target, copies[node].meta = copies[node].name, dict(node.meta)
    for node in nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output(fx.map_arg(tuple(results), copies.__getitem__))
    return graph


def replace_by_call(
    nodes: Sequence[fx.Node],
    function: Callable[..., Any],
    operands: Sequence[fx.Node],
    results: Sequence[fx.Node],
    before: fx.Node | None = None,
) -> list[fx.Node]:
    """Puts a call that gives a tuple where the last of `nodes` is, unless told to put it `before`
    another. Gives the new results."""
    graph = before.graph if before else nodes[-1].graph
    with graph.inserting_before(before or nodes[-1].next):
        call = graph.call_function(function, tuple(operands))
        taken = [graph.call_function(operator.getitem, (call, i)) for i in range(len(results))]
    for old, new in zip(results, taken, strict=True):
        new.meta = {key: value for key, value in old.meta.items() if key != "step"}
        old.replace_all_uses_with(new)
    for node in reversed(nodes):
        graph.erase_node(node)
    return taken


def as_function(graph: fx.Graph, attributes: object = None) -> Callable[..., Any]:
    """Python code for the graph, which frees each tensor after its last use and keeps no fake
    alive. `attributes` has what the graph's get_attr and call_module nodes name."""
    code = graph.python_code("self")
    exec(code.src, code.globals)
    nodes = list(graph.nodes)
    lines = enumerate(code.src.splitlines(), 1)
    by_name = {node.name: node.meta.get("step") for node in nodes if node.op.startswith("call")}
    code.globals[STEPS_BY_LINE] = {i: by_name.get(x.partition("=")[0].strip()) for i, x in lines}
    has_attributes = any(node.op in ("get_attr", "call_module") for node in nodes)
    function: Any = partial(code.globals.pop("forward"), attributes if has_attributes else None)
    function.__name__, function.__module__ = "subgraph", __name__  # by which graphs call it
    return function  # type: ignore[no-any-return]
