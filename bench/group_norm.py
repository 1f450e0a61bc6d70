"""Times group norm beside PyTorch, alone and with a SiLU after it.

    python bench/group_norm.py [2x320@64/32 ...]

The contenders take turns in one process, and each result is checked first. A figure is PyTorch's
median time over Heddle's.
"""

import argparse
from statistics import geometric_mean, median
from typing import Any

import torch
from tables import print_header, print_row, this_machine
from torch.nn import functional
from turns import Work, cpu_seconds, keep_freed_memory

import heddle

LAYERS = ("2x320@64/32", "2x1280@16/32", "1x128@256/32", "16x256@14/32", "1x32@64x64x64/32")


def tensor(layer: str, channels_last: bool) -> tuple[Any, int]:
    """x, and the number of groups."""
    counts, size, groups = layer.replace("/", "@").split("@")
    sizes = size.split("x") if "x" in size else [size, size]
    x = torch.randn(*map(int, [*counts.split("x"), *sizes])) + 1
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x, int(groups)


def contenders(x: Any, groups: int, backward: bool, post_ops: list[str]) -> tuple[Work, Work]:
    weight, bias = torch.rand(2, x.shape[1]) + 0.5
    leaves = [t.detach().requires_grad_(backward) for t in (x, weight, bias)]

    def theirs() -> Any:
        y = functional.group_norm(leaves[0], groups, *leaves[1:])
        return functional.silu(y, inplace=not backward) if post_ops else y

    if not backward:
        return lambda: heddle.group_norm(x, groups, weight, bias, post_ops=post_ops), theirs
    y, dy = theirs(), torch.randn_like(x)
    _, mean, invstd = heddle.group_norm_training(x, groups)
    return (
        lambda: heddle.group_norm_backward(dy, x, weight, bias, mean, invstd, post_ops)[0],
        lambda: torch.autograd.grad(y, leaves, dy, retain_graph=True)[0],
    )


def gain(ours: Work, theirs: Work) -> float:
    """Each is timed after a run of its own, so that neither pays for the other's caches."""
    expected = theirs()
    assert (ours() - expected).norm() <= 1e-3 * expected.norm()
    turns = [[[cpu_seconds(run) for _ in range(2)][1] for run in (ours, theirs)] for _ in range(7)]
    own, other = map(median, zip(*turns, strict=True))
    return float(other / own)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("layers", nargs="*", default=LAYERS, help="BATCHxCHANNELS@SIZE/GROUPS")
    layers = parser.parse_args().layers
    keep_freed_memory()
    heddle.set_num_threads(torch.get_num_threads())
    print(this_machine())
    print_header("Pass", "Layout", *layers, "Mean")
    for name in "Forward", "Forward with SiLU", "Backward", "Backward with SiLU":
        how = "Backward" in name, ["silu"] if "SiLU" in name else []
        for layout in "NCHW", "NHWC":
            gains = [gain(*contenders(*tensor(layer, layout == "NHWC"), *how)) for layer in layers]
            print_row(
                name, layout, *(f"{g:.2f}" for g in gains), f"**{geometric_mean(gains):.2f}**"
            )


if __name__ == "__main__":
    main()
