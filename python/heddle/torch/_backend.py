"""torch.compile(model, backend="heddle")."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from heddle.torch._dynamo import guard_everything
from heddle.torch._program import Program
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
    if not program.first_weight:
        return program.run
    function, place = program.compile_id.frame_id, program.first_weight[0]

    def run(*inputs: Any) -> Any:
        last_programs.setdefault(inputs[place].untyped_storage(), {})[function] = program
        return program.run(*inputs)

    return run
