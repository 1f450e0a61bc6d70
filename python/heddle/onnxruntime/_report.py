"""What a session runs on Heddle, and why not the rest."""

import ctypes
import functools
import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from heddle.onnxruntime._plugin import LABEL, PROVIDER, entry_of, library_path, onnxruntime

_labelling = threading.Lock()


class Node(NamedTuple):
    name: str
    """Or that of its first output, if it has none."""
    operation: str
    runs_on: Literal["heddle", "onnxruntime"]
    region: int | None
    note: str
    """Why it is not on Heddle."""


class Step(NamedTuple):
    """What a region did in one go in its last run: one node, several fused ones, or a copy."""

    region: int
    node: str
    algorithm: str
    seconds: float | None
    """With the option `profile`."""


class Report(str):
    """A summary as text. It also holds what that is made from."""

    nodes: tuple[Node, ...]
    """As ONNX Runtime offered them, after its constant folding and before its fusions."""
    steps: tuple[Step, ...]
    regions: int
    plans: int
    """How many the regions have made so far."""
    packed_bytes: int
    fallbacks: int
    """How often a region has had sizes that only ONNX Runtime's kernels could run."""

    __repr__ = str.__str__


@functools.cache
def _plugin() -> ctypes.CDLL:
    plugin = ctypes.CDLL(library_path())
    plugin.heddle_onnxruntime_report.restype = ctypes.c_void_p
    return plugin


def _label(session: onnxruntime.InferenceSession) -> str | None:
    """Sessions may share their options' label. From 1.24 on, one can be given its own."""
    if not hasattr(session, "set_ep_dynamic_options"):
        return entry_of(session.get_session_options(), LABEL)
    label = uuid.uuid4().hex
    session.set_ep_dynamic_options({LABEL: label})
    return label


def _rows(session: onnxruntime.InferenceSession) -> list[list[str]]:
    """provider/report.h describes them."""
    if PROVIDER not in session.get_providers():
        return []
    with _labelling:
        size, label = ctypes.c_size_t(), _label(session) or ""
        address = _plugin().heddle_onnxruntime_report(label.encode(), ctypes.byref(size))
    if not address:
        raise ValueError(f"this session's provider is not from {library_path()}")
    fields = ctypes.string_at(address, size.value).decode(errors="replace").split("\0")[:-1]
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return [fields[start : start + 5] for start in range(0, len(fields), 5)]


def _nodes(rows: list[list[str]]) -> tuple[Node, ...]:
    """ONNX Runtime may offer a node several times. Its first reason is the one that counts."""
    nodes: dict[tuple[str, str], Node] = {}
    for _, region, name, operation, note in rows:
        seen = nodes.get((name, operation))
        if int(region) >= 0:
            nodes[name, operation] = Node(name, operation, "heddle", int(region), "")
        elif note and not operation.startswith(PROVIDER) and not (seen and not seen.note):
            nodes[name, operation] = Node(name, operation, "onnxruntime", None, note)
    return tuple(nodes.values())


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def _region_lines(whole: Report, region: int) -> Iterator[str]:
    operations = Counter(node.operation for node in whole.nodes if node.region == region)
    yield f"Region {region}: {_tally(operations)}"
    steps = [step for step in whole.steps if step.region == region]
    for algorithm, count in Counter(step.algorithm for step in steps).most_common():
        times = [step.seconds for step in steps if step.algorithm == algorithm and step.seconds]
        yield f"  {count:4} {algorithm}" + (f", {sum(times) * 1e3:.2f} ms" if times else "")


def _lines(whole: Report) -> Iterator[str]:
    left = [node for node in whole.nodes if node.region is None]
    yield (
        f"Heddle runs {len(whole.nodes) - len(left)} of {_counted(len(whole.nodes), 'node')}, in "
        f"{_counted(whole.regions, 'region')}, with {whole.packed_bytes / 2**20:.1f} MiB of packed "
        "weights."
    )
    for region in range(whole.regions):
        yield from _region_lines(whole, region)
    if whole.fallbacks:
        yield f"{_counted(whole.fallbacks, 'run')} of a region fell back to ONNX Runtime's kernels."
    if left:
        yield "Left to ONNX Runtime:"
    for note, _ in Counter(node.note for node in left).most_common():
        yield f"  {_tally(Counter(node.operation for node in left if node.note == note))}: {note}"


def report(session: onnxruntime.InferenceSession) -> Report:
    """Which nodes Heddle runs, with which algorithms in the last run, and why not the others."""
    rows = _rows(session)
    regions = [row for row in rows if row[0] == "region"]
    steps = [
        Step(int(region), node, algorithm, float(seconds) if seconds else None)
        for kind, region, node, algorithm, seconds in rows
        if kind == "step"
    ]
    facts = Report()
    facts.nodes = _nodes([row for row in rows if row[0] == "node"])
    facts.steps = tuple(sorted(steps, key=lambda step: step.region))
    facts.regions = len(regions)
    facts.plans = sum(int(row[2]) for row in regions)
    facts.packed_bytes = sum(int(row[3]) for row in regions)
    facts.fallbacks = sum(int(row[4]) for row in regions)
    if PROVIDER in session.get_providers():
        result = Report("\n".join(_lines(facts)))
    else:
        result = Report(
            "Heddle is not among this session's providers. Make it with "
            "heddle.onnxruntime.InferenceSession, or with add_to_options() and no `providers`."
        )
    vars(result).update(vars(facts))
    return result
