"""torch.compile(model, backend="heddle")."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from heddle.torch._dynamo import guard_everything
from heddle.torch._nodes import as_function
from heddle.torch._program import Program
from heddle.torch._routes import pytorch_is_plain
from heddle.torch._settings import Settings


class _Shared(Settings):
    modules_per_graph = 256  # as those of one class share their graphs


_settings = _Shared()

last_programs: weakref.WeakKeyDictionary[torch.UntypedStorage, dict[Any, Program]]
last_programs = weakref.WeakKeyDictionary()
"""For the report: by the storage of its first weight, the program that each function last ran."""


def backend(
    graph: fx.GraphModule, example_inputs: Sequence[Any], **_inductors: Any
) -> Callable[..., Any]:
    """The backend that torch.compile() knows as "heddle". It ignores `mode` and `options`."""
    guard_everything(graph.graph)
    program = Program(graph, _settings)
    function, first_weight = program.compile_id.frame_id, program.first_weight
    as_written = as_function(graph.graph, graph)

    def run(*inputs: Any) -> Any:
        if not pytorch_is_plain():  # Dynamo runs the same graph for forward-mode gradients, say
            return as_written(*inputs)
        if first_weight:
            storage = inputs[first_weight[0]].untyped_storage()
            last_programs.setdefault(storage, {})[function] = program
        return program.run(*inputs)

    return run
