"""Timing the pieces of one pass. Python's tracing hook does that, so that other passes pay nothing.

A graph's code makes one call in each line, and lists the step of each line in its globals. Outside
graphs, each module's own code is one piece. Sequences time their steps themselves.
"""

import sys
from collections.abc import Mapping, Sequence
from time import perf_counter
from types import FrameType
from typing import Any, Literal, NamedTuple

from torch import nn

from heddle._core import SequencePlan
from heddle.torch._forward import Forward
from heddle.torch._nodes import STEPS_BY_LINE
from heddle.torch._outline import Outline
from heddle.torch._program import Program
from heddle.torch._report import joined
from heddle.torch._sequence import profiling
from heddle.torch._steps import Step

_MODULE_CALL = nn.Module._call_impl.__code__


class Span(NamedTuple):
    layer: str
    operation: str
    runs_on: Literal["heddle", "pytorch", "python"]
    algorithm: str = ""
    multiply_adds: float = 0
    bytes: int = 0
    seconds: float = 0


_BETWEEN = Span("", "between the calls", "python")


def _of_steps(steps: Sequence[Step], layer: str, operation: str) -> Span:
    placements = [(step.fused_into or step).placement for step in steps]
    ours = [placement for placement in placements if not isinstance(placement, str)]
    work = sum(step.multiply_adds for step in steps), sum(step.bytes for step in steps)
    if ours:
        return Span(layer, operation, "heddle", ours[0]().algorithm, *work)
    return Span(layer, operation, "pytorch", "", *work)


def _of_sequence(
    module: str, outline: Outline, plan: SequencePlan, seconds: Sequence[float]
) -> list[Span]:
    calls: dict[int, list[tuple[str, str]]] = {}
    for value, node in enumerate(outline.nodes, outline.first_result):
        calls.setdefault(plan.step_of(value), []).append((node.layer, node.operation))
    spans = []
    for index, (algorithm, value, multiply_adds, moved) in enumerate(plan.steps()):
        is_result = value >= outline.first_result
        layer, first = (
            outline.nodes[value - outline.first_result][3:] if is_result else ("", "input")
        )
        operations = [operation for _, operation in dict.fromkeys(calls.get(index, [("", first)]))]
        figures = multiply_adds, moved, seconds[index]
        spans.append(
            Span(joined(module, layer), " + ".join(operations), "heddle", algorithm, *figures)
        )
    return spans


class _Recorder:
    """Each moment belongs to the innermost piece that is open."""

    def __init__(self, model: nn.Module) -> None:
        plain = getattr(model, "_orig_mod", model)  # which torch.compile() has wrapped
        self._names = {module: name for name, module in plain.named_modules()}
        self._modules = [""]
        self._pieces: list[tuple[Any, ...]] = []
        """For each, the name of the module that it is in, and a module, a step or a sequence."""
        self._seconds: list[float] = []
        self._open: list[int | None] = [None]
        """Their places. None stands for what lies between them."""
        self._between, self._since = 0.0, perf_counter()

    def _stop(self) -> None:
        elapsed, piece = perf_counter() - self._since, self._open[-1]
        if piece is None:
            self._between += elapsed
        else:
            self._seconds[piece] += elapsed

    def _add(self, *piece: Any) -> int:
        self._pieces.append((self._modules[-1], *piece))
        self._seconds.append(0.0)
        return len(self._pieces) - 1

    def on_call(self, frame: FrameType, event: str, _: object) -> Any:
        if STEPS_BY_LINE in frame.f_globals:
            self._stop()
            self._open.append(None)
            tracer = self._in_graph
        elif frame.f_code is _MODULE_CALL:
            self._stop()
            module, frame.f_trace_lines = frame.f_locals["self"], False
            self._modules.append(self._names.get(module, self._modules[-1]))
            self._open.append(self._add(module))
            tracer = self._in_module
        else:
            return None
        self._since = perf_counter()
        return tracer

    def _in_graph(self, frame: FrameType, event: str, _: object) -> Any:
        self._stop()
        if event == "return":
            self._open.pop()
        elif event == "line":
            step = frame.f_globals[STEPS_BY_LINE].get(frame.f_lineno)
            self._open[-1] = step and self._add(step)
        self._since = perf_counter()
        return self._in_graph

    def _in_module(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "return":
            self._stop()
            self._open.pop()
            self._modules.pop()
            self._since = perf_counter()
        return self._in_module

    def on_run(self, outline: Outline, plan: SequencePlan, seconds: list[float]) -> None:
        self._since += sum(seconds)
        self._add(outline, plan, seconds)

    def spans(self) -> list[Span]:
        self._stop()
        spans, between = [], self._between
        for (name, piece, *more), seconds in zip(self._pieces, self._seconds, strict=True):
            if more:
                spans += _of_sequence(name, piece, *more)
            elif isinstance(piece, Step):
                span = _of_steps([piece], joined(name, piece.layer), piece.operation)
                spans.append(span._replace(seconds=seconds))
            elif steps := _own_steps(piece):
                spans.append(_of_steps(steps, name, type(piece).__name__)._replace(seconds=seconds))
            else:
                between += seconds
        return [*spans, _BETWEEN._replace(seconds=between)]


def _own_steps(module: nn.Module) -> list[Step]:
    """Those of its own code, if that has run and does more than call other modules."""
    forward = vars(module).get("forward")
    is_optimized = isinstance(forward, Forward)
    if (is_optimized and isinstance(forward.last, Program)) or hasattr(module, "_orig_mod"):
        return []
    steps = list(forward.steps.values()) if is_optimized else []
    return steps or ([] if type(module) is nn.Sequential else [Step("", "")])


def record(model: nn.Module, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> list[Span]:
    """Calls the model once."""
    recorder, before = _Recorder(model), (sys.gettrace(), profiling.on_run)
    profiling.on_run = recorder.on_run
    sys.settrace(recorder.on_call)
    try:
        model(*inputs, **keywords)
    finally:
        sys.settrace(before[0])
        profiling.on_run = before[1]
    return recorder.spans()
