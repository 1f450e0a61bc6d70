"""What ran where in a model's last pass, with which plan, and why not on Heddle."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Literal, NamedTuple

from torch import nn
from torch._C import _has_storage

from heddle._core import SequencePlan
from heddle._explanation import Explanation
from heddle.torch._backend import last_programs
from heddle.torch._forward import Forward
from heddle.torch._program import Program
from heddle.torch._reasons import NO_SUCH_OPERATION, Reason
from heddle.torch._routing import is_linear
from heddle.torch._segment import Segment
from heddle.torch._steps import Step

_APART = "runs part by part: "
_NOT_RUN = "not run yet"
_NOT_OPTIMIZED = Reason(
    "it is not optimized, or nothing in it is for Heddle", "Call heddle.torch.optimize(model)."
)
_READ_IN_FULL = Reason(
    "Some weights are read in full before each call, as something else holds their memory",
    "Delete old arrays and state_dicts of them, or set p.data = p.data.clone().",
)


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
    """A summary and a table as text. It also holds the summary's figures and the table's rows."""

    rows: tuple[Row, ...]
    share: float
    """Of the multiply-adds in convolutions, matrix products and attention, what ran on Heddle."""
    packed_bytes: int

    __repr__ = str.__str__


class _Entry(NamedTuple):
    row: Row
    multiply_adds: int = 0
    remark: str = ""
    """Why it runs slower than it could, whoever runs it."""


def joined(module: str, layer: str) -> str:
    return ".".join(filter(None, (module, layer)))


def _fused(step: Step, into: Step, module: str) -> Row:
    note = f"fused into {joined(module, into.layer) or into.operation}"
    return Row(joined(module, step.layer), step.operation, "heddle", note)


def _single(step: Step, module: str) -> Row:
    if step.fused_into and not isinstance(step.fused_into.placement, str):
        return _fused(step, step.fused_into, module)
    name, placement = joined(module, step.layer), (step.fused_into or step).placement
    if isinstance(placement, str):
        return Row(name, step.operation, "pytorch", placement)
    plan = placement()
    return Row(name, step.operation, "heddle", plan.algorithm, plan)


def _one_by_one(why: str) -> str:
    return why and Reason(f"Layers run one by one, as {why}", getattr(why, "advice", ""))


def _sequence_rows(
    segment: Segment, plan: SequencePlan, place: str, module: str
) -> dict[Step, Row]:
    owners = {value: step for step, values in segment.steps.items() for value in values}
    heads = [owners.get(value) for _, value, _, _ in plan.steps()]
    rows = {}
    for step, values in segment.steps.items():
        doers = [heads[i] for i in map(plan.step_of, values) if i >= 0]
        if doers and doers[0] and step not in doers and not step.multiply_adds:
            rows[step] = _fused(step, doers[0], module)
            continue
        conv = next(filter(None, map(plan.explain, values)), None) if step.multiply_adds else None
        note = f"{conv.algorithm}, {place}" if conv else place
        rows[step] = Row(joined(module, step.layer), step.operation, "heddle", note, conv)
    return rows


def _program_entries(program: Program, module: str) -> Iterator[_Entry]:
    rows: dict[Step, Row] = {}
    remarks = dict.fromkeys(program.steps[:1], _one_by_one(program.why_as_written))
    for number, segment in enumerate(program.segments, 1):
        last, first = segment.last, next(iter(segment.steps))
        if isinstance(last, str):
            remarks[first] = _one_by_one(last)
        elif plan := last.made.last_plan:
            remarks[first] = _READ_IN_FULL if last.watch.reads_much else ""
            rows |= _sequence_rows(segment, plan, f"in sequence {number}", module)
    for step in program.steps:
        row = rows.get(step) or _single(step, module)
        yield _Entry(row, step.multiply_adds, remarks.get(step, ""))


def _module_entries(name: str, module: nn.Module, has_run: bool) -> Iterator[_Entry]:
    kind, forward, children = type(module).__name__, vars(module).get("forward"), module._modules
    steps: Sequence[Step] = ()
    work = 0
    why: str = NO_SUCH_OPERATION if has_run else _NOT_RUN
    if isinstance(forward, Forward):
        last, steps = forward.last, list(forward.steps.values())
        if isinstance(last, Program):
            yield from _program_entries(last, name)
            return
        has_run, why = bool(last), last or _NOT_RUN
        if children and has_run:
            note = Reason(_APART + why, getattr(why, "advice", ""))
            yield _Entry(Row(name, kind, "", note))
        if has_run and isinstance(module, nn.Conv2d):
            work = forward.result_shape.numel() * prod(module.weight.shape[1:])
        elif has_run and is_linear(module) and forward.result_shape.numel():
            work = prod(forward.result_shape[:-1]) * prod(getattr(module.weight, "shape", ()))
    yield from (_Entry(_single(step, name), step.multiply_adds) for step in steps)
    if not (steps or children):
        yield _Entry(Row(name, kind, "pytorch" if has_run else "", why), work)
    for child_name, child in module.named_children():
        yield from _module_entries(joined(name, child_name), child, has_run)


def _compiled_programs(model: nn.Module) -> list[tuple[Program, str]]:
    """Those of torch.compile(), each with the module from which it names its layers."""
    found = []
    for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
        programs = last_programs.get(tensor.untyped_storage(), {}) if _has_storage(tensor) else {}
        for program in list(programs.values()):
            layer = program.first_weight[1] if program.first_weight else ""
            found.append((program, name.rpartition(".")[0].removesuffix(layer).rstrip(".")))
    return found


def _packed_bytes(programs: Sequence[Program], model: nn.Module) -> int:
    tensors = filter(_has_storage, [*model.parameters(), *model.buffers()])
    storages = {id(tensor.untyped_storage()) for tensor in tensors}
    segments = [segment for program in programs for segment in program.segments]
    sequences = {
        kept.made
        for segment in segments
        for kept in list(segment.kept.values())
        if any(id(storage()) in storages for storage in kept.storages)
    }
    return sum(sequence.packed_bytes() for sequence in sequences)


def _listed(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:4]) + (f" and {len(distinct) - 4} more" if distinct[4:] else "")


def _reasons(entries: Sequence[_Entry], total: int) -> Iterator[str]:
    """A line for each, from that which costs the most."""
    groups: dict[str, list[_Entry]] = {}
    for entry in entries:
        if entry.row.runs_on != "heddle" and entry.row.note != _NOT_RUN:
            groups.setdefault(entry.row.note, []).append(entry)
    for reason, group in sorted(groups.items(), key=lambda g: -sum(e.multiply_adds for e in g[1])):
        rows, work = [entry.row for entry in group], sum(entry.multiply_adds for entry in group)
        advice = getattr(reason, "advice", "") or "There is nothing to do."
        if not rows[0].runs_on:
            names = _listed([row.layer or "the model" for row in rows])
            yield f"- Part by part ({names}): {reason.removeprefix(_APART)}. {advice}"
            continue
        share = f", {work / total:.1%} of the multiply-adds" if work else ""
        count = f"{len(rows)} call{'s' * (len(rows) > 1)}{share}"
        yield f"- PyTorch runs {_listed([r.operation for r in rows])} ({count}): {reason}. {advice}"
    for remark in dict.fromkeys(entry.remark for entry in entries if entry.remark):
        yield f"- {remark}. {getattr(remark, 'advice', '')}".rstrip()


def table(lines: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def report(model: nn.Module) -> Report:
    """What ran where in the last pass of a model that was optimized or compiled."""
    model = getattr(model, "_orig_mod", model)  # which torch.compile() has wrapped
    forwards = [f for m in model.modules() if isinstance(f := vars(m).get("forward"), Forward)]
    programs = [program for f in forwards if f.capture for program in f.capture.programs]
    if compiled := _compiled_programs(model):
        entries = [entry for found in compiled for entry in _program_entries(*found)]
        programs += [program for program, _ in compiled]
    elif forwards:
        entries = list(_module_entries("", model, has_run=False))
    else:
        entries = [_Entry(Row("", type(model).__name__, "pytorch", _NOT_OPTIMIZED))]

    total = sum(entry.multiply_adds for entry in entries)
    ours = sum(entry.multiply_adds for entry in entries if entry.row.runs_on == "heddle")
    share, packed = ours / (total or 1), _packed_bytes(programs, model)
    rows = tuple(entry.row for entry in entries)
    opening = f"In the last call, Heddle ran {share:.1%} of the model's {total:,} multiply-adds."
    if not any(row.runs_on for row in rows):
        opening = "The model has not run yet."
    summary = opening, f"Packed weights take {packed / 1e6:,.1f} MB.", *_reasons(entries, total)
    lines = [("layer", "operation", "runs on", "plan, or why not"), *(row[:4] for row in rows)]
    result = Report("\n".join([*summary, "", *table(lines)]))
    result.rows, result.share, result.packed_bytes = rows, share, packed
    return result
