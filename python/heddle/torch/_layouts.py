"""A program's images are channels last, whatever they were in the recorded pass. This keeps the
difference from showing."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from heddle.torch._steps import Step, Value

_RESHAPES = {Tensor.view: Tensor.reshape, Tensor.view_as: Tensor.reshape_as}

# These read the memory as it lies, or draw random numbers in its order.
_LAYOUT_SHOWS = ("as_strided", "view", "dropout", "_like", "bernoulli", "normal", "uniform")

# The results of these share memory with nothing, whatever the layout.
_ALWAYS_NEW = {"conv2d", "conv_transpose2d", "linear", "batch_norm", "group_norm", "layer_norm"}
_ALWAYS_NEW |= {"add", "sub", "mul", "cat", "relu", "max_pool2d", "avg_pool2d", "interpolate"}


def in_order(tensor: Tensor, order: Sequence[int] | None) -> Tensor:
    """Dense with its axes in that order from the outermost, if there is one."""
    if order is None:
        return tensor
    if order == tuple(range(len(order))):
        return tensor.contiguous()
    if tensor.permute(order).is_contiguous():
        return tensor
    like = {"dtype": tensor.dtype, "device": tensor.device}
    return torch.empty_permuted(tensor.shape, order, **like).copy_(tensor)


def allow_other_layouts(steps: Sequence[Step]) -> None:
    """A view may then be a copy, and a copy a view. That shows only if one is changed in place."""
    for step in steps:
        first = step.args[0] if step.args else None
        if not isinstance(first, Value) or first.stored is not None:
            continue
        arguments: list[Any] = [*step.args, *step.kwargs.values()]
        maker = first.maker
        if step.func in _RESHAPES and not any(isinstance(a, torch.dtype) for a in arguments):
            step.func = _RESHAPES[step.func]
        elif step.func in (torch.conv2d, torch.conv_transpose2d):
            step.extras["channels_last"] = True
        elif any(word in step.name for word in _LAYOUT_SHOWS):
            step.prepare = lambda x, order=first.order: in_order(x, order)
        if step.in_place and maker and not (maker.in_place or maker.name in _ALWAYS_NEW):
            step.prepare = lambda x, order=first.order: in_order(x.clone(), order)
