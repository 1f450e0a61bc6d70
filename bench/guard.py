"""Times the 3x3 layers of pretrained ResNets on photographs, against the same layers on noise.

The two differ only by the tiles that Winograd's guard sends to direct convolution. The models come
from the Hugging Face hub (`pip install . --group examples`).
"""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import skimage.data
import timm
import torch
from tables import print_header, print_row
from torch import Tensor, nn
from turns import cpu_seconds, keep_freed_memory

import heddle

MODELS = "resnet18.a1_in1k", "resnet50.a1_in1k"
PHOTOGRAPHS = "astronaut", "chelsea", "coffee", "rocket"
ROUNDS = 21

PASSES: dict[str, Callable[[Tensor, Tensor, Tensor], Any]] = {
    "forward": lambda x, w, dy: heddle.conv2d(x, w, padding=1),
    "backward data": lambda x, w, dy: heddle.conv2d_backward_data(dy, w, x.shape, padding=1),
    "backward weights": lambda x, w, dy: heddle.conv2d_backward_weights(x, dy, w.shape, padding=1),
}


def photograph(name: str) -> Tensor:
    image = torch.tensor(getattr(skimage.data, name)()).permute(2, 0, 1)[None] / 64 - 2
    return nn.functional.interpolate(image, (224, 224), mode="area")


def layers_of(name: str) -> Iterator[list[Tensor]]:
    """x, the weight and dy of each 3x3 layer of stride 1, in a step on the photographs."""
    model, calls = timm.create_model(name, pretrained=True).eval(), []
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d) and (layer.kernel_size, layer.stride) == ((3, 3), (1, 1)):
            layer.register_forward_hook(lambda m, xs, y: calls.append((xs[0], m.weight, y)))
    scores = model(torch.cat([photograph(each) for each in PHOTOGRAPHS]))
    loss = nn.functional.cross_entropy(scores, torch.arange(len(scores)))
    gradients = torch.autograd.grad(loss, [y for _, _, y in calls])
    for (x, weight, _), dy in zip(calls, gradients, strict=True):
        yield [t.detach().contiguous(memory_format=torch.channels_last) for t in (x, weight, dy)]


def seconds(run: Callable[..., Any], real: list[Tensor]) -> list[float]:
    """On the real tensors, and on noise."""
    both = real, [torch.randn_like(t) for t in real]
    turns = [[cpu_seconds(partial(run, *tensors)) for tensors in both] for _ in range(ROUNDS)]
    return list(map(statistics.median, zip(*turns, strict=True)))


if __name__ == "__main__":
    keep_freed_memory()
    print_header("Model", "Pass", "Milliseconds", "Share of the speed on noise")
    for name in MODELS:
        layers = list(layers_of(name))
        for title, run in PASSES.items():
            real, noise = map(sum, zip(*(seconds(run, layer) for layer in layers), strict=True))
            print_row(name, title, f"{real * 1e3:.1f}", f"{noise / real:.3f}")
