"""The best that this machine has been seen to do, in arithmetic and in moving memory."""

import functools
import timeit
from collections.abc import Callable
from typing import Literal

import numpy as np
import torch

import heddle
from heddle._core import get_num_threads

_LEAST_COPY = 1 << 20  # in a smaller one, the call itself takes most of the time
_LARGEST_COPY = 1 << 27  # which is past the caches


def _best_seconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=20))


@functools.cache
def _multiply_adds_per_second(threads: int) -> float:
    """A product whose operands stay in each core's own cache."""
    channels, pixels = 256, 1536 * threads
    layer = heddle.Conv2d(np.full((channels, channels, 1, 1), 0.5, np.float32))
    x, y = np.ones((2, 1, 1, pixels, channels), np.float32).transpose(0, 1, 4, 2, 3)
    return channels * channels * pixels / _best_seconds(lambda: layer(x, out=y))


@functools.cache
def _bytes_per_second(threads: int, moved: int) -> float:
    """Of a copy that reads and writes so many bytes together, in whichever cache holds them."""
    source, copy = torch.ones(2, moved // 8, dtype=torch.float32, device="cpu")
    return moved / _best_seconds(lambda: copy.copy_(source))


def least_seconds(
    multiply_adds: float, moved: int
) -> tuple[Literal["arithmetic", "memory", ""], float]:
    """For work that reads and writes so many bytes: which limit takes longer, and how long."""
    if not (multiply_adds or moved):
        return "", 0.0
    threads = get_num_threads()
    similar = min(max(1 << moved.bit_length() >> 1, _LEAST_COPY), _LARGEST_COPY)
    computing = multiply_adds / _multiply_adds_per_second(threads)
    moving = moved / _bytes_per_second(threads, similar)
    return ("arithmetic", computing) if computing > moving else ("memory", moving)
