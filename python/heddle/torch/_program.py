"""From one of Dynamo's graphs to a program: sequences where it is inference, and single calls in
the rest. optimize() and the compile backend both come this way."""

import torch
from torch import fx

from heddle.torch._calls import route_calls
from heddle.torch._dynamo import Watcher
from heddle.torch._gpu_calls import keep_norms_narrow, leave_gpu_calls_that_cannot_gain
from heddle.torch._gpu_launches import merge_small_launches
from heddle.torch._graph import has_a_row, opens_a_context, reshapes_in_place, take_over
from heddle.torch._inference import compile_inference
from heddle.torch._layouts import hide_layouts, in_order, mark_strides_that_show, strides_show
from heddle.torch._nodes import (
    as_function,
    is_plain,
    operands_of,
    operation_of,
    replace_by_call,
    step_of,
    subgraph,
    value_of,
)
from heddle.torch._norm_tails import fuse_norms
from heddle.torch._readers import READERS
from heddle.torch._reasons import NO_SUCH_OPERATION, TOO_SMALL, Reason, reason_for
from heddle.torch._rehearsal import Rehearsal
from heddle.torch._segment import Segment
from heddle.torch._settings import Settings
from heddle.torch._sizes import compute_sizes_first, is_size
from heddle.torch._steps import Step, name_of
from heddle.torch._stretches import inference_stretches, results_to_keep


def _first_weight(graph: fx.Graph) -> tuple[int, str] | None:
    """Its place among the inputs, and the layer that takes it."""
    for place, node in enumerate(graph.find_nodes(op="placeholder")):
        users = list(filter(has_a_row, node.users))
        if node.meta["is_weight"] and is_plain(value_of(node)) and users:
            return place, step_of(users[0]).layer
    return None


def _why_as_written(graph: fx.Graph) -> str:
    odd = (node for node in graph.nodes if opens_a_context(node) or reshapes_in_place(node))
    return next((f"it calls {name_of(node.target)}" for node in odd), "")


def _other(what: str, node: fx.Node, advice: str = "") -> str:
    return Reason(
        f"PyTorch's tracer has other {what} for {operation_of(node)} than its kernel", advice
    )


def _put_results_in_order(graph: fx.Graph, orders: dict[int, tuple[int, ...]]) -> None:
    output = graph.output_node()
    with graph.inserting_before(output):
        results = [
            graph.call_function(in_order, (node, orders[place])) if place in orders else node
            for place, node in enumerate(output.args[0])
        ]
    output.args = (tuple(results),)


class Program:
    """It holds no part of the model: `run` takes the graph's inputs, the weights among them."""

    def __init__(self, module: fx.GraphModule, settings: Settings) -> None:
        graph = take_over(module.graph)
        self.steps: list[Step] = [step_of(node) for node in graph.nodes if has_a_row(node)]
        self.segments: list[Segment] = []
        self.is_pure = False
        """Whether it changes nothing outside itself, and draws no random number."""
        self.is_one_sequence = False
        """Whether it is pure, and PyTorch makes none of its calls."""
        self.compile_id = torch._guards.CompileContext.current_compile_id()
        self.class_guards: list[Watcher] = []
        self.first_weight = _first_weight(graph)

        self.why_as_written = _why_as_written(graph)
        """If its calls must run one by one, each giving eager PyTorch's strides."""
        self.has_wrong_dtypes = False
        """Whether that is as Dynamo has assumed other ones than the calls give."""

        leave_gpu_calls_that_cannot_gain(graph)
        if not self.why_as_written:
            self._compile(graph, settings)
        if self.why_as_written:
            route_calls(graph, settings, any_layout=False)
        for inner in module.children():  # such as the body of a checkpoint
            if isinstance(inner, fx.GraphModule):
                self._route_calls_in(inner, settings)
        self.run = as_function(graph, module)

    def _route_calls_in(self, module: fx.GraphModule, settings: Settings) -> None:
        graph = take_over(module.graph)
        self.steps += [step_of(node) for node in graph.nodes if has_a_row(node)]
        leave_gpu_calls_that_cannot_gain(graph)
        route_calls(graph, settings, any_layout=False)
        module.graph = graph

    def _compile(self, graph: fx.Graph, settings: Settings) -> None:
        """Or finds a reason to leave it as written. Where fakes have the wrong strides, that is
        harmless only in a graph that is all one stretch: nothing in it looks at strides."""
        has_layers = any(step.operation in READERS for step in self.steps)
        rehearsal = Rehearsal(graph if has_layers else fx.Graph())
        if mistyped := rehearsal.first_of_another_dtype:
            self.why_as_written, self.has_wrong_dtypes = _other("dtypes", mistyped), True
            return
        difference = rehearsal.first_difference()
        orders = rehearsal.orders_of_results() if has_layers else None
        compute_sizes_first(graph)
        mark_strides_that_show(graph, graph.output_node().all_input_nodes)
        stretches = list(inference_stretches(graph))
        is_whole = [*map(len, stretches)] == [sum(map(_does_work, graph.nodes))]

        ours: set[fx.Node] = set()
        for stretch in stretches if not difference or (is_whole and orders is not None) else ():
            if not any(step_of(node).gains for node in stretch):
                _note(stretch, TOO_SMALL)
            elif results := self._replace(stretch, is_whole, settings):
                self.is_pure = is_whole
                ours.update(node for node in results if not strides_show(node))
        if difference and not self.is_pure:
            advice = "Contiguous inputs and weights may avoid that."
            self.why_as_written = _other("strides", difference, advice)
            return
        fuse_norms(graph)
        keep_norms_narrow(graph)
        hide_layouts(graph, ours | route_calls(graph, settings))
        merge_small_launches(graph)
        if self.is_pure and orders:
            _put_results_in_order(graph, orders)

    def _replace(self, stretch: list[fx.Node], is_whole: bool, settings: Settings) -> list[fx.Node]:
        """Gives the new nodes of its results, or none if it stays as it is."""
        sizes = filter(is_size, stretch[0].graph.find_nodes(op="placeholder"))
        operands = list(dict.fromkeys([*sizes, *operands_of(stretch)]))
        results = results_to_keep(stretch)
        try:
            function, segments, left = compile_inference(
                subgraph(operands, stretch, results), settings
            )
        except Exception as error:  # whatever AOTAutograd cannot do, the calls can do as written
            _note(stretch, reason_for(error))
            return []
        self.segments += segments
        self.is_one_sequence = is_whole and len(segments) == 1 and not left
        left.update(step for segment in segments for step in segment.steps)
        folded = set(map(step_of, stretch)) - left
        self.steps = [step for step in self.steps if step not in folded]
        return replace_by_call(stretch, function, operands, results)


def _does_work(node: fx.Node) -> bool:
    is_call = node.op.startswith("call") and node.target is not torch._C._set_grad_enabled
    return is_call and not is_size(node)


def _note(stretch: list[fx.Node], reason: str) -> None:
    """Why the layers among these calls are in no sequence."""
    for node in stretch:
        if operation_of(node) in READERS and step_of(node).placement is NO_SUCH_OPERATION:
            step_of(node).placement = reason
