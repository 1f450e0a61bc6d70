"""Finds the objects in a photograph with a pretrained DETR, and draws their boxes.

    pip install . timm transformers scikit-image
    python examples/detect.py [PHOTO] [--out boxes.png] [--size 800]

The weights come from huggingface.co. Exits with 1 if the objects are not those that PyTorch finds.
"""

import argparse
import sys
import time
from typing import Any

import skimage.data
import torch
import transformers
from PIL import Image, ImageDraw, ImageOps
from torch import Tensor, nn

import heddle

MODEL = "facebook/detr-resnet-50"
LEAST_SCORE = 0.8
TOLERANCE = 0.05  # in pixels


def detect(model: nn.Module, processor: Any, photo: Image.Image) -> tuple[dict[str, Tensor], float]:
    """The scores, labels and boxes, and the model's milliseconds in its third call."""
    inputs = processor(images=photo, return_tensors="pt")
    for _ in range(2):  # in which Heddle captures the model
        model(**inputs)
    start = time.perf_counter()
    outputs = model(**inputs)
    milliseconds = 1000 * (time.perf_counter() - start)
    found = processor.post_process_object_detection(outputs, LEAST_SCORE, [photo.size[::-1]])
    return found[0], milliseconds


def draw(photo: Image.Image, captions: list[str], boxes: Tensor) -> Image.Image:
    picture = photo.copy()
    pen = ImageDraw.Draw(picture)
    for caption, box in zip(captions, boxes.clamp(min=0).tolist(), strict=True):
        pen.rectangle(box, outline="yellow", width=2)
        pen.rectangle(pen.textbbox((box[0] + 4, box[1] + 2), caption), fill="black")
        pen.text((box[0] + 4, box[1] + 2), caption, fill="yellow")
    return picture


@torch.no_grad()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", nargs="?", help="default: scikit-image's cup of coffee")
    parser.add_argument("--out", default="boxes.png", help="the picture to write")
    parser.add_argument("--size", type=int, default=800, help="of the shorter side, for the model")
    options = parser.parse_args()
    try:
        given = (
            Image.open(options.photo) if options.photo else Image.fromarray(skimage.data.coffee())
        )
        photo = ImageOps.exif_transpose(given).convert("RGB")
    except OSError as error:
        parser.error(str(error))
    size = {"shortest_edge": options.size, "longest_edge": 2 * options.size}
    processor = transformers.AutoImageProcessor.from_pretrained(MODEL, size=size)
    model = transformers.AutoModelForObjectDetection.from_pretrained(MODEL).eval()

    expected, theirs = detect(model, processor, photo)
    found, ours = detect(heddle.torch.optimize(model), processor, photo)

    both = zip(found["labels"].tolist(), found["scores"].tolist(), strict=True)
    captions = [f"{model.config.id2label[label]} {score:.0%}" for label, score in both]
    for caption, box in zip(captions, found["boxes"].round().int().tolist(), strict=True):
        print(f"{caption:20} {box}")
    draw(photo, captions, found["boxes"]).save(options.out)

    is_same = torch.equal(found["labels"], expected["labels"])
    is_same = is_same and torch.allclose(found["boxes"], expected["boxes"], rtol=0, atol=TOLERANCE)
    print(f"\nThe boxes, drawn in {options.out}, {'are' if is_same else 'are NOT'} PyTorch's.")
    print(f"Heddle takes {ours:.0f} ms, PyTorch {theirs:.0f} ms.")
    print(heddle.torch.report(model).splitlines()[0])
    return 0 if is_same else 1


if __name__ == "__main__":
    sys.exit(main())
