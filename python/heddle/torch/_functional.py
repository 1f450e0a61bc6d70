"""AOTAutograd's functional form of a graph: the same results, with no tensor changed in place."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch._functorch.aot_autograd import _aot_export_function
from torch._guards import TracingContext
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from heddle.torch._nodes import (
    aliased_operands,
    argument,
    function_of,
    hints,
    is_pytorchs,
    step_of,
    storages_of,
    value_of,
    works_in_place,
)
from heddle.torch._reasons import require
from heddle.torch._sizes import compute_sizes_first
from heddle.torch._steps import name_of

_CONVOLUTIONS = "conv", "conv_transpose"
_POOLS = "max_pool", "avg_pool", "adaptive_avg_pool", "adaptive_max_pool"

# AOTAutograd would take these apart: into pieces that hide a layer, or that run slower.
_KEPT_WHOLE = {
    *(f"{kind}{rank}d" for kind in (*_CONVOLUTIONS, *_POOLS) for rank in (1, 2, 3)),
    *("batch_norm", "group_norm", "instance_norm", "layer_norm", "rms_norm"),
    *("linear", "matmul", "softmax", "log_softmax", "interpolate"),
    *("scaled_dot_product_attention", "one_hot", "stft", "istft", "hardshrink", "softshrink"),
}

# These fail on other strides. As nothing changes in place, a copy does as well as a view.
_VIEWS = torch.ops.aten.view.default, torch.ops.aten._unsafe_view.default

# A whole call goes through the tracer as this operator, with its place in this list. Dynamo's lock
# lets only one thread compile.
_library = torch.library.Library("heddle_capture", "DEF")
_library.define("whole(Tensor[] tensors, SymInt[] sizes, int place) -> Tensor")
_whole_calls: list[fx.Node] = []


def _like(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device=value.device)


torch.library.register_fake(
    "heddle_capture::whole",
    lambda tensors, sizes, place: _like(value_of(_whole_calls[place])),
    lib=_library,
)


def _tensors_and_sizes(node: fx.Node) -> list[list[fx.Node]]:
    """Those that the tracer must follow."""
    operands = [x for x in node.all_input_nodes if not x.meta.get("is_weight")]
    return [[x for x in operands if isinstance(value_of(x), t)] for t in (Tensor, torch.SymInt)]


def _stays_whole(node: fx.Node) -> bool:
    return (
        name_of(node.target) in _KEPT_WHOLE
        and is_pytorchs(node)
        and isinstance(value_of(node), Tensor)
        and all(isinstance(value_of(x), Tensor | torch.SymInt) for x in node.all_input_nodes)
        and not aliased_operands(node)
        and _tensors_and_sizes(node)[0] != []
    )


def _run(node: fx.Node, values: dict[fx.Node, Any]) -> Any:
    """Notes in each traced node from which of the model's calls it comes."""
    if _stays_whole(node):
        _whole_calls.append(node)
        operands = [[values[x] for x in kind] for kind in _tensors_and_sizes(node)]
        result = torch.ops.heddle_capture.whole(*operands, len(_whole_calls) - 1)
    else:
        args, kwargs = fx.map_arg((node.args, node.kwargs), values.__getitem__)
        result = function_of(node)(*args, **kwargs)
    for traced in reversed(mode.tracer.graph.nodes) if (mode := get_proxy_mode()) else ():
        if "step" in traced.meta or traced.op == "placeholder":
            break
        traced.meta.update(step=step_of(node), was_in_place=works_in_place(node))
    return result


def _is_traced(node: fx.Node) -> bool:
    """Of the inputs. Most are weights that only whole calls take, and would double the time."""
    return not (node.meta.get("is_weight") and all(map(_stays_whole, node.users)))


def _trace(graph: fx.Graph, traced: Sequence[fx.Node]) -> fx.GraphModule:
    def run(*inputs: Any) -> list[Tensor]:
        values = dict(zip(traced, inputs, strict=True))
        for node in graph.nodes:
            if node.op.startswith("call"):
                values[node] = _run(node, values)
        return [values[node] for node in graph.output_node().args[0]]

    with torch.inference_mode(False), torch.no_grad():
        with TracingContext.get().fake_mode:
            inputs = tuple(_like(value_of(node)) for node in traced)
        module, found, *_ = _aot_export_function(run, inputs)
    changes = any(x.mutates_data or x.mutates_metadata for x in found.input_info)
    require(not changes, "a call beside it changes its argument")
    return module


def _restore_inputs(
    graph: fx.Graph, old: Sequence[fx.Node], traced: Sequence[fx.Node]
) -> dict[fx.Node, fx.Node]:
    """Gives the functional graph all the `old` inputs, in their order."""
    inputs = dict(zip(traced, graph.find_nodes(op="placeholder"), strict=True))
    for node in reversed(old):
        new = inputs.get(node) or graph.placeholder(node.name)
        new.target, new.meta = new.name, {"val": value_of(node), **new.meta}
        new.meta["is_weight"] = node.meta.get("is_weight", False)
        if (first := next(iter(graph.nodes))) is not new:
            first.prepend(new)
        inputs[node] = new
    return inputs


def _restore_whole_call(node: fx.Node, inputs: dict[fx.Node, fx.Node]) -> None:
    tensors, sizes, place = node.args
    call = _whole_calls[place]
    old_tensors, old_sizes = _tensors_and_sizes(call)
    traced = dict(zip([*old_tensors, *old_sizes], [*tensors, *sizes], strict=True))
    with node.graph.inserting_before(node):
        restored = node.graph.node_copy(call, lambda x: traced[x] if x in traced else inputs[x])
    restored.meta = dict(node.meta)
    node.replace_all_uses_with(restored)
    node.graph.erase_node(node)


def _fill_without_operand(node: fx.Node) -> None:
    """x.new_zeros() and zeros_like(x) take no value from x. So they need not wait for it."""
    name, value = name_of(node.target), value_of(node)
    kind = name.removeprefix("new_").removesuffix("_like")
    if kind == name or kind not in ("zeros", "ones", "full") or not is_pytorchs(node):
        return
    if name.startswith("new_"):
        shape, *filling = node.args[1:]
    elif not value._has_symbolic_sizes_strides and value.is_contiguous():
        shape, filling = list(value.shape), list(node.args[1:])
    else:
        return
    node.target, node.args = getattr(torch.ops.aten, kind).default, (shape, *filling)
    node.kwargs = {"dtype": value.dtype, "device": value.device}


def _is_random(node: fx.Node) -> bool:
    is_seeded = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
    is_attention = name_of(node.target) == "_scaled_dot_product_flash_attention_for_cpu"
    return is_seeded and not (is_attention and not argument(node, 3, "dropout_p"))


def _layouts_and_aliases(graph: fx.Graph) -> Sequence[Any]:
    """What a caller can see of the results, apart from their values."""
    results = graph.output_node().args[0]
    storages = [storages_of(node) for node in (*graph.find_nodes(op="placeholder"), *results)]
    aliases = [storages.index(storages_of(node)) for node in results]
    inputs = len(storages) - len(results)
    layouts = [
        [stride for size, stride in zip(hints(v.shape), hints(v.stride()), strict=True) if size > 1]
        for v in map(value_of, results)
    ]
    return layouts, [max(alias - inputs, -1) for alias in aliases]


def functional(graph: fx.Graph) -> fx.GraphModule:
    """For a graph that gives tensors. Declines unless it changes no input and draws no random
    number. Calls that are kept whole come back as they were, and all others as aten's."""
    old, whole = graph.find_nodes(op="placeholder"), torch.ops.heddle_capture.whole.default
    traced = list(filter(_is_traced, old))
    try:
        module = _trace(graph, traced)
        inputs = _restore_inputs(module.graph, old, traced)
        for node in module.graph.find_nodes(op="call_function", target=whole):
            _restore_whole_call(node, inputs)
    finally:
        _whole_calls.clear()

    for node in module.graph.nodes:
        require(not _is_random(node), "a call beside it draws random numbers")
        _fill_without_operand(node)
        if node.target in _VIEWS:
            node.target, node.meta["may_copy"] = torch.ops.aten.reshape.default, True
    same = _layouts_and_aliases(module.graph) == _layouts_and_aliases(graph)
    require(same, "AOTAutograd would change the strides or aliases of a result")
    compute_sizes_first(module.graph)
    return module
