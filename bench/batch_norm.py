"""Times batch norm's training passes beside PyTorch and oneDNN.

    python bench/batch_norm.py [--device cuda] [--onednn build/bench/libbatch_norm_onednn.so]

The contenders take turns in one process, and each result is checked first. On the CPU the figures
are a rival's median time over Heddle's; "unbalanced" is Heddle without cache balance. On a GPU they
are shares: the time of a copy that moves each tensor once, over the contender's, with a cold L2.

If oneDNN needs a newer C++ library than PyTorch loads, name its libstdc++.so.6 in LD_PRELOAD.
"""

import argparse
import ctypes
from collections.abc import Iterable
from statistics import geometric_mean, median
from typing import Any

import torch
from tables import print_header, print_row, this_machine
from turns import Work, cpu_seconds, keep_freed_memory, shares_of_copy

import heddle

aten = torch.ops.aten

LAYERS = ("64@112", "256@56", "512@28", "256@14", "2048@7")
LAYOUTS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}
PASSES = ("Forward", "Backward")
CPU_COLUMNS = {  # a rival, and the layouts that its mean is over
    "PyTorch": ("torch", ("NCHW", "NHWC")),
    "oneDNN, NCHW": ("onednn", ("NCHW",)),
    "oneDNN, NHWC": ("onednn", ("NHWC",)),
    "Unbalanced, NCHW": ("unbalanced", ("NCHW",)),
}

Figures = dict[str, list[dict[str, float]]]  # by layout, layer and contender


def with_onednn(module: Any, backward: bool, *tensors: Any) -> Work:
    """The first tensor is x, and the second gets the result."""
    shape = (ctypes.c_int64 * 4)(*tensors[0].shape)
    pointers = (ctypes.c_void_p * len(tensors))(*(tensor.data_ptr() for tensor in tensors))
    module.prepare(backward, shape, not tensors[0].is_contiguous(), pointers)
    return lambda: (module.run(), tensors)[1][1]


def contenders(backward: bool, x: Any, onednn: Any) -> dict[str, Work]:
    """PyTorch chooses its kernels as it does in a model: cuDNN's wherever it can."""
    weight, bias, *running = (torch.rand(x.shape[1], device=x.device) + 0.5 for _ in range(4))
    dy = torch.randn_like(x)
    out, mean, invstd = heddle.batch_norm_training(x)  # so oneDNN writes to Heddle's kind of pages

    def ours(algorithm: str) -> Any:
        if backward:
            return heddle.batch_norm_backward(dy, x, weight, mean, invstd, algorithm=algorithm)[0]
        return heddle.batch_norm_training(x, weight, bias, *running, algorithm=algorithm)[0]

    def forward() -> Any:
        return aten._batch_norm_impl_index(x, weight, bias, *running, True, 0.1, 1e-5, True)

    _, *saved, reserve, kernel = forward()
    work: dict[str, Work] = {"heddle": lambda: ours("auto"), "torch": lambda: forward()[0]}
    if backward:
        work["torch"] = lambda: aten._batch_norm_impl_index_backward(
            kernel, x, dy, weight, *running, *saved, True, 1e-5, [True] * 3, reserve
        )[0]
    if not x.is_cuda:
        work["unbalanced"] = lambda: ours("unbalanced")
    if onednn:
        moments, gradients = (mean.clone(), invstd**-2 - 1e-5), torch.empty(2, len(mean))
        tensors = (dy, weight, *moments, *gradients) if backward else (weight, bias, *moments)
        work["onednn"] = with_onednn(onednn, backward, x, out, *tensors)
    return work


def figures(backward: bool, x: Any, onednn: Any) -> dict[str, float]:
    work = contenders(backward, x, onednn)
    ours = work["heddle"]().float()
    for run in work.values():
        assert (ours - run().float()).norm() <= 0.01 * ours.norm()
    del ours

    if x.is_cuda:
        return shares_of_copy(work, (2 + backward) * x.nbytes)
    # Each is timed after a run of its own, so that none pays for the caches that another leaves.
    turns = [
        [[cpu_seconds(run) for _ in range(2)][1] for run in work.values()]
        for _ in range(31 if x.nbytes < 2**23 else 7)
    ]
    first, *others = map(median, zip(*turns, strict=True))
    return {who: seconds / first for who, seconds in zip(list(work)[1:], others, strict=True)}


def tensor(layer: str, layout: str, dtype: str, options: Any) -> Any:
    channels, size = map(int, layer.split("@"))
    batch = options.batch or (16 if options.device == "cpu" else 64)
    x = torch.randn(batch, channels, size, size, device=options.device) + 1
    return x.to(getattr(torch, dtype), memory_format=LAYOUTS[layout])


def measure(name: str, dtype: str, options: Any) -> Figures:
    return {
        layout: [
            figures(name == "Backward", tensor(layer, layout, dtype, options), options.onednn)
            for layer in options.layers
        ]
        for layout in LAYOUTS
    }


def mean_of(found: Figures, who: str, layouts: Iterable[str] = LAYOUTS) -> str:
    return f"{geometric_mean(layer[who] for layout in layouts for layer in found[layout]):.2f}"


def print_gpu_table(options: Any) -> None:
    print_header("Pass", "dtype", "Layout", *options.layers, "Mean of both")
    for name in PASSES:
        for dtype in [options.dtype] if options.dtype else ["float32", "float16", "bfloat16"]:
            found = measure(name, dtype, options)
            first, last = (
                [layout, *(f"{layer['heddle']:.2f} ({layer['torch']:.2f})" for layer in layers)]
                for layout, layers in found.items()
            )
            means = f"**{mean_of(found, 'heddle')}** ({mean_of(found, 'torch')})"
            print_row(name, dtype, *first, means)
            print_row("", "", *last, "")


def print_cpu_tables(options: Any) -> None:
    """Each layer's figures, and then the manual's table of their means."""
    passes = {}
    print_header("Pass", "Layout", "Against", *options.layers)
    for name in PASSES:
        passes[name] = measure(name, options.dtype or "float32", options)
        for layout, layers in passes[name].items():
            for who in layers[0]:
                print_row(name, layout, who, *(f"{layer[who]:.2f}" for layer in layers))

    titles = [title for title, (who, _) in CPU_COLUMNS.items() if options.onednn or who != "onednn"]
    print_header("Machine", "Pass", *titles)
    for name, found in passes.items():
        first, *others = (mean_of(found, *CPU_COLUMNS[title]) for title in titles)
        print_row(this_machine(), name, f"**{first}**", *others)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("layers", nargs="*", default=LAYERS, help="such as 64@112")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--batch", type=int, help="default 16 on the CPU, and 64 on a GPU")
    parser.add_argument("--dtype", help="this one alone")
    parser.add_argument(
        "--onednn", type=ctypes.CDLL, help="the module of a build with HEDDLE_BENCH"
    )
    options = parser.parse_args()
    keep_freed_memory()
    heddle.set_num_threads(torch.get_num_threads())
    if options.device == "cpu":
        print_cpu_tables(options)
    else:
        print_gpu_table(options)


if __name__ == "__main__":
    main()
