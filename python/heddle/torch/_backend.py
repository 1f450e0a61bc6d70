"""torch.compile(model, backend="heddle"): each graph that Dynamo captures is run as a module's
forward pass would be."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor, fx, nn

from heddle.torch._routes import ROUTES
from heddle.torch._runner import Runner
from heddle.torch._watch import StateWatch

# Modules of one class share a graph, each with weights of its own.
_MOST_MODULES_PER_GRAPH = 256

_ROUTED = {*ROUTES, *(func.__name__ for func in ROUTES)}  # a graph has methods by their names

runners: weakref.WeakSet["GraphRunner"] = weakref.WeakSet()


class GraphRunner(Runner):
    """A graph with one module's tensors. `arguments` has None in the `varying` places."""

    def __init__(self, graph: fx.GraphModule, arguments: list[Any], varying: list[int]) -> None:
        super().__init__()
        self.arguments = arguments
        self._graph, self._varying = graph, varying
        self._routes_calls = any(node.target in _ROUTED for node in graph.graph.nodes)
        runners.add(self)

    def forward(self, *args: Any) -> Any:
        arguments = self.arguments.copy()
        for place, argument in zip(self._varying, args, strict=True):
            arguments[place] = argument
        return self._graph.forward(*arguments)

    def routes_calls(self) -> bool:
        return self._routes_calls

    def watch(self) -> StateWatch:
        state = StateWatch(self._graph.modules(), [])
        state.tensors.update((id(t), t) for t in self.arguments if t is not None)
        return state


def _belongs_to_model(example: Any) -> bool:
    """Dynamo passes parameters and buffers as arguments, and marks the buffers."""
    return isinstance(example, nn.Parameter) or hasattr(example, "_dynamo_static_input_type")


def backend(graph: fx.GraphModule, example_inputs: Sequence[Any]) -> Callable[..., Any]:
    """The backend that torch.compile() knows as "heddle"."""
    placeholders = graph.graph.find_nodes(op="placeholder")
    held = [
        i for i, x in enumerate(example_inputs) if isinstance(x, Tensor) and _belongs_to_model(x)
    ]
    varying = [i for i, node in enumerate(placeholders) if node.users and i not in held]
    by_module: dict[tuple[int, ...], GraphRunner] = {}

    def run(*args: Any) -> Any:
        key = tuple([id(args[i]) for i in held])
        runner = by_module.get(key)
        if not runner:
            arguments = [arg if i in held else None for i, arg in enumerate(args)]
            runner = by_module[key] = GraphRunner(graph, arguments, varying)
            if len(by_module) > _MOST_MODULES_PER_GRAPH:
                del by_module[next(iter(by_module))]
        return runner.run([args[i] for i in varying], {})

    return run
