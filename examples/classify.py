"""Labels a photograph with a pretrained ResNet-18, with every convolution on Heddle.

    pip install . timm scikit-image
    python examples/classify.py [PHOTO]

The weights come from huggingface.co. Exits with 1 if the result is not PyTorch's.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import skimage.data
import timm
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn

import heddle

MODEL = "hf-hub:timm/resnet18.a1_in1k"
TOLERANCE = 1e-4

Network = Callable[[Tensor], Tensor]


def fuse(conv: nn.Conv2d, norm: nn.BatchNorm2d, *post_ops: str) -> heddle.Conv2d:
    """One Heddle layer for a convolution, its batch norm, and what follows them."""
    folded = nn.utils.fuse_conv_bn_eval(conv, norm)
    return heddle.Conv2d(folded.weight, folded.bias, conv.stride, conv.padding, post_ops=post_ops)


def convert_block(block: nn.Module) -> Network:
    first = fuse(block.conv1, block.bn1, "relu")
    second = fuse(block.conv2, block.bn2, "sum", "relu")
    shortcut = fuse(*block.downsample) if block.downsample else nn.Identity()
    return lambda x: second(first(x), addend=shortcut(x))


def convert(model: nn.Module) -> Network:
    """The same network. PyTorch still does the pooling and the last, linear layer."""
    blocks = [*model.layer1, *model.layer2, *model.layer3, *model.layer4]
    stem = fuse(model.conv1, model.bn1, "relu")
    steps = [stem, model.maxpool, *map(convert_block, blocks), model.forward_head]

    def network(x: Tensor) -> Tensor:
        for step in steps:
            x = step(x)
        return x

    return network


def load_photo(path: str | None, model: nn.Module) -> Tensor:
    photo = Image.open(path) if path else Image.fromarray(skimage.data.chelsea())
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    x = transform(ImageOps.exif_transpose(photo).convert("RGB"))
    return x[None].contiguous(memory_format=torch.channels_last)


def median_milliseconds(networks: list[Network], x: Tensor, rounds: int = 20) -> list[float]:
    """The networks take turns, so that a change in the machine's speed meets them alike."""
    times: list[list[float]] = [[] for _ in networks]
    for _ in range(rounds):
        for network, own_times in zip(networks, times, strict=True):
            start = time.perf_counter()
            network(x)
            own_times.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own_times) for own_times in times]


def top_five(logits: Tensor) -> list[int]:
    return logits.topk(5).indices.tolist()


@torch.no_grad()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", nargs="?", help="default: scikit-image's cat")
    path = parser.parse_args().photo
    model = timm.create_model(MODEL, pretrained=True).eval().to(memory_format=torch.channels_last)
    try:
        x = load_photo(path, model)
    except OSError as error:
        parser.error(str(error))

    network = convert(model)
    logits, expected = network(x)[0], model(x)[0]
    labels = timm.data.ImageNetInfo()
    for index in top_five(logits):
        print(f"{logits.softmax(0)[index]:6.1%}  {labels.index_to_description(index)}")

    same_five = top_five(logits) == top_five(expected)
    difference = (logits - expected).abs().max().item()
    print(f"\nThe top five {'are' if same_five else 'are NOT'} PyTorch's.")
    print(f"The logits differ from PyTorch's by at most {difference:.1e}.")
    ours, theirs = median_milliseconds([network, model], x)
    print(f"Heddle takes {ours:.1f} ms, PyTorch {theirs:.1f} ms.")
    return 0 if same_five and difference <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
