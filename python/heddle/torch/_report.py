"""What ran where in a model's last pass, with which plan, and why not on Heddle."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from torch import nn

from heddle._explanation import Explanation
from heddle.torch import _backend
from heddle.torch._forward import Forward
from heddle.torch._program import Program, Segment
from heddle.torch._routes import Placement
from heddle.torch._runner import Runner
from heddle.torch._steps import Step


class Row(NamedTuple):
    layer: str
    """Its name in named_modules()."""
    operation: str
    runs_on: Literal["heddle", "pytorch", ""]
    """Empty if it has not run, and for a module whose parts have rows of their own."""
    note: str
    """The algorithm, what it is fused into, or why it is not on Heddle."""
    plan: Explanation | None = None


class Report(str):
    """A table as text, which also holds its rows."""

    rows: tuple[Row, ...]

    __repr__ = str.__str__


_Names = Mapping[int, str]
"""Of modules and their tensors, by id."""


def _placed(layer: str, operation: str, placement: Placement) -> Row:
    if isinstance(placement, str):
        return Row(layer, operation, "pytorch", placement)
    plan = placement()
    return Row(layer, operation, "heddle", plan.algorithm, plan)


def _name(step: Step, names: _Names) -> str:
    """Dynamo's graphs have no modules, but their weights tell."""
    owners = [value.stored for value in step.operands() if value.stored is not None]
    return names.get(id(step.module)) or next((names[id(t)] for t in owners if id(t) in names), "")


def _fused(step: Step, into: Step, names: _Names) -> Row:
    return Row(
        _name(step, names), step.name, "heddle", f"fused into {_name(into, names) or into.name}"
    )


def _segment_rows(segment: Segment, number: int, names: _Names) -> Iterator[tuple[Step, Row]]:
    for i, layer in enumerate(segment.layers):
        head, *rest = layer.steps
        plan = segment.sequence.explain(len(segment.inputs) + i)
        note = f"{plan.algorithm}, in sequence {number}" if plan else f"in sequence {number}"
        yield head, Row(_name(head, names), head.name, "heddle", note, plan)
        yield from ((step, _fused(step, head, names)) for step in rest)


def _program_rows(program: Program, name: str, names: _Names) -> list[Row]:
    names = {**names, id(None): name}  # for the steps of the recorded module's own code
    rows = {step: _fused(step, norm, names) for step, norm in program.fused.items()}
    for number, segment in enumerate(program.segments(), 1):
        rows.update(_segment_rows(segment, number, names))
    for step in program.parts:
        if isinstance(step, Step):
            rows[step] = _placed(_name(step, names), step.name, step.placement)
    return [rows[step] for step in program.trace.steps if step in rows]


def _runner_rows(runner: Runner, name: str, names: _Names) -> list[Row]:
    if isinstance(runner.last, Program):
        return _program_rows(runner.last, name, names)
    return [_placed(name, *entry) for entry in runner.placements.items()]


def _module_rows(module: nn.Module, names: _Names, has_run: bool) -> Iterator[Row]:
    name, kind, forward = names[id(module)], type(module).__name__, vars(module).get("forward")
    children = list(module.children())
    rows, why = [], "Heddle has no such layer" if has_run else "not run yet"
    if isinstance(forward, Forward):
        rows = _runner_rows(forward, name, names)
        if isinstance(forward.last, Program):
            yield from rows
            return
        has_run, why = bool(forward.last), forward.last or "not run yet"
        if children and has_run:
            yield Row(name, kind, "", f"runs part by part: {why}")
    yield from rows
    if not (rows or children):
        yield Row(name, kind, "pytorch" if has_run else "", why)
    for child in children:
        yield from _module_rows(child, names, has_run)


def _rows(model: nn.Module) -> list[Row]:
    model = getattr(model, "_orig_mod", model)  # which torch.compile() has wrapped
    names = {id(module): name for name, module in model.named_modules()}
    for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
        names[id(tensor)] = name.rpartition(".")[0]
    graphs = [r for r in _backend.runners if any(id(t) in names for t in r.arguments)]
    if graphs:
        return [row for runner in graphs for row in _runner_rows(runner, "", names)]
    if not any(isinstance(vars(module).get("forward"), Forward) for module in model.modules()):
        return [
            Row(
                "", type(model).__name__, "pytorch", "not optimized, or nothing in it is for Heddle"
            )
        ]
    return list(_module_rows(model, names, has_run=False))


def report(model: nn.Module) -> Report:
    """Layer by layer, what ran where in the last pass of a model that was optimized or compiled."""
    rows = _rows(model)
    lines = [("layer", "operation", "runs on", "plan, or why not"), *(row[:4] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    result = Report("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
    result.rows = tuple(rows)
    return result
