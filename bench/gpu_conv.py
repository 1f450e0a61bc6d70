"""Times convolution on a GPU beside PyTorch with cuDNN.

    python bench/gpu_conv.py [grouped 128x96@56k7/96 ...] [--passes ...] [--dtypes ...]

Give rows of the table, or layers as BATCHxINPUTS[>OUTPUTS]@SIZEkKERNEL[sSTRIDE][pPAD][/GROUPS].
A size or a kernel is square unless it is spelled out, as in 1x1000 or 96x96x96.

cuDNN has cudnn.benchmark and the better of its two layouts, and both have the same setting for
TF32. The contenders take turns in one process, with L2 emptied, and each result is checked first.
A gain is cuDNN's median time over Heddle's. The limit is the longer of a copy that moves each
tensor once, and the arithmetic: on CUDA cores for depthwise layers, and else on tensor cores.
"""

import argparse
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import Any

import torch
from tables import print_header, print_row
from turns import Work, gpu_seconds

import heddle

ROWS = {
    "depthwise-3": "128x144@56k3/144 128x96@112k3s2/96 128x32@112k3/32 128x960@7k3/960",
    "depthwise-5-7": "128x672@14k5/672 128x240@28k5/240 128x144@56k5s2/144 128x96@56k7/96 "
    "128x384@14k7/384",
    "depthwise-large": "128x128@56k13/128 128x256@28k31/256 64x512@14k27/512 32x96@56k5x51/96",
    "depthwise-3d": "2x32@96x96x96k3/32 2x64@64x64x64k5/64",
    "depthwise-1d": "64x512@1x1000k1x31/512 32x256@1x4000k1x15/256",
    "grouped": "128x128@56k3/32 128x512@14k3/32 128x216@28k3/9 128x256@56k3s2/32 128x1024@7k3/32",
    "few-channels": "128x3>64@224k7s2 32x3>32@640k3s2 8x64>3@512k3 128x3>96@224k4s4p0 "
    "32x3>64@224k3",
}
PASSES = "forward", "backward-data", "backward-weights"
SUFFIXES = dict(zip(PASSES, ("", "_backward_data", "_backward_weights"), strict=True))
TYPES = "bfloat16", "float16", "float32", "tf32"
TOLERANCES = {"bfloat16": 2e-2, "float16": 3e-3, "float32": 3e-4, "tf32": 3e-3}

# The FLOP/s of an H100 or H200.
CUDA_CORES = 60e12
TENSOR_CORES = {"bfloat16": 800e12, "float16": 800e12, "float32": 400e12 / 3, "tf32": 400e12}


@dataclass
class Layer:
    x_shape: list[int]
    weight_shape: list[int]
    stride: list[int]
    padding: list[int]
    groups: int


def parse(text: str) -> Layer:
    pattern = r"(\d+)x(\d+)(?:>(\d+))?@([\dx]+)k([\dx]+)(?:s(\d+))?(?:p(\d+))?(?:/(\d+))?"
    if not (match := re.fullmatch(pattern, text)):
        raise SystemExit(f"{text} is no layer, and none of the rows: {', '.join(ROWS)}")
    batch, inputs, outputs, size, kernel, stride, pad, groups = match.groups()
    rank = max(2, size.count("x") + 1)
    sizes, taps = ([int(n) for n in (t.split("x") * rank)[:rank]] for t in (size, kernel))
    return Layer(
        [int(batch), int(inputs), *sizes],
        [int(outputs or inputs), int(inputs) // int(groups or 1), *taps],
        [int(stride or 1)] * rank,
        [int(pad) if pad else k // 2 for k in taps],
        int(groups or 1),
    )


def channels_last(tensor: Any) -> Any:
    layout = torch.channels_last if tensor.dim() == 4 else torch.channels_last_3d
    return torch.empty_like(tensor, memory_format=layout).copy_(tensor)


def peer(layer: Layer, pass_: str, x: Any, weight: Any, dy: Any) -> Work:
    rank = len(layer.stride)
    how = layer.stride, layer.padding, [1] * rank, False, [0] * rank, layer.groups
    if pass_ == "forward":
        return lambda: torch.ops.aten.convolution(x, weight, None, *how)
    which = PASSES.index(pass_) - 1
    wanted = [i == which for i in range(3)]
    return lambda: torch.ops.aten.convolution_backward(dy, x, weight, None, *how, wanted)[which]


def own(layer: Layer, pass_: str, x: Any, weight: Any, dy: Any, **options: Any) -> Work:
    function = getattr(heddle, f"conv{len(layer.stride)}d" + SUFFIXES[pass_])
    options |= {"stride": layer.stride, "padding": layer.padding, "groups": layer.groups}
    if pass_ == "forward":
        return lambda: function(x, weight, **options)
    if pass_ == "backward-data":
        return lambda: function(dy, weight, x.shape, **options)
    return lambda: function(x, dy, weight.shape, bias_grad=False, **options)[0]


def measure(layer: Layer, kind: str, options: Any) -> Iterator[tuple[float, float, float]]:
    """For each pass, the milliseconds of Heddle, of cuDNN and of the limit."""
    torch.backends.cudnn.allow_tf32 = kind == "tf32"
    on_gpu = {"device": "cuda", "dtype": getattr(torch, "float32" if kind == "tf32" else kind)}
    x = torch.randn(layer.x_shape, **on_gpu)
    weight = torch.randn(layer.weight_shape, **on_gpu) / math.prod(layer.weight_shape[1:]) ** 0.5
    axes = zip(x.shape[2:], weight.shape[2:], layer.stride, layer.padding, strict=True)
    sizes = [(size + 2 * pad - taps) // stride + 1 for size, taps, stride, pad in axes]
    dy = torch.randn(len(x), len(weight), *sizes, **on_gpu) / 16
    layouts = {"nchw": (x, weight, dy), "nhwc": tuple(map(channels_last, (x, weight, dy)))}

    ballast = torch.ones(2**29, device="cuda")  # long enough to hide a busy host
    source = torch.randn((x.nbytes + dy.nbytes) // 8, device="cuda")
    target = torch.empty_like(source)
    rate = CUDA_CORES if weight.shape[1] == 1 < layer.groups else TENSOR_CORES[kind]
    arithmetic = 2e3 * dy.numel() * weight[0].numel() / rate
    choices = {"algorithm": options.algorithm, "allow_tf32": kind == "tf32"}

    for pass_ in options.passes:
        ours = own(layer, pass_, *layouts[options.layout], **choices)
        peers = [peer(layer, pass_, *tensors) for tensors in layouts.values()]
        result = ours().float()
        for expected in (theirs().float() for theirs in peers):
            error = float((result - expected).norm() / expected.norm())
            assert error <= TOLERANCES[kind], f"{layer}, {pass_}, {kind}: an error of {error}"
        better = min(peers, key=lambda work: min(gpu_seconds(work, ballast) for _ in range(2)))
        contenders = ours, better, lambda: target.copy_(source)
        turns = [[gpu_seconds(work, ballast) for work in contenders] for _ in range(options.turns)]
        heddles, cudnns, copy = map(median, zip(*turns, strict=True))
        yield heddles, cudnns, max(copy, arithmetic)


def print_layers(title: str, layers: list[str], options: Any) -> None:
    print_header(title, "Type", "Heddle, ms", "Gain", "Heddle's share of the limit", "cuDNN's")
    gains, shares = [], []
    for layer in layers:
        for kind in options.dtypes:
            times = list(measure(parse(layer), kind, options))
            figures = [(t, cudnn / t, limit / t, limit / cudnn) for t, cudnn, limit in times]
            columns = list(zip(*figures, strict=True))
            cells = zip(columns, (".3f", ".2f", ".2f", ".2f"), strict=True)
            print_row(layer, kind, *(" / ".join(format(v, f) for v in c) for c, f in cells))
            gains += columns[1]
            shares += columns[2]
    print_row(
        "Mean", "", "", f"**{geometric_mean(gains):.2f}**", f"{geometric_mean(shares):.2f}", ""
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("layers", nargs="*", default=list(ROWS), help=f"or {', '.join(ROWS)}")
    parser.add_argument("--passes", nargs="+", choices=PASSES, default=PASSES)
    parser.add_argument("--dtypes", nargs="+", choices=TYPES, default=TYPES)
    parser.add_argument("--layout", choices=("nhwc", "nchw"), default="nhwc", help="Heddle's")
    parser.add_argument("--algorithm", default="auto", help="Heddle's")
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args(arguments)
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}:", *options.passes)
    for row in (name for name in options.layers if name in ROWS):
        print_layers(row, ROWS[row].split(), options)
    if layers := [name for name in options.layers if name not in ROWS]:
        print_layers("Layer", layers, options)


if __name__ == "__main__":
    main()
