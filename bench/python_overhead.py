"""Times Python calls of a layer so small that nearly all of the time is overhead.

Each figure is a whole call, the kernel included, so it bounds the overhead from above.
"""

import statistics
import timeit
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from tables import print_header, print_row

import heddle

CALLS, ROUNDS = 500, 31


def calls_on(convert: Callable[[np.ndarray], Any]) -> dict[str, Callable[[], Any]]:
    weight = convert(np.ones((16, 16, 1, 1), np.float32))
    x = convert(np.ones((1, 2, 2, 16), np.float32).transpose(0, 3, 1, 2))
    rows, row = convert(np.ones((4, 16), np.float32)), convert(np.ones(16, np.float32))
    conv = heddle.Conv2d(weight)
    out = conv(x)
    return {
        "`conv(x)`": lambda: conv(x),
        "`conv(x, out=out)`": lambda: conv(x, out=out),
        "`conv2d(x, weight)`, which also packs": lambda: heddle.conv2d(x, weight),
        "`layer_norm`": lambda: heddle.layer_norm(rows, row, row),
        "`layer_norm_backward`": lambda: heddle.layer_norm_backward(rows, rows, row),
        "`batch_norm_training`": lambda: heddle.batch_norm_training(x, row, row),
        "`compare_and_bitpack`": lambda: heddle.compare_and_bitpack(rows, 0),
    }


def main() -> None:
    kinds = {"NumPy": calls_on(np.asarray), "PyTorch": calls_on(torch.from_numpy)}
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for kind, calls in kinds.items():
            for name, call in calls.items():
                times[name, kind].append(timeit.timeit(call, number=CALLS) / CALLS)
    print_header("Call", *kinds)
    for name in kinds["NumPy"]:
        print_row(name, *(f"{1e6 * statistics.median(times[name, kind]):.1f} µs" for kind in kinds))


if __name__ == "__main__":
    main()
