"""Times the row operations and bit packing beside PyTorch, NumPy and CuPy.

    python bench/rows.py [--device cuda] [--compile] [OPERATION ...]

The contenders take turns in one process, and each result is checked first. On the CPU the figures
are the peer's median time over Heddle's. On a GPU they are shares: the time of a copy that moves
the least bytes that the operation must, over the contender's, both with a cold L2.
"""

import argparse
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from tables import print_header, print_row, this_machine
from torch.nn import functional
from turns import Work, cpu_seconds, keep_freed_memory, shares_of_copy

import heddle

aten = torch.ops.aten

WIDTHS = (32, 197, 768, 1000, 4096, 32000, 50257, 131072)
FORWARD = ("softmax", "log_softmax", "layer_norm", "rms_norm")
BACKWARD = ("softmax_backward", "layer_norm_backward", "rms_norm_backward")
PACKED_TYPES = (
    "float32",
    "float16",
    "bfloat16",
    "float64",
    "bool",
    "int8",
    "uint8",
    "int16",
    "int32",
    "int64",
)

PEERS: dict[str, Callable[..., Any]] = {
    "softmax": lambda x, weight, bias: torch.softmax(x, -1),
    "log_softmax": lambda x, weight, bias: torch.log_softmax(x, -1),
    "layer_norm": lambda x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias),
    "rms_norm": lambda x, weight, bias: functional.rms_norm(x, weight.shape, weight, 1e-6),
}


def forward(name: str, x: Any, weight: Any, bias: Any, compiled: bool) -> dict[str, Work]:
    parameters = {"layer_norm": (weight, bias), "rms_norm": (weight,)}.get(name, ())
    ours = getattr(heddle, name)
    work = {"heddle": lambda: ours(x, *parameters), "torch": lambda: PEERS[name](x, weight, bias)}
    if compiled:
        torch.compiler.reset()
        function = torch.compile(PEERS[name], dynamic=False)
        work["compile"] = lambda: function(x, weight, bias)
    return work


def backward(name: str, x: Any, weight: Any, bias: Any) -> dict[str, Work]:
    """PyTorch's backward kernels are called directly where it has them, with saved statistics."""
    dy, row = torch.randn_like(x), weight.shape
    if name == "softmax_backward":
        y = torch.softmax(x, -1)
        return {
            "heddle": lambda: heddle.softmax_backward(dy, y),
            "torch": lambda: aten._softmax_backward_data(dy, y, -1, x.dtype),
        }
    if name == "layer_norm_backward":
        saved = aten.native_layer_norm(x, row, weight, bias, 1e-5)[1:]
        return {
            "heddle": lambda: heddle.layer_norm_backward(dy, x, weight)[0],
            "torch": lambda: aten.native_layer_norm_backward(
                dy, x, row, *saved, weight, bias, [True] * 3
            )[0],
        }
    work = {"heddle": lambda: heddle.rms_norm_backward(dy, x, weight)[0]}
    if x.is_cuda:
        scale = aten._fused_rms_norm(x, row, weight, 1e-6)[1]
        return work | {
            "torch": lambda: aten._fused_rms_norm_backward(dy, x, row, scale, weight, [True] * 2)[0]
        }
    leaves = x.detach().requires_grad_(), weight.detach().requires_grad_()
    y = PEERS["rms_norm"](*leaves, None)
    return work | {"torch": lambda: torch.autograd.grad(y, leaves, dy, retain_graph=True)[0]}


def bitpack(x: Any, per_column: bool) -> dict[str, Work]:
    threshold = x[0].clone() if per_column else 0
    if not x.is_cuda:
        array, limit = x.numpy(), threshold.numpy() if per_column else 0
        return {
            "heddle": lambda: heddle.compare_and_bitpack(array, limit),
            "numpy": lambda: np.packbits(array > limit, axis=-1),
        }
    import cupy

    def with_cupy() -> Any:  # which packs only flat arrays
        bits = x > threshold
        bits = functional.pad(bits, (0, -x.shape[1] % 8)) if x.shape[1] % 8 else bits
        return cupy.packbits(cupy.from_dlpack(bits)).reshape(len(x), -1)

    return {"heddle": lambda: heddle.compare_and_bitpack(x, threshold), "cupy": with_cupy}


def check(work: dict[str, Work]) -> None:
    ours, *theirs = (torch.from_dlpack(run()).float() for run in work.values())
    for result in theirs:
        assert (ours - result).norm() <= 0.02 * result.norm()
        assert "torch" in work or torch.equal(ours, result)


def figures(name: str, dtype: str, elements: int, width: int, options: Any) -> dict[str, float]:
    device = options.device
    x, weight, bias = (
        (4 * torch.randn(shape, device=device)).to(getattr(torch, dtype))
        for shape in ((elements // width, width), width, width)
    )
    if name == "bitpack":
        work, traffic = bitpack(x, options.per_column), x.nbytes + len(x) * ((width + 7) // 8)
    elif name in FORWARD:
        work, traffic = forward(name, x, weight, bias, options.compile), 2 * x.nbytes
    else:
        work, traffic = backward(name, x, weight, bias), 3 * x.nbytes
    check(work)

    if device == "cpu":
        turns = [
            [cpu_seconds(run) for run in work.values()]
            for _ in range(41 if elements < 2**20 else 7)
        ]
        ours, *theirs = map(statistics.median, zip(*turns, strict=True))
        return {peer: seconds / ours for peer, seconds in zip(list(work)[1:], theirs, strict=True)}
    return shares_of_copy(work, traffic)


def print_cpu_table(options: Any) -> None:
    """Each width's figure, and then the manual's table of their means."""
    widths, means = WIDTHS[:-1], {name: [] for name in options.operations}
    print_header("Operation", "Elements", "Against", *widths)
    for name in options.operations:
        for power in 18, 24:
            columns = [
                figures(name, options.dtype or "float32", 2**power, width, options)
                for width in widths
            ]
            rows = {who: [column[who] for column in columns] for who in columns[0]}
            for who, row in rows.items():
                print_row(name, f"2^{power}", who, *(f"{figure:.2f}" for figure in row))
            means[name].append(statistics.geometric_mean(rows.get("torch") or rows["numpy"]))

    print_header("Machine", "Operation", "2^18 elements", "2^24 elements", "Mean")
    for name, both in means.items():
        cells = (f"{mean:.2f}" for mean in both)
        print_row(this_machine(), f"`{name}`", *cells, f"**{statistics.geometric_mean(both):.1f}**")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("operations", nargs="*", default=[*FORWARD, *BACKWARD, "bitpack"])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--compile", action="store_true", help="also time torch.compile")
    parser.add_argument("--per-column", action="store_true", help="pack with such thresholds")
    parser.add_argument("--dtype", help="this one alone")
    options = parser.parse_args()
    keep_freed_memory()
    heddle.set_num_threads(torch.get_num_threads())
    if options.device == "cpu":
        print_cpu_table(options)
        return

    print(f"{'':46}", *(f"{width:>6}" for width in WIDTHS), "  mean")
    for name in options.operations:
        dtypes = PACKED_TYPES if name == "bitpack" else ("float32", "bfloat16")
        for dtype in [options.dtype] if options.dtype else dtypes:
            columns = [figures(name, dtype, 2**26, width, options) for width in WIDTHS]
            for who in columns[0]:
                row = [column[who] for column in columns]
                cells = (f"{figure:6.2f}" for figure in [*row, statistics.geometric_mean(row)])
                print(f"{name:20} {dtype:9} 2^26 {who:10}", *cells, flush=True)


if __name__ == "__main__":
    main()
