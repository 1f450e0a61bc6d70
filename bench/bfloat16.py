"""Times convolution in bfloat16 beside PyTorch's, and beside Heddle's own in float32.

    python bench/bfloat16.py [--batch N] [--nchw] [--no-pytorch] [64:128@56k3s2g1 ...]

A layer is INPUTS:OUTPUTS@SIZE, its kernel, stride and groups. The contenders take turns in one
process, and each result is checked first. A figure is the other's median time over Heddle's.
"""

import argparse
import re
from statistics import geometric_mean, median
from typing import Any

import torch
from tables import print_header, print_row, this_machine
from turns import Work, cpu_seconds, keep_freed_memory

import heddle

LAYERS = (
    "64:64@56k3s1g1",
    "128:128@112k3s1g1",
    "256:256@14k3s1g1",
    "64:256@56k1s1g1",
    "1024:256@14k1s1g1",
    "3:64@224k7s2g1",
    "144:144@56k3s1g144",
)
PASSES = "Forward", "Backward data", "Backward weights"


def heddle_passes(x: Any, weight: Any, dy: Any, layer: dict[str, Any]) -> list[Work]:
    packed = heddle.Conv2d(weight, **layer)
    return [
        lambda: packed(x),
        lambda: heddle.conv2d_backward_data(dy, weight, x.shape, **layer),
        lambda: heddle.conv2d_backward_weights(x, dy, weight.shape, bias_grad=False, **layer)[0],
    ]


def pytorch_passes(x: Any, weight: Any, dy: Any, layer: dict[str, Any]) -> list[Work]:
    return [
        lambda: torch.nn.functional.conv2d(x, weight, **layer),
        lambda: torch.nn.grad.conv2d_input(x.shape, weight, dy, **layer),
        lambda: torch.nn.grad.conv2d_weight(x, weight.shape, dy, **layer),
    ]


def gains(ours: Work, others: list[Work]) -> list[float]:
    result = ours().float()
    for other in others:
        assert (other().float() - result).norm() <= 2e-2 * result.norm()
    turns = [[cpu_seconds(run) for run in (ours, *others)] for _ in range(9)]
    own, *theirs = map(median, zip(*turns, strict=True))
    return [seconds / own for seconds in theirs]


def measure(name: str, options: argparse.Namespace) -> list[float]:
    """For each pass, the gain over float32 and then that over PyTorch."""
    inputs, outputs, size, kernel, stride, groups = map(int, re.findall(r"\d+", name))
    layer = {"stride": stride, "padding": kernel // 2, "groups": groups}
    x = torch.randn(options.batch, inputs, size, size)
    weight = torch.randn(outputs, inputs // groups, kernel, kernel)
    dy = torch.randn_like(
        heddle.conv2d(x, weight, stride=stride, padding=kernel // 2, groups=groups)
    )
    layout = torch.contiguous_format if options.nchw else torch.channels_last
    narrow = [t.to(torch.bfloat16, memory_format=layout) for t in (x, weight, dy)]
    peers = [heddle_passes(*(t.float() for t in narrow), layer)]
    if options.pytorch:
        peers.append(pytorch_passes(*narrow, layer))
    by_pass = zip(heddle_passes(*narrow, layer), *peers, strict=True)
    return [gain for ours, *others in by_pass for gain in gains(ours, others)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("layers", nargs="*", default=LAYERS)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--nchw", action="store_true")
    parser.add_argument("--no-pytorch", dest="pytorch", action="store_false")
    options = parser.parse_args()
    keep_freed_memory()
    print(this_machine())
    peers = ["float32", "PyTorch"][: 1 + options.pytorch]
    print_header("Layer", *(f"{name}, {peer}" for name in PASSES for peer in peers))
    rows = []
    for name in options.layers:
        rows.append(measure(name, options))
        print_row(name, *(f"{gain:.2f}" for gain in rows[-1]))
    print_row("Mean", *(f"**{geometric_mean(column):.2f}**" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
