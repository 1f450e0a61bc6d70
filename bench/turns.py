"""Timing contenders that take turns in one process."""

import ctypes
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

Work = Callable[[], Any]


def cpu_seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def gpu_seconds(work: Work, ballast: Any) -> float:
    """Reading the ballast empties L2, and keeps the GPU busy until the work is launched."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    ballast.sum()
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def shares_of_copy(work: dict[str, Work], traffic: int) -> dict[str, float]:
    """The time of a GPU's copy that moves so many bytes, over that of each contender."""
    ballast, source = torch.ones(2**28, device="cuda"), torch.randn(traffic // 8, device="cuda")
    target = torch.empty_like(source)
    copies = [lambda: target.copy_(source), lambda: torch.neg(source, out=target)]
    turns = [[gpu_seconds(run, ballast) for run in (*copies, *work.values())] for _ in range(11)]
    times = list(map(statistics.median, zip(*turns, strict=True)))
    copy, others = min(times[:2]), times[2:]
    return {who: copy / seconds for who, seconds in zip(work, others, strict=True)}


def keep_freed_memory() -> None:
    """Has malloc() reuse its blocks, so that no contender's result costs page faults."""
    trim_threshold, mmap_max = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(trim_threshold, 2**31 - 1)
    mallopt(mmap_max, 0)
