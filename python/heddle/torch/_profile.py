"""profile(): where the time of a model's pass goes."""

import json
import os
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import nn

from heddle.torch._limits import least_seconds
from heddle.torch._report import table
from heddle.torch._timeline import Span, record

_WARM_UP_CALLS = 3
_TIMED_CALLS = 9


class Timing(NamedTuple):
    layer: str
    """Its name in named_modules(). Of fused layers, the first."""
    operation: str
    runs_on: Literal["heddle", "pytorch", "python"]
    """The last is for what lies between the calls: the model's own code, and Heddle's checks."""
    algorithm: str
    seconds: float
    multiply_adds: float
    bytes: int
    limit: Literal["arithmetic", "memory", ""]
    """What would keep this machine from doing it faster."""
    share_of_limit: float
    """The time at that limit, over `seconds`. Winograd's algorithm can pass 1."""


class Profile(str):
    """A summary and a table as text. It also holds the table's rows, and the time of the pass."""

    rows: tuple[Timing, ...]
    seconds: float

    __repr__ = str.__str__

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the rows one after another in Chrome's trace format, which Perfetto opens."""
        events, start = [], 0.0
        for row in self.rows:
            name, length = row.layer or row.operation, 1e6 * row.seconds
            place = {"ph": "X", "pid": 1, "tid": 1, "ts": start, "dur": length}
            events.append({"name": name, "cat": row.runs_on, **place, "args": row._asdict()})
            start += length
        Path(path).write_text(json.dumps({"traceEvents": events}), encoding="utf-8")


def _timing(spans: Sequence[Span]) -> Timing:
    """Of one piece of work, from each of the calls."""
    span, seconds = spans[0], statistics.median(span.seconds for span in spans)
    limit, least = least_seconds(span.multiply_adds, span.bytes)
    share = least / seconds if seconds else 0.0
    return Timing(*span[:4], seconds, span.multiply_adds, span.bytes, limit, share)


def _cells(row: Timing, total: float) -> tuple[str, ...]:
    near = f"{row.share_of_limit:4.0%} of {row.limit}" if row.limit else ""
    times = f"{1000 * row.seconds:8.3f}", f"{row.seconds / total:5.1%}"
    return row.layer, row.operation, row.runs_on, row.algorithm, *times, near


def _lines(rows: Sequence[Timing], total: float) -> Iterator[str]:
    by_runner = {
        name: 1000 * sum(row.seconds for row in rows if row.runs_on == name.lower())
        for name in ("Heddle", "PyTorch", "Python")
    }
    parts = ", ".join(f"{time:.3f} ms in {name}" for name, time in by_runner.items())
    yield f"A pass takes {1000 * total:.3f} ms: {parts}.\n"
    heading = "layer", "operation", "runs on", "algorithm", "      ms", "share", "limit"
    yield from table([heading, *(_cells(row, total) for row in rows)])


def profile(model: Callable[..., Any], /, *inputs: Any, **keywords: Any) -> Profile:
    """Times each layer of a model that was optimized or compiled, under torch.no_grad().

    It calls the model a dozen times on these inputs, and takes medians. The first profile also
    takes a second or so to measure the machine's limits.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model is a {type(model).__name__}, but must be a torch.nn.Module")
    with torch.no_grad():
        for _ in range(_WARM_UP_CALLS):
            model(*inputs, **keywords)
        calls = [record(model, inputs, keywords) for _ in range(_TIMED_CALLS)]
    work = [span[:4] for span in calls[-1]]  # which a model may choose anew in each call
    alike = [spans for spans in calls if [span[:4] for span in spans] == work]
    rows = tuple(map(_timing, zip(*alike, strict=True)))
    total = sum(row.seconds for row in rows)
    result = Profile("\n".join(_lines(rows, total)))
    result.rows, result.seconds = rows, total
    return result
