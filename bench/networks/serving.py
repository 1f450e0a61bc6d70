"""Measures ResNets as a long-running service uses them, and prints a Markdown table.

    pip install . --group bench
    python bench/networks/serving.py [--sizes 600] [--calls 50] [--models 25] [ROW ...]

Each row is measured in a fresh process, at batch 1, and its results are checked against PyTorch's.
"""

import argparse
import copy
import gc
import itertools
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import models
import torch
from memory import in_fresh_process, reset_peak, resident_megabytes
from torch import Tensor, nn

import heddle.torch

FIRST_FEW = 10
THREADS = 4


def image(height: int = 224, width: int = 224) -> Tensor:
    return torch.randn(1, 3, height, width)


def random_sizes(count: int) -> list[tuple[int, int]]:
    """No two are the same."""
    return random.Random(0).sample(list(itertools.product(range(64, 321), repeat=2)), count)


@torch.no_grad()
def seconds(model: nn.Module, x: Tensor) -> float:
    start = time.perf_counter()
    model(x)
    return time.perf_counter() - start


def with_twin(network: str) -> tuple[nn.Module, nn.Module]:
    """An optimized model, and the eager one."""
    eager = models.create(network)
    return heddle.torch.optimize(copy.deepcopy(eager)), eager


@torch.no_grad()
def check(model: nn.Module, eager: nn.Module, x: Tensor) -> None:
    expected = eager(x)
    error = (model(x) - expected).norm() / expected.norm()
    if not error < 1e-3:
        raise SystemExit(f"Heddle is wrong at {tuple(x.shape)}: its relative error is {error:.1e}")


def convolutions_on_heddle(model: nn.Module) -> str:
    rows = [row for row in heddle.torch.report(model).rows if "conv" in row.operation]
    return f"{sum(row.runs_on == 'heddle' for row in rows)} of {len(rows)} convolutions on Heddle"


def new_sizes(options: argparse.Namespace) -> str:
    """ResNet-18 at a size not seen before, over its repeat | At most 2"""
    (model, eager), times = with_twin("resnet18"), []
    for size in random_sizes(FIRST_FEW + options.sizes):
        x = image(*size)
        times.append((seconds(model, x), seconds(model, x), seconds(eager, x)))
    check(model, eager, x)
    ratios = sorted(first / repeat for first, repeat, _ in times[FIRST_FEW:])
    gain = statistics.median(theirs / first for first, _, theirs in times[FIRST_FEW:])
    return (
        f"Median {statistics.median(ratios):.2f}, worst {ratios[-1]:.2f}, "
        f"{sum(ratio > 2 for ratio in ratios)} of {len(ratios)} over 2; "
        f"{gain:.2f} times eager's speed"
    )


def first_call(_: argparse.Namespace) -> str:
    """ResNet-50's first call, with `optimize` | At most 5 s"""
    eager, x = models.create("resnet50"), image()
    model, start = copy.deepcopy(eager), time.perf_counter()
    seconds(heddle.torch.optimize(model), x)
    first = time.perf_counter() - start
    slowest = max(seconds(model, x) for _ in range(FIRST_FEW))
    check(model, eager, x)
    return f"{first:.2f} s; the slowest of the next {FIRST_FEW} takes {slowest:.2f} s"


def map_weights(model: nn.Module, path: Path) -> nn.Module:
    """As safetensors does: slices of one private mapping, after a header that is not padded."""
    header, state = bytes(9), model.state_dict()
    path.write_bytes(b"".join([header, *(tensor.numpy().tobytes() for tensor in state.values())]))
    file = torch.UntypedStorage.from_file(str(path), shared=False, nbytes=path.stat().st_size)
    start = len(header)
    for name, tensor in state.items():
        state[name] = tensor.new_empty(0).set_(file[start : start + tensor.nbytes]).view_as(tensor)
        start += tensor.nbytes
    model.load_state_dict(state, assign=True)
    return model


def mapped_weights(options: argparse.Namespace) -> str:
    """ResNet-50 with mapped, unaligned weights, over its deep copy | 1"""
    eager, x = models.create("resnet50"), image()
    with tempfile.TemporaryDirectory() as folder:
        mapped = map_weights(copy.deepcopy(eager), Path(folder) / "weights")
        both = [heddle.torch.optimize(model) for model in (mapped, copy.deepcopy(mapped))]
        turns = [[seconds(model, x) for model in both] for _ in range(FIRST_FEW + options.calls)]
        check(mapped, eager, x)
    ours, copied = map(statistics.median, zip(*turns[FIRST_FEW:], strict=True))
    return f"{ours / copied:.2f}: {1000 * ours:.1f} ms and {1000 * copied:.1f} ms"


def threads(options: argparse.Namespace) -> str:
    """Growth of peak memory as four threads call one ResNet-50 at random sizes | At most 450 MB"""
    (model, eager), sizes = with_twin("resnet50"), random_sizes(THREADS * options.calls)
    seconds(model, image())
    before = reset_peak()
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda size: seconds(model, image(*size)), sizes))
    growth = (resident_megabytes("VmHWM") - before) * 2**20 / 1e6
    check(model, eager, image(*sizes[-1]))
    return f"{growth:.0f} MB in {len(sizes)} calls"


def many_models(options: argparse.Namespace) -> str:
    """Memory as ResNet-18s are optimized, called and deleted in turn | Level, and on Heddle"""
    eager, x, levels = models.create("resnet18"), image(), []
    for _ in range(options.models):
        model = heddle.torch.optimize(copy.deepcopy(eager))
        for _ in range(3):
            check(model, eager, x)
        last = convolutions_on_heddle(model)
        del model
        gc.collect()
        levels.append(reset_peak())
    return (
        f"{levels[0]:.0f} MiB after the first, {levels[-1]:.0f} MiB after {len(levels)}; "
        f"the last has {last}"
    )


# A row's docstring is its first two cells.
ROWS = {row.__name__: row for row in (new_sizes, first_call, mapped_weights, threads, many_models)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--sizes", type=int, default=600, help="for new_sizes")
    parser.add_argument("--calls", type=int, default=50, help="of each thread, or mapped model")
    parser.add_argument("--models", type=int, default=25, help="for many_models")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}: choose from {', '.join(ROWS)}")
    if min(options.sizes, options.calls, options.models) < 1:
        parser.error("--sizes, --calls and --models must be at least 1")

    print("| | Goal | Measured |\n|---|---|---|")
    for row in map(ROWS.get, options.rows):
        print(f"| {row.__doc__} | {in_fresh_process(row, options)} |", flush=True)


if __name__ == "__main__":
    main()
