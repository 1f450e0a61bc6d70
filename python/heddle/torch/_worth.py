"""Which calls would be worth a sequence even on their own. PyTorch is as quick with a sum, an
activation or a copy, and a single call serves a softmax or a layer norm."""

from collections.abc import Sequence

import torch
from torch import fx

from heddle.torch._nodes import hints, operation_of, tensors_of, value_of

_LEAST_MULTIPLY_ADDS = 1 << 22

_ALWAYS = {
    *(f"{kind}{rank}d" for kind in ("conv", "conv_transpose") for rank in (1, 2, 3)),
    *(f"{kind}_pool{rank}d" for kind in ("max", "avg", "adaptive_avg") for rank in (2, 3)),
    *("batch_norm", "group_norm", "instance_norm"),
}


def linear_gains(input_elements: int, weight_shape: Sequence[int]) -> bool:
    """With one row it only streams its weights, as PyTorch does; up to eight rows, that takes
    longer than the arithmetic."""
    outputs, inputs = weight_shape[:2]
    work = max(input_elements, 8 * inputs) * outputs
    return input_elements > inputs and work >= _LEAST_MULTIPLY_ADDS


def gains(node: fx.Node, multiply_adds: int) -> bool:
    name, operands, y = operation_of(node), node.all_input_nodes, tensors_of(node)[0]
    if y.dtype is not torch.float32:
        return False
    if name == "linear" and len(operands) > 1 and value_of(operands[1]).dim() == 2:
        elements, weight = value_of(operands[0]).numel(), value_of(operands[1])
        return not isinstance(elements, int) or linear_gains(elements, hints(weight.shape))
    if name == "mean":
        return bool(value_of(operands[0]).dim() == 4)
    has_rows = any(size > 1 for size in hints(y.shape[-2:-1]))
    return name in _ALWAYS or (has_rows and multiply_adds >= _LEAST_MULTIPLY_ADDS)
