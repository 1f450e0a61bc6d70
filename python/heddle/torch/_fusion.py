"""Merging pointwise work into the layer or the batch norm before it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from torch.nn import functional

from heddle._core import MAX_POST_OPS
from heddle.torch._layers import Kind, Layer, is_pytorchs
from heddle.torch._steps import Step, Value


def _merge(first: Layer, second: Layer) -> Layer | None:
    """One layer for `first` and the pointwise `second` on its result, if there is one."""
    scale, bias = first.scale, first.bias
    if second.scale is not None:
        scale = second.scale if scale is None else scale * second.scale
        bias = None if bias is None else bias * second.scale
    if second.bias is not None:
        bias = second.bias if bias is None else bias + second.bias
    post_ops = first.post_ops + second.post_ops
    if (
        first.kind not in (Kind.CONV, Kind.TRANSPOSED_CONV, Kind.POINTWISE)
        or (first.post_ops and (second.scale is not None or second.bias is not None))
        or (first.addend and second.addend)
        or len(post_ops) > MAX_POST_OPS
    ):
        return None
    addend, steps = first.addend or second.addend, first.steps + second.steps
    return replace(first, addend=addend, scale=scale, bias=bias, post_ops=post_ops, steps=steps)


def _operand_orders(layer: Layer) -> list[Layer]:
    """A plain sum may be merged into either of its operands."""
    if layer.addend and layer.post_ops == (("sum", 1),):
        return [layer, replace(layer, sources=[layer.addend], addend=layer.sources[0])]
    return [layer]


def fuse_layers(layers: Sequence[Layer], uses: Counter[Value]) -> list[Layer]:
    """A merged layer takes the place of its last part, where all its operands exist."""
    by_result: dict[Value, Layer] = {}
    for layer in layers:
        by_result[layer.result] = layer
        for second in _operand_orders(layer) if layer.kind == Kind.POINTWISE else ():
            first = by_result.get(second.sources[0])
            if first and uses[first.result] == 1 and (merged := _merge(first, second)):
                del by_result[first.result]
                by_result[layer.result] = merged
                break
    return list(by_result.values())


def _joins(norm: Step, step: Step, uses: Counter[Value]) -> bool:
    """If `step` is a sum or a ReLU that alone reads the batch norm before it, merges the two."""
    if norm.func is not functional.batch_norm or "relu" in norm.extras or not is_pytorchs(step):
        return False
    y, operands = norm.results[0], step.operands()
    alike = all((v.shape, v.dtype) == (y.shape, y.dtype) and v.stored is None for v in operands)
    if y not in operands or uses[y] > 1 or not alike:
        return False
    if step.name == "relu":
        norm.extras["relu"] = True
    elif step.name == "add" and len(operands) == 2 and not (step.kwargs or norm.extras):
        norm.extras["addend"] = operands[operands[0] is y]
    else:
        return False
    norm.results = step.results
    return True


def fuse_batch_norms(parts: Sequence[object], uses: Counter[Value]) -> dict[Step, Step]:
    """For steps outside sequences. Gives those that are now part of a batch norm, with that."""
    fused: dict[Step, Step] = {}
    for before, step in pairwise(parts):
        if isinstance(before, Step) and isinstance(step, Step):
            norm = fused.get(before, before)
            if _joins(norm, step, uses):
                fused[step] = norm
    return fused
