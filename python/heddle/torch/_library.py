"""Registering an operation as torch.ops.heddle.NAME."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Gradients = tuple[Tensor | None, ...]

_library = torch.library.Library("heddle", "DEF")


def operation(fake: Callable[..., Any], devices: Sequence[str]) -> Callable[[Kernel], Kernel]:
    """Registers a kernel under its own name and annotations. It stays callable without autograd,
    and without the dispatcher's cost. `fake` gives empty results of the right shapes."""

    def register(kernel: Kernel) -> Kernel:
        name = kernel.__name__
        schema = torch.library.infer_schema(kernel, mutates_args=())
        _library.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))
        for device in devices:
            _library.impl(name, kernel, device)
        torch.library.register_fake(f"heddle::{name}", fake, lib=_library)
        return kernel

    return register


def differentiate(name: str, save: Callable[..., None], backward: Callable[..., Any]) -> None:
    torch.library.register_autograd(f"heddle::{name}", backward, setup_context=save, lib=_library)


def in_float32_under_autocast(name: str, device: str) -> None:
    torch.library.register_autocast(f"heddle::{name}", device, torch.float32, lib=_library)


def under_autocast(name: str, kernel: Callable[..., Any]) -> None:
    """For both devices. While a compiler traces, the rule above would stand for both too."""
    for key in "AutocastCPU", "AutocastCUDA":
        _library.impl(name, kernel, key)


def keeping_tangents(backward: Callable[..., Gradients]) -> Callable[..., Gradients]:
    """Heddle's kernels would drop a gradient's forward-mode tangent. So such a backward pass takes
    the way of create_graph=True, and its results then lose their history."""

    @functools.wraps(backward)
    def run(*args: Any, **kwargs: Any) -> Gradients:
        if torch.is_grad_enabled() or forward_ad._current_level < 0:
            return backward(*args, **kwargs)
        with torch.enable_grad():
            gradients = backward(*args, **kwargs)
        return tuple(g if g is None else g.clone() for g in gradients)

    return run


def gradients_with_history(
    y: Tensor, dy: Tensor, inputs: Sequence[Tensor | None]
) -> list[Tensor | None]:
    """For create_graph=True, which differentiates the backward pass in turn: PyTorch's gradients of
    a `y` that it has computed again from the inputs."""
    wanted = [t is not None and t.requires_grad for t in inputs]
    sources = [t for t, is_wanted in zip(inputs, wanted, strict=True) if is_wanted]
    gradients = iter(torch.autograd.grad(y, sources, dy, create_graph=True) if sources else ())
    return [next(gradients) if is_wanted else None for is_wanted in wanted]


def separate(tensors: Sequence[Tensor | None]) -> list[Tensor | None]:
    """Views for gradients_with_history(), whose inputs must not be computed from each other."""
    return [t if t is None else t.view_as(t) for t in tensors]


def widened(*tensors: Tensor | None) -> list[Any]:
    return [tensor if tensor is None else tensor.float() for tensor in tensors]
