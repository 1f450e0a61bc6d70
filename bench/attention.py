"""Times attention, as the compile backend runs it, beside PyTorch's and OpenVINO's.

    python bench/attention.py

The contenders take turns in one process, and each result is checked first. A figure is a peer's
median time over Heddle's. The queries, keys and values are views of one tensor, as in a model;
OpenVINO gets dense copies that are made ahead.
"""

import time
from statistics import median
from typing import Any

import openvino
import torch
from openvino import opset13
from tables import print_header, print_row, this_machine
from torch import Tensor, nn
from torch.nn import functional
from turns import Work, cpu_seconds, keep_freed_memory

import heddle

LAYERS = {  # batch, heads, tokens, head size, and whether there is a mask
    "Swin-T": (64, 3, 49, 32, True),
    "ViT-S/16": (1, 6, 197, 64, False),
    "ViT-B/16 at batch 8": (8, 12, 197, 64, False),
    "Stable Diffusion's U-Net": (1, 8, 1024, 80, False),
    "Stable Diffusion's VAE": (1, 1, 4096, 512, False),
}


class Attention(nn.Module):
    def forward(self, qkv: Tensor, *mask: Tensor) -> Tensor:
        query, key, value = qkv.permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(query, key, value, *mask)


def with_openvino(*tensors: Tensor) -> Work:
    inputs = [opset13.parameter(list(tensor.shape), openvino.Type.f32) for tensor in tensors]
    model = openvino.Model([opset13.scaled_dot_product_attention(*inputs)], inputs)
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": torch.get_num_threads()}
    request = openvino.Core().compile_model(model, "CPU", options).create_infer_request()
    for index, tensor in enumerate(tensors):
        request.set_input_tensor(index, openvino.Tensor(tensor.contiguous().numpy()))
    return lambda: request.infer(share_outputs=True)[0]


def contenders(batch: int, heads: int, tokens: int, size: int, masked: bool) -> list[Work]:
    qkv = torch.randn(batch, tokens, 3, heads, size)
    mask = [torch.randn(1, heads, tokens, tokens)] if masked else []
    eager, fast = (
        Attention(),
        torch.compile(Attention(), backend=heddle.torch.backend, dynamic=False),
    )
    work: list[Any] = [lambda: fast(qkv, *mask), lambda: eager(qkv, *mask)]
    work.append(with_openvino(*qkv.permute(2, 0, 3, 1, 4), *mask))
    expected = eager(qkv, *mask)
    for run in work:
        assert (torch.as_tensor(run()) - expected).norm() <= 1e-5 * expected.norm()
    assert not torch.equal(fast(qkv, *mask), expected), "PyTorch has run it"
    return work


def one_turn(run: Work) -> float:
    """It first lets the threads of the contender before it stop spinning."""
    time.sleep(0.02)
    times = [cpu_seconds(run)]
    while sum(times) < 0.05:
        times.append(cpu_seconds(run))
    return median(times)


@torch.no_grad()
def main() -> None:
    keep_freed_memory()
    layers = {name: contenders(*sizes) for name, sizes in LAYERS.items()}
    print(this_machine())
    print_header("Layer", "Batch x heads x tokens x size", "Heddle, ms", "PyTorch", "OpenVINO")
    for name, work in layers.items():
        turns = [list(map(one_turn, work)) for _ in range(5)]
        own, *others = map(median, zip(*turns, strict=True))
        sizes = " x ".join(map(str, LAYERS[name][:4]))
        print_row(name, sizes, f"{1e3 * own:.3g}", *(f"{other / own:.2f}" for other in others))


if __name__ == "__main__":
    main()
