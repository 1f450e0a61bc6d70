"""Measures how far whole pretrained networks are from float64, under each arithmetic.

The models come from the Hugging Face hub (`pip install . --group examples`). The arithmetics differ
only on a CPU with AMX, or in a build with its twin under `HEDDLE_ISA=amx`.
"""

import copy
from collections.abc import Callable

import timm
import torch
import transformers
from guard import photograph
from tables import print_header, print_row
from torch import Tensor, nn

import heddle

SENTENCE = "Errors add up over the layers of a network, so each is measured as a whole. " * 4


def classifier(name: str) -> tuple[nn.Module, Tensor]:
    return timm.create_model(name, pretrained=True), photograph("chelsea")


def encoder(name: str) -> tuple[nn.Module, Tensor]:
    model = transformers.AutoModel.from_pretrained(name)
    if model.main_input_name == "pixel_values":
        return model, photograph("chelsea")
    return model, torch.tensor([transformers.AutoTokenizer.from_pretrained(name).encode(SENTENCE)])


MODELS: dict[str, Callable[[str], tuple[nn.Module, Tensor]]] = {
    "resnet18.a1_in1k": classifier,
    "resnet50.a1_in1k": classifier,
    "facebook/dinov2-small": encoder,
    "sentence-transformers/all-MiniLM-L6-v2": encoder,
    "openai-community/gpt2": encoder,
}
ARITHMETICS = "float32", "auto", "bfloat16"


@torch.no_grad()
def result_of(model: nn.Module, x: Tensor) -> Tensor:
    y = model(x)
    return y if isinstance(y, Tensor) else y[0]


def errors_of(model: nn.Module, x: Tensor) -> list[float]:
    """Eager PyTorch's, and then Heddle's."""
    exact = result_of(copy.deepcopy(model).double(), x.double() if x.is_floating_point() else x)
    results = [result_of(model, x)]
    for arithmetic in ARITHMETICS:
        heddle.set_arithmetic(arithmetic)
        results.append(result_of(heddle.torch.optimize(copy.deepcopy(model)), x))
    return [float((result - exact).norm() / exact.norm()) for result in results]


if __name__ == "__main__":
    print_header("Model", "Eager PyTorch", *ARITHMETICS)
    for name, load in MODELS.items():
        model, x = load(name)
        print_row(name, *(f"{error:.1e}" for error in errors_of(model.eval(), x)))
