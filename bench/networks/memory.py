"""The peak of a contender's resident memory."""

import ctypes
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import models
import torch
from contenders import INFERENCE, TRAINING


def _resident_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def _measure(network: str, batch: int, train: bool, name: str) -> float:
    model, x = models.create(network), torch.randn(batch, 3, 224, 224)
    work = (TRAINING if train else INFERENCE)[name](model, x, Path())
    weights = sum(tensor.nbytes for tensor in model.state_dict().values()) / 2**20
    ctypes.CDLL(None).malloc_trim(0)  # or the calls would reuse what is freed but resident
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _resident_megabytes("VmRSS")
    for _ in range(3):
        work()
    return _resident_megabytes("VmHWM") - before + weights


def peak_megabytes(network: str, batch: int, train: bool, name: str) -> float:
    """The weights, and what a fresh process takes beyond them in its first three calls."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, network, batch, train, name).result()
