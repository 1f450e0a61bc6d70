"""Times the 3x3 set's forward pass beside ncnn (`pip install ncnn`), which has Winograd too.

ncnn has no batches, so this is at batch 1. It chooses its own algorithm, with its input and its
result in the packed layout that it likes best. The two take turns, and their results are compared.
"""

import ctypes
import importlib
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from tables import print_header, print_row

import heddle

# ncnn's wheel has an OpenMP of its own, whose spinning threads would fight with Heddle's. With the
# system's loaded first, both use that one.
ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)
ncnn = importlib.import_module("ncnn")

LAYERS = (
    (64, 224),
    (128, 112),
    (256, 56),
    (512, 28),
    (512, 14),
    (64, 56),
    (128, 28),
    (256, 14),
    (512, 7),
)
SECONDS, FEWEST_ROUNDS = 0.4, 9
LANES = 16 if "avx512f" in Path("/proc/cpuinfo").read_text() else 8  # ncnn has no cap
POOLS = ncnn.PoolAllocator(), ncnn.PoolAllocator()  # so that its calls take no fresh memory


def load_network(weight: np.ndarray, bias: np.ndarray, size: int) -> Any:
    """An input and one convolution. The shapes are given, as ncnn chooses its tiles by them."""
    channels = len(bias)
    shape = f"-23330=4,3,{size},{size},{channels}"
    network = ncnn.Net()
    network.opt.num_threads = heddle.get_num_threads()
    network.opt.use_bf16_storage = network.opt.use_fp16_storage = False
    network.opt.blob_allocator, network.opt.workspace_allocator = POOLS
    with TemporaryDirectory() as folder:
        parameters, model = Path(folder, "layer.param"), Path(folder, "layer.bin")
        parameters.write_text(
            f"7767517\n2 2\nInput input 0 1 x {shape}\n"
            f"Convolution conv 1 1 x y {shape} 0={channels} 1=3 4=1 5=1 6={weight.size}\n"
        )
        model.write_bytes(bytes(4) + weight.tobytes() + bias.tobytes())  # 0 marks float32
        if network.load_param(str(parameters)) or network.load_model(str(model)):
            raise SystemExit("ncnn cannot load the layer")
    return network


def take_turns(*calls: Callable[[], Any]) -> list[float]:
    times: list[list[float]] = [[] for _ in calls]
    end = time.perf_counter() + SECONDS
    while len(times[0]) < FEWEST_ROUNDS or time.perf_counter() < end:
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def compare(channels: int, size: int) -> float:
    random = np.random.default_rng(0)
    weight = random.standard_normal((channels, channels, 3, 3), np.float32)
    bias = random.standard_normal(channels, np.float32)
    x = random.standard_normal((size, size, channels), np.float32).transpose(2, 0, 1)
    conv = heddle.Conv2d(weight, bias, padding=1)
    y = conv(x)

    network = load_network(weight, bias, size)
    planar = np.ascontiguousarray(x)
    packed, result, plain = ncnn.Mat(), ncnn.Mat(), ncnn.Mat()
    ncnn.convert_packing(ncnn.Mat(planar).clone(), packed, LANES, network.opt)

    def run_ncnn() -> None:
        extractor = network.create_extractor()
        extractor.input("x", packed)
        extractor.extract("y", result, 1)  # as it is, packed

    ours, theirs = take_turns(lambda: conv(x, out=y), run_ncnn)
    ncnn.convert_packing(result, plain, 1, network.opt)
    if not np.linalg.norm(np.array(plain) - y) < 1e-4 * np.linalg.norm(y):
        raise SystemExit(f"the results differ at {channels}@{size}")
    times = f"{1e3 * ours:10.3f}{1e3 * theirs:10.3f}"
    print(f"{channels:4}@{size:<4}{times}{theirs / ours:7.2f}x")
    return theirs / ours


def main() -> None:
    print(f"ncnn {ncnn.__version__}, {LANES} lanes, {heddle.get_num_threads()} threads")
    print("layer     Heddle ms   ncnn ms   ratio")
    ratios = [compare(*layer) for layer in LAYERS]
    print_header("Pass", "Set", "Batch", "ncnn")
    print_row("Forward", "3x3", 1, f"{statistics.geometric_mean(ratios):.2f} ({min(ratios):.2f})")


if __name__ == "__main__":
    main()
