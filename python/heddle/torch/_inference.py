"""Compiling a stretch without autograd: its runs of calls become sequences."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx

from heddle.torch._calls import route_calls
from heddle.torch._functional import functional
from heddle.torch._kept import Memo
from heddle.torch._layouts import hide_layouts, mark_strides_that_show, strides_show
from heddle.torch._nodes import (
    aliased_operands,
    as_function,
    drop_unused,
    is_plain,
    is_view,
    replace_by_call,
    step_of,
    storages_of,
    subgraph,
    value_of,
    with_ancestors,
)
from heddle.torch._reasons import TOO_SMALL, require
from heddle.torch._runs import Run, Terms, find_runs, leave_views_outside, read_all
from heddle.torch._segment import Segment
from heddle.torch._settings import Settings
from heddle.torch._sizes import is_fixed_by_sizes, is_size, mark_what_sizes_fix
from heddle.torch._steps import Step, name_of
from heddle.torch._worth import has_bfloat16, why_slower_in_bfloat16

_LEAST_SMALL_CALLS = 6  # for which PyTorch's own fixed costs are more than a sequence's


def _gains(run: Run) -> bool:
    """Small matrix products do not count: a sequence would only hold their weights twice."""
    steps = {step_of(node) for node in run if not is_view(node)}
    are_many = len(steps) >= _LEAST_SMALL_CALLS and not any(step.multiply_adds for step in steps)
    return are_many or any(step.gains for step in steps)


def _leave_bfloat16_that_would_lose(graph: fx.Graph, terms: Terms) -> None:
    for run in list(find_runs(graph, terms)) if any(map(has_bfloat16, terms)) else ():
        if reason := why_slower_in_bfloat16(run):
            for node in filter(has_bfloat16, run):
                terms.pop(node, None)
                step_of(node).placement = reason


def _runs_that_gain(graph: fx.Graph, terms: Terms) -> list[Run]:
    runs = []
    for run in list(find_runs(graph, terms)):
        gains = _gains(run)
        for node in run:
            step_of(node).placement = "it is in no sequence" if gains else TOO_SMALL
        if gains:
            runs.append(leave_views_outside(run))
    for node in (node for run in runs for node in run):
        node.meta["in_sequence"] = True
    return runs


def _mark_strides(graph: fx.Graph, original: fx.Graph) -> set[fx.Node]:
    """Inputs and results whose strides do not show may have any layout. Gives those inputs."""
    results = graph.output_node().args[0]
    holders = Counter(storage for node in results for storage in storages_of(node))
    shown = [
        new
        for old, new in zip(original.output_node().args[0], results, strict=True)
        if strides_show(old) or any(holders[storage] > 1 for storage in storages_of(new))
    ]
    mark_strides_that_show(graph, shown)
    both = zip(*(each.find_nodes(op="placeholder") for each in (original, graph)), strict=True)
    free = {new for old, new in both if not (strides_show(old) or is_fixed_by_sizes(new))}
    copied = {storage for node in filter(strides_show, free) for storage in storages_of(node)}
    is_safe = all(copied.isdisjoint(storages_of(node)) for node in results)
    require(is_safe, "a result beside it would be a view of a copy")
    return free


def _compute_once(module: fx.GraphModule, settings: Settings) -> None:
    """What PyTorch's calls take that only weights and sizes decide. But a result must be new in
    each call, and a view of a weight costs nothing."""
    graph = module.graph
    inputs, results = graph.find_nodes(op="placeholder"), graph.output_node().all_input_nodes
    seen_outside = {storage for node in (*inputs, *results) for storage in storages_of(node)}
    wanted = [
        node
        for node in graph.nodes
        if is_fixed_by_sizes(node)
        and is_plain(value_of(node))
        and seen_outside.isdisjoint(storages_of(node))
        and not all(map(is_fixed_by_sizes, node.users))
    ]
    if not wanted:
        return
    needed = with_ancestors(wanted)
    operands = sorted((node for node in needed if node.op == "placeholder"), key=is_size)
    compute = subgraph(operands, [node for node in needed if node.op != "placeholder"], wanted)
    memo = Memo(as_function(compute, module), sum(not is_size(x) for x in operands), settings)
    replace_by_call([], memo, operands, wanted, before=inputs[-1].next)
    drop_unused(graph, is_fixed_by_sizes)


def _back_in_place(node: fx.Node) -> None:
    """A call that the model made in place needs no new tensor, if nothing else reads the old."""
    x, target = node.args[0] if node.args else None, node.target
    if not (isinstance(target, torch._ops.OpOverload) and torch.Tag.pointwise in target.tags):
        return
    is_spare = isinstance(x, fx.Node) and x.op == "call_function" and len(x.users) == 1
    if is_spare and not (aliased_operands(x) or is_fixed_by_sizes(x)):
        is_alike = isinstance(value_of(x), Tensor) and value_of(x).dtype is value_of(node).dtype
        in_place = getattr(torch.ops.aten, f"{name_of(target)}_", None) if is_alike else None
        node.target = getattr(in_place, target._overloadname, target)


def compile_inference(
    original: fx.Graph, settings: Settings
) -> tuple[Callable[..., Any], list[Segment], set[Step]]:
    """A function like the graph, its sequences, and the steps that are left outside them."""
    module = functional(original)
    graph = module.graph
    mark_what_sizes_fix(graph)
    terms = read_all(graph)
    _leave_bfloat16_that_would_lose(graph, terms)
    runs = _runs_that_gain(graph, terms)
    ours = _mark_strides(graph, original)
    # From the last, as each run's terms name the nodes of those before it.
    segments = [Segment(run, terms, module, settings) for run in reversed(runs)][::-1]
    for segment in segments:
        call = graph.find_nodes(op="call_function", target=segment)[0]
        ours.update(node for node in call.users if not strides_show(node))
    drop_unused(graph, is_fixed_by_sizes)
    _compute_once(module, settings)
    hide_layouts(graph, ours | route_calls(graph, settings))
    for node in graph.nodes:
        if node.meta.get("was_in_place") and "step" in node.meta:
            _back_in_place(node)
    steps = {step_of(node) for node in graph.nodes if "step" in node.meta}
    return as_function(graph, module), segments, steps
