"""Times group norm beside PyTorch, alone and with a SiLU after it.

    python bench/group_norm.py [--device cuda] [2x320@64/32 ...]

The contenders take turns in one process, and each result is checked first. On the CPU a figure is
PyTorch's median time over Heddle's. On a GPU it is a share, with the SiLU: the time of
a copy that moves each tensor once, over Heddle's, with a cold L2. PyTorch's stands in brackets.
"""

import argparse
from collections.abc import Sequence
from itertools import product
from statistics import geometric_mean, median
from typing import Any

import torch
from tables import print_header, print_row, this_machine
from torch.nn import functional
from turns import Work, cpu_seconds, keep_freed_memory, shares_of_copy

import heddle

LAYERS = ("2x320@64/32", "2x1280@16/32", "1x128@256/32", "16x256@14/32", "1x32@64x64x64/32")
GPU_LAYERS = (  # of Stable Diffusion's U-Nets and autoencoder
    *("8x320@64/32", "2x1280@32/32", "1x128@1024/32", "1x512@256/32"),
    *("2x320@128/32", "2x960@64/32", "16x1280@16/32", "4x256@256/32"),
)


def tensor(layer: str, channels_last: bool, device: str = "cpu") -> tuple[Any, int]:
    """x, and the number of groups."""
    counts, size, groups = layer.replace("/", "@").split("@")
    sizes = size.split("x") if "x" in size else [size, size]
    x = torch.randn(*map(int, [*counts.split("x"), *sizes]), device=device) + 1
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x, int(groups)


def contenders(x: Any, groups: int, backward: bool, post_ops: list[str]) -> tuple[Work, Work]:
    weight, bias = torch.rand(2, x.shape[1]).to(x) + 0.5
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


def shares(layer: str, dtype: str, channels_last: bool, backward: bool) -> list[float]:
    """Heddle's and PyTorch's."""
    x, groups = tensor(layer, channels_last, "cuda")
    x = x.to(getattr(torch, dtype))
    ours, theirs = contenders(x, groups, backward, ["silu"])
    expected = theirs().float()
    assert (ours() - expected).norm() <= 1e-2 * expected.norm()
    work = {"heddle": ours, "torch": theirs}
    return list(shares_of_copy(work, (2 + backward) * x.nbytes).values())


def time_on_gpu(layers: Sequence[str]) -> None:
    print(torch.cuda.get_device_name())
    print_header("Pass", "dtype", "Layout", *layers, "Mean")
    rows = product(("Forward", "Backward"), ("bfloat16", "float32"), ("NCHW", "NHWC"))
    for name, dtype, layout in rows:
        pairs = [shares(layer, dtype, layout == "NHWC", name == "Backward") for layer in layers]
        mean, peer = map(geometric_mean, zip(*pairs, strict=True))
        cells = (f"{ours:.2f} ({theirs:.2f})" for ours, theirs in pairs)
        print_row(name, dtype, layout, *cells, f"**{mean:.2f}** ({peer:.2f})")


def time_on_cpu(layers: Sequence[str]) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("layers", nargs="*", help="BATCHxCHANNELS@SIZE/GROUPS")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    if options.device == "cuda":
        time_on_gpu(options.layers or GPU_LAYERS)
    else:
        time_on_cpu(options.layers or LAYERS)


if __name__ == "__main__":
    main()
