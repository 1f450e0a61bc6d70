"""Times whole networks on Heddle beside PyTorch, ONNX Runtime, OpenVINO and ncnn.

    pip install . --group bench
    python bench/networks [--batch 16] [--train | --memory] [--chart FILE.svg] [NETWORK ...]

The input is 224 x 224, and everything is float32. Each result is checked first. The contenders take
turns in one process: a turn starts when all threads are at rest, and with one untimed call.
"""

import argparse
import re
import statistics
import time
from pathlib import Path

import chart
import models
import numpy as np
import torch
from contenders import INFERENCE, RIVALS, TRAINING, Work
from memory import peak_megabytes

EXPORTS = Path(__file__).parents[2] / "build/networks"


def wait_for_rest() -> None:
    """Pools spin for a while after their work, on the cores that the next contender needs."""
    while True:
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


def median_milliseconds(work: dict[str, Work], rounds: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(rounds):
        for name, call in work.items():
            wait_for_rest()
            start = time.perf_counter()
            call()
            first = time.perf_counter() - start
            if first > 1:  # a cold start is nothing beside this
                times[name].append(first)
            for _ in range(0 if first > 1 else min(10, 1 + int(0.05 / first))):
                start = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - start)
    return {name: 1000 * statistics.median(own) for name, own in times.items()}


def prepare(network: str, batch: int, train: bool, names: list[str]) -> dict[str, Work]:
    model, x = models.create(network), torch.randn(batch, 3, 224, 224)
    contenders, stem = TRAINING if train else INFERENCE, EXPORTS / f"{network}_{batch}"
    EXPORTS.mkdir(parents=True, exist_ok=True)
    expected, work = np.asarray(contenders["eager"](model, x, stem)()), {}
    for name in filter(contenders.__contains__, names):
        work[name] = contenders[name](model, x, stem)
        actual = np.asarray(work[name]()).reshape(expected.shape)
        error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
        if not error < 1e-3:
            raise SystemExit(f"{network} on {name} is wrong: its relative error is {error:.1e}")
    return work


def measure(network: str, options: argparse.Namespace) -> dict[str, float]:
    case = network, options.batch, options.train
    if not options.memory:
        return median_milliseconds(prepare(*case, options.contenders), options.rounds)
    return {name: peak_megabytes(*case, name) for name in ("heddle", "eager")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "networks", nargs="*", default=models.HEADLINE, help="unet, or torchvision's"
    )
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--train", action="store_true", help="time a step of SGD")
    parser.add_argument("--memory", action="store_true", help="measure peak MiB instead of time")
    parser.add_argument("--contenders", nargs="+", choices=INFERENCE, default=list(INFERENCE))
    parser.add_argument("--chart", type=Path, help="draw the times into this SVG file")
    options = parser.parse_args()

    results = {}
    for network in options.networks:
        results[models.TITLES.get(network, network)] = figures = measure(network, options)
        line = f"{network:14}" + "".join(f"  {name} {value:.1f}" for name, value in figures.items())
        rivals = [figures[name] for name in RIVALS if name in figures]
        if rivals and "heddle" in figures and not options.memory:
            line += f"  ms: {min(rivals) / figures['heddle']:.2f}x"
        print(line, flush=True)
    if options.chart:
        cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
        machine = (
            f"{torch.get_num_threads()} threads of {cpu}, {torch.backends.cpu.get_cpu_capability()}"
        )
        title = f"Time at batch {options.batch}, float32; {machine}"
        options.chart.write_text(chart.draw(title, results), encoding="utf-8")


if __name__ == "__main__":
    main()
