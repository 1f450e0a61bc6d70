"""Times Python calls of a layer so small that nearly all of the time is overhead.

Each figure is a whole call, the kernel included, so it bounds the overhead from above.
"""

import statistics
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import heddle

CALLS, ROUNDS = 500, 31


def calls_on(kind: str, convert: Callable[[np.ndarray], Any]) -> dict[str, Callable[[], Any]]:
    weight = convert(np.ones((16, 16, 1, 1), np.float32))
    x = convert(np.ones((1, 2, 2, 16), np.float32).transpose(0, 3, 1, 2))
    rows, row = convert(np.ones((4, 16), np.float32)), convert(np.ones(16, np.float32))
    conv = heddle.Conv2d(weight)
    out = conv(x)
    return {
        f"{kind}: conv(x)": lambda: conv(x),
        f"{kind}: conv(x, out=out)": lambda: conv(x, out=out),
        f"{kind}: conv2d(x, weight)": lambda: heddle.conv2d(x, weight),
        f"{kind}: layer_norm(rows, row, row)": lambda: heddle.layer_norm(rows, row, row),
        f"{kind}: layer_norm_backward(rows, rows, row)": lambda: heddle.layer_norm_backward(
            rows, rows, row
        ),
        f"{kind}: batch_norm_training(x, row, row)": lambda: heddle.batch_norm_training(
            x, row, row
        ),
        f"{kind}: compare_and_bitpack(rows, 0)": lambda: heddle.compare_and_bitpack(rows, 0),
    }


def main() -> None:
    calls = calls_on("NumPy", np.asarray) | calls_on("PyTorch", torch.from_numpy)
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            times[name].append(timeit.timeit(call, number=CALLS) / CALLS)
    for name, seconds in times.items():
        print(f"{name:48}{1e6 * statistics.median(seconds):6.2f} us")


if __name__ == "__main__":
    main()
