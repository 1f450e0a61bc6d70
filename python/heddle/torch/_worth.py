"""Which calls would be worth a sequence even on their own. PyTorch is as quick with a sum, an
activation or a copy, and a single call serves a softmax or a layer norm."""

from collections.abc import Collection, Sequence

import torch
from torch import fx

from heddle.torch._bfloat16 import DTYPES, why_slower
from heddle.torch._nodes import hints, operation_of, step_of, tensors_of, value_of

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


def has_bfloat16(node: fx.Node) -> bool:
    """Among its results and operands."""
    return any(
        t.dtype is torch.bfloat16 for x in (node, *node.all_input_nodes) for t in tensors_of(x)
    )


def why_slower_in_bfloat16(nodes: Collection[fx.Node]) -> str | None:
    """If those of the calls that have any would together take longer in a sequence."""
    steps = {step_of(node) for node in nodes if has_bfloat16(node)}
    winograds = sum(step.multiply_adds for step in steps if step.suits_winograd)
    others = sum(step.multiply_adds for step in steps) - winograds
    return why_slower(winograds, others) if steps else None


def gains(node: fx.Node) -> bool:
    name, operands, y = operation_of(node), node.all_input_nodes, tensors_of(node)[0]
    if y.dtype not in DTYPES or why_slower_in_bfloat16([node]):
        return False
    if name == "linear" and len(operands) > 1 and value_of(operands[1]).dim() == 2:
        elements, weight = value_of(operands[0]).numel(), value_of(operands[1])
        return not isinstance(elements, int) or linear_gains(elements, hints(weight.shape))
    if name == "addmm" and len(operands) == 3 and operands[2].meta.get("is_weight"):
        elements, weight = value_of(operands[1]).numel(), value_of(operands[2])
        return not isinstance(elements, int) or linear_gains(elements, hints(weight.shape)[::-1])
    if name == "mean":
        return bool(value_of(operands[0]).dim() == 4)
    has_rows = any(size > 1 for size in hints(y.shape[-2:-1]))
    return name in _ALWAYS or (has_rows and step_of(node).multiply_adds >= _LEAST_MULTIPLY_ADDS)
