"""The peak of a contender's resident memory."""

import ctypes
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import models
from contenders import INFERENCE, TRAINING


def resident_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def reset_peak() -> float:
    """Gives the megabytes that are in use now."""
    ctypes.CDLL(None).malloc_trim(0)  # or later calls would reuse what is freed but resident
    Path("/proc/self/clear_refs").write_text("5")
    return resident_megabytes("VmRSS")


def in_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def _measure(network: str, batch: int, train: bool, name: str) -> float:
    model, x = models.create(network), models.example(network, batch)
    work = (TRAINING if train else INFERENCE)[name](model, x, Path())
    weights = sum(tensor.nbytes for tensor in model.state_dict().values()) / 2**20
    before = reset_peak()
    for _ in range(3):
        work()
    return resident_megabytes("VmHWM") - before + weights


def peak_megabytes(network: str, batch: int, train: bool, name: str) -> float:
    """The weights, and what a fresh process takes beyond them in its first three calls."""
    return in_fresh_process(_measure, network, batch, train, name)
