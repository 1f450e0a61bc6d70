"""A run of layers as one call into C, for inputs of any size."""

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

import heddle
from heddle._core import LayerSequence, SequencePlan
from heddle._explanation import explanation
from heddle.torch._layers import Kind, Layer
from heddle.torch._op_conv import memory_format
from heddle.torch._steps import Value

_MOST_PLANS = 8


def _dense(tensor: Tensor | None) -> Tensor | None:
    if tensor is None:
        return None
    tensor = tensor.detach().float()
    channels_last = tensor.dim() == 4 and tensor.is_contiguous(memory_format=torch.channels_last)
    return tensor if channels_last else tensor.contiguous()


def _same(a: Tensor | None, b: Tensor | None) -> bool:
    if a is None or b is None:
        return a is b
    return bool(a.is_set_to(b) or torch.equal(a, b))


def _channels(layer: Layer) -> tuple[int, int]:
    if layer.weight is None:
        by_channel = layer.bias if layer.scale is None else layer.scale
        return 0, 0 if by_channel is None else len(by_channel)
    rows, columns = layer.weight.shape[0], layer.weight.shape[1] * layer.groups
    return (rows, columns) if layer.kind == Kind.TRANSPOSED_CONV else (columns, rows)


class BuiltSequence:
    """With `of_rows`, the channels are the tensors' last axis. Otherwise they are the second of
    four, or of two. Each output is a value, and whether it is to be channels last."""

    def __init__(
        self,
        inputs: Sequence[Value],
        layers: Sequence[Layer],
        outputs: Sequence[tuple[Value, bool]],
        of_rows: bool,
    ) -> None:
        numbers = {value: i for i, value in enumerate([*inputs, *(x.result for x in layers)])}
        origins = {value: i for i, value in enumerate(inputs)}
        self._arrays = [_dense(t) for x in layers for t in (x.weight, x.scale, x.bias)]
        self._sequence = LayerSequence()
        self._settings: list[Any] = [of_rows, [self._sequence.add_input() for _ in inputs]]
        for i, layer in enumerate(layers):
            origins[layer.result] = origins[layer.sources[0]]
            self._add(layer, numbers, self._arrays[3 * i : 3 * i + 3])
        for value, channels_last in outputs:
            self._sequence.add_output(numbers[value], channels_last)
        self._outputs = [(numbers[v], len(v.shape), origins[v], last) for v, last in outputs]
        self._of_rows = of_rows
        self._plans: dict[Any, tuple[SequencePlan, list[Any]]] = {}
        self._last_plan: SequencePlan | None = None

    def _add(self, layer: Layer, numbers: dict[Value, int], arrays: list[Tensor | None]) -> None:
        settings: dict[str, Any] = {
            "kind": int(layer.kind),
            "sources": [numbers[value] for value in layer.sources],
            "addend": numbers[layer.addend] if layer.addend else -1,
            "windows": layer.windows,
            "ceil_mode": bool(layer.ceil_mode),
            "count_padding": bool(layer.count_padding),
            "output_size": layer.output_size,
            "channels": _channels(layer),
            "groups": layer.groups,
            "channels_last": arrays[0] is not None and not arrays[0].is_contiguous(),
            "post_ops": layer.post_ops,
        }
        addresses = [0 if array is None else array.data_ptr() for array in arrays]
        self._sequence.add_layer(**settings, arrays=addresses)
        self._settings.append(settings)

    def does_the_same_as(self, other: "BuiltSequence") -> bool:
        same_layers = (self._settings, self._outputs) == (other._settings, other._outputs)
        return same_layers and all(map(_same, self._arrays, other._arrays))

    def _plan(self, inputs: Sequence[Tensor]) -> tuple[SequencePlan, list[Any]]:
        """Also gives the shape and the memory format of each output."""
        if self._of_rows:
            shapes = [(prod(x.shape[:-1]), x.shape[-1], 1, 1, True) for x in inputs]
        else:
            shapes = [(*(*x.shape, 1, 1)[:4], not x.is_contiguous()) for x in inputs]
        plan, outputs = SequencePlan(self._sequence, shapes), []
        for i, (_, rank, origin, channels_last) in enumerate(self._outputs):
            sizes = plan.output_shape(i)
            shape = (*inputs[origin].shape[:-1], sizes[1]) if self._of_rows else sizes[:rank]
            outputs.append((shape, memory_format(channels_last)))
        return plan, outputs

    def run(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The inputs are float32 on the CPU. Raises ValueError if their shapes do not fit."""
        inputs = [
            x.contiguous() if self._of_rows else x if x.is_contiguous() else _dense(x)
            for x in inputs
        ]
        torch.get_num_threads()  # in a new thread, this brings OpenMP up to PyTorch's setting
        shapes = [(x.shape, x.is_contiguous()) for x in inputs]
        key = (heddle.get_num_threads(), heddle.get_reproducible(), *shapes)
        plan, layouts = planned = self._plans.pop(key, None) or self._plan(inputs)
        self._plans[key], self._last_plan = planned, plan
        for stale in list(self._plans)[:-_MOST_PLANS]:
            self._plans.pop(stale, None)
        outputs = [
            torch.empty(shape, dtype=torch.float32, device="cpu", memory_format=layout)
            for shape, layout in layouts
        ]
        plan.run([x.data_ptr() for x in inputs], [y.data_ptr() for y in outputs])
        return outputs

    def explain(self, value: int) -> heddle.Explanation | None:
        """The last plan of the convolution that makes a value, if one does."""
        parts = self._last_plan and self._last_plan.explain(value)
        return explanation(*parts) if parts else None
