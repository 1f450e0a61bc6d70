"""Times whole steps on a GPU by the wall clock, optimized beside eager, and prints a table.

    python bench/networks/gpu.py [--batches 1 32 128] [--steps Training] [--compile] [NETWORK ...]

Models and images are channels last, under bfloat16 autocast, with cudnn.benchmark. A figure is how
many times as fast the optimized model is, with eager's milliseconds in brackets. With --compile,
the backend "heddle_inductor" stands beside torch.compile's default one.
"""

import argparse
import copy
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torch import Tensor, nn

import heddle

NETWORKS = "resnet50", "mobilenet_v2", "efficientnet_b0", "convnext_tiny"
KINDS = "Training", "Inference"
STEPS, ROUNDS = 5, 7


def step_of(model: nn.Module, x: Tensor, train: bool) -> Callable[[], Tensor]:
    optimizer = torch.optim.SGD(model.train(train).parameters(), lr=1e-4, momentum=0.9)
    labels = torch.zeros(len(x), dtype=torch.long, device=x.device)

    def step() -> Tensor:
        with torch.autocast("cuda", torch.bfloat16), torch.set_grad_enabled(train):
            loss = nn.functional.cross_entropy(model(x), labels)
        if train:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.detach()

    return step


def milliseconds(step: Callable[[], Tensor]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start) / STEPS


def contenders(model: nn.Module, compiles: bool) -> list[Any]:
    twin = copy.deepcopy(model)
    if not compiles:
        return [model, heddle.torch.optimize(twin)]
    torch.compiler.reset()
    return [torch.compile(model), torch.compile(twin, backend=heddle.torch.inductor)]


def prepare(network: str, batch: int, train: bool, compiles: bool) -> list[Callable[[], Tensor]]:
    """PyTorch's step and Heddle's, whose first losses must agree."""
    last = {"device": "cuda", "memory_format": torch.channels_last}
    model = torchvision.models.get_model(network).to(**last)
    x = torch.randn(batch, 3, 224, 224).to(**last)
    steps = [step_of(m, x, train) for m in contenders(model, compiles)]
    losses = []
    for step in steps:
        torch.manual_seed(0)
        losses.append(step().item())
    if not abs(losses[1] - losses[0]) <= 0.05 * max(losses[0], 1):
        raise SystemExit(f"{network} is wrong: its loss is {losses[1]}, and PyTorch's {losses[0]}")
    return steps


def cell(steps: list[Callable[[], Tensor]]) -> str:
    turns = [[milliseconds(step) for step in steps] for _ in range(1 + ROUNDS)][1:]
    gain = statistics.median(eager / ours for eager, ours in turns)
    return f"{gain:.2f} ({statistics.median(eager for eager, _ in turns):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("networks", nargs="*", default=NETWORKS, help="torchvision's")
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32, 64, 128, 256])
    parser.add_argument("--steps", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--heuristics", action="store_true", help="turn cudnn.benchmark off")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = not options.heuristics

    print("| Network | Step |", " | ".join(f"Batch {batch}" for batch in options.batches), "|")
    print("|---" * (2 + len(options.batches)) + "|")
    for network in options.networks:
        for step in options.steps:
            how = step == "Training", options.compile
            cells = [cell(prepare(network, n, *how)) for n in options.batches]
            print(f"| {network} | {step} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
