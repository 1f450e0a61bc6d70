"""Times whole networks on Heddle beside PyTorch, ONNX Runtime, OpenVINO and ncnn, as a table.

    pip install . --group bench
    python bench/networks [--batch 16] [--bfloat16] [--train | --memory] [NETWORK ...]
    python bench/networks --profile NETWORK

The type is float32 by default. Each result is checked first. The contenders take turns in one
process: a turn starts when all threads are at rest, and with one untimed call.
"""

import argparse
import copy
import gc
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import chart
import models
import numpy as np
import torch
from contenders import INFERENCE, TRAINING, Work, onnx_file
from memory import peak_megabytes
from torch import nn

import heddle.torch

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


class Prepared(NamedTuple):
    work: dict[str, Work]
    facts: dict[str, str]
    """On how Heddle runs it, by their headings."""


def facts_of(model: nn.Module, error: float) -> dict[str, str]:
    rows = heddle.torch.report(model).rows
    sequences = {found[0] for row in rows if (found := re.search(r"sequence \d+", row.note))}
    outside = sum(row.runs_on == "pytorch" and "a view" not in row.note for row in rows)
    count = len(sequences) if all(row.runs_on for row in rows) else "in parts"
    return {
        "Error": f"{error:.0e}",
        "Sequences": f"{count}",
        "On PyTorch": f"{outside}/{len(rows)}",
    }


def as_array(result: Any) -> Any:
    return np.asarray(result.float() if isinstance(result, torch.Tensor) else result)


def error_of(actual: Any, expected: Any) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


@torch.no_grad()
def rounding_of(model: nn.Module, x: torch.Tensor) -> float:
    """Eager PyTorch's own error, which random weights magnify in some networks."""
    return error_of(as_array(model(x)), copy.deepcopy(model).double()(x.double()).numpy())


def stem_of(network: str, batch: int) -> Path:
    EXPORTS.mkdir(parents=True, exist_ok=True)
    return EXPORTS / f"{network.replace('/', '_')}_{batch}"


def model_and_input(network: str, options: argparse.Namespace) -> tuple[nn.Module, torch.Tensor]:
    model, x = models.create(network), models.example(network, options.batch)
    if options.bfloat16:
        return model if options.train else model.bfloat16(), x.bfloat16()
    return model, x


def prepare(network: str, options: argparse.Namespace) -> Prepared:
    model, x = model_and_input(network, options)
    contenders, stem = TRAINING if options.train else INFERENCE, stem_of(network, options.batch)
    expected, prepared = as_array(contenders["eager"](model, x, stem)()), Prepared({}, {})
    for name in filter(contenders.__contains__, options.contenders):
        work = prepared.work[name] = contenders[name](model, x, stem)
        actual = as_array(work()).reshape(expected.shape)
        error = error_of(actual, expected)
        allowed = 2e-2 if options.bfloat16 else 1e-3
        if not (error < allowed or (not options.train and error < 10 * rounding_of(model, x))):
            raise SystemExit(f"{network} on {name} is wrong: its relative error is {error:.1e}")
        if name == "heddle" and options.details and not options.train:
            prepared.facts.update(facts_of(work.model, error))
    return prepared


def prepare_profile(network: str, options: argparse.Namespace) -> Work:
    model, x = model_and_input(network, options)
    INFERENCE["eager"](model, x, Path())()  # some keep tensors for the input's size
    work = INFERENCE["heddle"](model, x, Path())
    work()
    return lambda: heddle.torch.profile(work.model, x)


def in_groups(
    networks: list[str], options: argparse.Namespace, make: Callable[..., Any]
) -> Iterator[tuple[str, Any]]:
    """With --pause, only the timing needs an idle machine. Preparing takes much longer."""
    size = options.pause or 1
    for first in range(0, len(networks), size):
        group = [(network, make(network, options)) for network in networks[first : first + size]]
        if options.pause:
            print(f"Press Enter to time {len(group)} networks.", file=sys.stderr, flush=True)
            input()
        yield from group
        if options.pause:
            print(f"Timed {len(group)} networks.", file=sys.stderr, flush=True)
        del group
        gc.collect()


def measure(networks: list[str], options: argparse.Namespace) -> Iterator[tuple[str, Any, Any]]:
    """Gives each network with its figures, and its facts."""
    if options.memory:
        for network in networks:
            case = network, options.batch, options.train
            yield network, {x: peak_megabytes(*case, x) for x in ("heddle", "eager")}, {}
        return
    for network, (work, facts) in in_groups(networks, options, prepare):
        yield network, median_milliseconds(work, options.rounds) if options.rounds else {}, facts


def gain_of(figures: dict[str, float]) -> float | None:
    """Over the fastest of all others."""
    others = [figure for name, figure in figures.items() if not name.startswith("heddle")]
    return min(others) / figures["heddle"] if others and "heddle" in figures else None


def cells_of(figures: dict[str, float], is_memory: bool) -> dict[str, str]:
    """By their headings."""
    cells = {name: f"{x:.0f}" if is_memory else f"{x:.1f}" for name, x in figures.items()}
    if not is_memory and (gain := gain_of(figures)):
        cells["Gain"] = f"**{gain:.2f}**"
    return cells


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    names = f"{', '.join([*models.SETS, *models.CURRENT])}, unet, torchvision's, or timm/NAME"
    add("networks", nargs="*", default=["classic"], help=names)
    add("--batch", type=int, default=1)
    add("--rounds", type=int, default=9, help="0 only checks the results")
    add("--bfloat16", action="store_true", help="in place of float32")
    add("--train", action="store_true", help="time a step of SGD")
    add("--memory", action="store_true", help="measure peak MiB instead of time")
    add("--profile", action="store_true", help="time each of Heddle's layers instead")
    add("--export", action="store_true", help="only write the ONNX files, which later runs reuse")
    add("--details", action="store_true", help="add Heddle's error, and the calls left to PyTorch")
    add("--pause", type=int, metavar="N", help="prepare N networks at a time, then wait for Enter")
    usual = [name for name in INFERENCE if name != "heddle-onnx"]
    add("--contenders", nargs="+", choices=INFERENCE, default=usual)
    add("--chart", type=Path, help="draw the times into this SVG file")
    return parser.parse_args()


def compare(networks: list[str], options: argparse.Namespace) -> None:
    results: dict[str, dict[str, float]] = {}
    for network, figures, facts in measure(networks, options):
        title, cells = models.find(network).title, cells_of(figures, options.memory) | facts
        if not results:
            print("| Network |", " | ".join(cells), "|\n" + "|---" * (1 + len(cells)) + "|")
        print(f"| {title} |", " | ".join(cells.values()), "|", flush=True)
        results[title] = figures
    gains = [] if options.memory else [*filter(None, map(gain_of, results.values()))]
    if gains[1:]:
        mean = statistics.geometric_mean(gains)
        print(
            f"\nThe geometric mean of the gains is {mean:.2f}, and the least is {min(gains):.2f}."
        )
    if options.chart:
        cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
        machine = (
            f"{torch.get_num_threads()} threads of {cpu}, {torch.backends.cpu.get_cpu_capability()}"
        )
        dtype = "bfloat16" if options.bfloat16 else "float32"
        title = f"Time at batch {options.batch}, {dtype}; {machine}"
        options.chart.write_text(chart.draw(title, results), encoding="utf-8")


def main() -> None:
    options = parse_options()
    networks = [x for name in options.networks for x in models.SETS.get(name, [name])]
    if options.export:
        for network in networks:
            model, x = models.create(network), models.example(network, options.batch)
            INFERENCE["eager"](model, x, Path())()
            print(onnx_file(model, x, stem_of(network, options.batch)), flush=True)
    elif options.profile:
        for network, profile in in_groups(networks, options, prepare_profile):
            print(f"{network}\n{profile()}\n", flush=True)
    else:
        compare(networks, options)


if __name__ == "__main__":
    main()
