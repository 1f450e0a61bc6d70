"""Times Winograd's guard on a scan with a blank background, and on speech with pauses.

Both are synthetic. Each goes through a first layer with random weights, and the layer after that
is timed. Without a bias or a norm the blanks stay exactly zero, which is the guard's worst case:
each tile across their edge goes to direct convolution.
"""

import statistics
from collections.abc import Iterator
from functools import partial

import skimage.data
import torch
from tables import print_header, print_row
from torch import Tensor
from torch.nn import functional
from turns import cpu_seconds, keep_freed_memory

import heddle

ROUNDS = 9
SCAN_SIZE, SCAN_CHANNELS = 64, 32
SAMPLE_RATE, SPEECH_CHANNELS = 16_000, 128


def scan() -> Tensor:
    """The Shepp-Logan head, whose slices shrink towards both ends, with noise inside it."""
    phantom = torch.tensor(skimage.data.shepp_logan_phantom(), dtype=torch.float32)[None, None]
    z, y, x = torch.meshgrid(*[torch.linspace(-1.1, 1.1, SCAN_SIZE)] * 3, indexing="ij")
    radius = (1 - z**2).clamp(min=1e-6).sqrt()
    grid = torch.stack([x / radius, y / radius], -1).flatten(0, 1)[None]
    head = functional.grid_sample(phantom, grid, align_corners=False).view(1, 1, *z.shape)
    return head + 0.02 * torch.randn_like(head) * (head > 0)


def speech(room_noise: float) -> Tensor:
    """A second of a voice at 120 Hz: four syllables, with pauses for a third of the time."""
    seconds = torch.arange(SAMPLE_RATE) / SAMPLE_RATE
    harmonics = torch.arange(1, 30)[:, None]
    voice = (torch.sin(2 * torch.pi * 120 * harmonics * seconds) / harmonics).sum(0)
    loudness = (torch.sin(2 * torch.pi * 4 * seconds) + 0.5).clamp(min=0)
    return (loudness * voice + room_noise * torch.randn(SAMPLE_RATE))[None, None]


def sources() -> Iterator[tuple[str, Tensor]]:
    features = functional.conv3d(scan(), torch.randn(SCAN_CHANNELS, 1, 3, 3, 3), padding=1)
    yield "Scan, background of zeros", features.relu()
    yield "Scan, after an instance norm", functional.leaky_relu(functional.instance_norm(features))
    filters = torch.randn(SPEECH_CHANNELS, 1, 7)
    for title, room_noise in ("pauses of zeros", 0.0), ("room noise at -60 dB", 1e-3):
        features = functional.conv1d(speech(room_noise), filters, padding=3)
        yield f"Speech, {title}", functional.leaky_relu(features, 0.1)


def seconds(x: Tensor) -> list[float]:
    """On x, on noise, and by direct convolution."""
    x = x.movedim(1, -1).contiguous().movedim(-1, 1)
    weight = torch.randn(x.shape[1], x.shape[1], *[3] * (x.ndim - 2))
    layer = partial(heddle.Conv3d if x.ndim == 5 else heddle.Conv1d, weight, padding=1)
    auto, direct = layer(), layer(algorithm="direct")
    runs = partial(auto, x), partial(auto, torch.randn_like(x)), partial(direct, x)
    turns = [[cpu_seconds(run) for run in runs] for _ in range(ROUNDS)]
    return list(map(statistics.median, zip(*turns, strict=True)))


if __name__ == "__main__":
    keep_freed_memory()
    torch.manual_seed(0)
    print_header("Data", "Milliseconds", "Share of the speed on noise", "Against direct")
    for title, x in sources():
        real, noise, direct = seconds(x)
        print_row(title, f"{real * 1e3:.1f}", f"{noise / real:.2f}", f"{direct / real:.2f}")
