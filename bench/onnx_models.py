"""Times ONNX models on ONNX Runtime with Heddle, on ONNX Runtime alone, and on OpenVINO.

    python bench/onnx_models.py [--threads 2] [--turns 15] [MODEL ...]

A model is one of the four trained ones, which are the default, or a file whose inputs are then
random: `model.onnx`, or with the sizes of its inputs, `model.onnx:1x3x224x224`. The contenders take
turns in one process, after their results have been compared. Starting is measured in a fresh
process for each.
"""

import argparse
import multiprocessing
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import heddle.onnxruntime

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
import trained_models

Feeds = dict[str, Any]
Work = Callable[[], list[Any]]

TOLERANCE = 2e-3  # of the largest value, over a whole network
LEAST_SECONDS = 0.02


def _dnsmos() -> tuple[str, Feeds]:
    path, feeds = trained_models.piper()
    return trained_models.dnsmos(onnxruntime.InferenceSession(path).run(None, feeds)[0])


TRAINED = {
    "dnsmos": _dnsmos,
    "piper": trained_models.piper,
    "detector": trained_models.detector,
    "recogniser": trained_models.recogniser,
}


def load(model: str) -> tuple[str, Feeds]:
    """The last sizes serve all remaining inputs. Those of whole numbers are filled with ones."""
    if model in TRAINED:
        return TRAINED[model]()
    path, *sizes = model.split(":")
    feeds, random = {}, np.random.default_rng(0)
    for index, each in enumerate(onnxruntime.InferenceSession(path).get_inputs()):
        shape = [size if isinstance(size, int) else 1 for size in each.shape]
        if sizes:
            shape = list(map(int, sizes[min(index, len(sizes) - 1)].split("x")))
        kind = each.type.removeprefix("tensor(").removesuffix(")")
        is_float = kind == "float"
        feeds[each.name] = random.random(shape, np.float32) if is_float else np.ones(shape, kind)
    return path, feeds


def _session(kind: Any, path: str, feeds: Feeds, threads: int) -> Work:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = kind(path, options)
    return lambda: session.run(None, feeds)


def with_heddle(path: str, feeds: Feeds, threads: int) -> Work:
    return _session(heddle.onnxruntime.InferenceSession, path, feeds, threads)


def plain(path: str, feeds: Feeds, threads: int) -> Work:
    return _session(onnxruntime.InferenceSession, path, feeds, threads)


def open_vino(path: str, feeds: Feeds, threads: int) -> Work:
    """It is told the inputs' sizes, which the other two are not."""
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape({name: list(array.shape) for name, array in feeds.items()})
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True).to_tuple()


CONTENDERS = {"heddle": with_heddle, "onnxruntime": plain, "openvino": open_vino}


def prepare(path: str, feeds: Feeds, threads: int, names: list[str]) -> dict[str, Work]:
    works = {name: CONTENDERS[name](path, feeds, threads) for name in names}
    expected = works["onnxruntime"]()
    for name, work in works.items():
        for result, wanted in zip(work(), expected, strict=True):
            error = np.abs(result - wanted).max() / np.abs(wanted).max()
            if not error <= TOLERANCE:
                print(f"{name} differs from ONNX Runtime by {error:.1e}", file=sys.stderr)
                if name == "heddle":
                    sys.exit(1)
    return works


def _seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _wait_for_idle_threads() -> None:
    """Each engine's threads spin for a while after a run, and would slow the next contender."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def _repeat(work: Work) -> float:
    times = [_seconds(work)]
    while sum(times) < LEAST_SECONDS:
        times.append(_seconds(work))
    return statistics.median(times)


def take_turns(works: dict[str, Work], turns: int) -> dict[str, list[float]]:
    """A turn's first half wakes its threads and fills the caches, and its second is timed."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(turns):
        for name, work in works.items():
            _wait_for_idle_threads()
            _repeat(work)
            times[name].append(_repeat(work))
    return times


def gain(times: dict[str, list[float]], peer: str) -> float:
    return statistics.median(a / b for a, b in zip(times[peer], times["heddle"], strict=True))


def _mebibytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def start(name: str, path: str, feeds: Feeds, threads: int) -> tuple[float, float, float]:
    """The seconds to make a session and for its first run, and the peak MiB that three runs add."""
    if name == "openvino":
        __import__(name)
    before, began = _mebibytes("VmRSS"), time.perf_counter()
    work = CONTENDERS[name](path, feeds, threads)
    making = time.perf_counter() - began
    first_run, _, _ = (_seconds(work) for _ in range(3))
    return making, first_run, _mebibytes("VmHWM") - before


def start_afresh(*arguments: Any) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(start, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=list(TRAINED))
    parser.add_argument("--threads", type=int, default=heddle.get_num_threads())
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--no-openvino", action="store_true")
    arguments = parser.parse_args()
    names = [name for name in CONTENDERS if name != "openvino" or not arguments.no_openvino]

    print("| Model | Engine | Run, ms | Heddle's gain | Session, ms | First run, ms | Peak, MiB |")
    print("|---|---|---|---|---|---|---|")
    for model in arguments.models:
        path, feeds = load(model)
        times = take_turns(prepare(path, feeds, arguments.threads, names), arguments.turns)
        for name in names:
            making, first_run, peak = start_afresh(name, path, feeds, arguments.threads)
            print(
                f"| {Path(model).name} | {name} | {statistics.median(times[name]) * 1e3:.1f} "
                f"| {gain(times, name):.2f} | {making * 1e3:.0f} | {first_run * 1e3:.0f} "
                f"| {peak:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
