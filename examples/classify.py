"""Labels a photograph with a pretrained ResNet-18, which one line puts on Heddle.

    pip install . timm scikit-image
    python examples/classify.py [PHOTO]

The weights come from huggingface.co. Exits with 1 if the result is not PyTorch's.
"""

import argparse
import copy
import statistics
import sys
import time

import skimage.data
import timm
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn

import heddle

MODEL = "hf-hub:timm/resnet18.a1_in1k"
TOLERANCE = 1e-4


def load_photo(path: str | None, model: nn.Module) -> Tensor:
    photo = Image.open(path) if path else Image.fromarray(skimage.data.chelsea())
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return transform(ImageOps.exif_transpose(photo).convert("RGB"))[None]


def median_milliseconds(models: list[nn.Module], x: Tensor, rounds: int = 20) -> list[float]:
    """The models take turns, so that a change in the machine's speed meets them alike."""
    times: list[list[float]] = [[] for _ in models]
    for _ in range(rounds):
        for model, own_times in zip(models, times, strict=True):
            start = time.perf_counter()
            model(x)
            own_times.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own_times) for own_times in times]


def top_five(logits: Tensor) -> list[int]:
    return logits.topk(5).indices.tolist()


@torch.no_grad()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", nargs="?", help="default: scikit-image's cat")
    path = parser.parse_args().photo
    model = timm.create_model(MODEL, pretrained=True).eval()
    eager = copy.deepcopy(model)
    try:
        x = load_photo(path, model)
    except OSError as error:
        parser.error(str(error))

    model = heddle.torch.optimize(model)

    logits, expected = model(x)[0], eager(x)[0]
    labels = timm.data.ImageNetInfo()
    for index in top_five(logits):
        print(f"{logits.softmax(0)[index]:6.1%}  {labels.index_to_description(index)}")

    same_five = top_five(logits) == top_five(expected)
    difference = (logits - expected).abs().max().item()
    print(f"\nThe top five {'are' if same_five else 'are NOT'} PyTorch's.")
    print(f"The logits differ from PyTorch's by at most {difference:.1e}.")
    ours, theirs = median_milliseconds([model, eager], x)
    print(f"Heddle takes {ours:.1f} ms, PyTorch {theirs:.1f} ms.")
    return 0 if same_five and difference <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
