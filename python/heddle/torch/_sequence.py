"""A run of layers as one call into C, for inputs of any size."""

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

import heddle
from heddle._conv_settings import post_op
from heddle._core import LayerSequence, SequencePlan, get_num_threads, get_reproducible
from heddle.torch._layers import Kind, Layer
from heddle.torch._op_conv import memory_format
from heddle.torch._steps import Value

_MOST_PLANS = 8

_Planned = tuple[SequencePlan, Sequence[tuple[Sequence[int], Sequence[int]]]]
"""A plan, and the shape and the strides of each output."""


def _is_channels_last(tensor: Tensor) -> bool:
    return tensor.dim() == 4 and bool(tensor.is_contiguous(memory_format=torch.channels_last))


def _dense(tensor: Tensor | None) -> Tensor | None:
    if tensor is None:
        return None
    tensor = tensor.detach().float()
    return tensor if _is_channels_last(tensor) else tensor.contiguous()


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
        self._plans: dict[Any, _Planned] = {}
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
            "post_ops": list(map(post_op, layer.post_ops)),
        }
        addresses = [0 if array is None else array.data_ptr() for array in arrays]
        self._sequence.add_layer(**settings, arrays=addresses)
        self._settings.append(settings)

    def does_the_same_as(self, other: "BuiltSequence") -> bool:
        same_layers = (self._settings, self._outputs) == (other._settings, other._outputs)
        return same_layers and all(map(_same, self._arrays, other._arrays))

    def _plan(self, inputs: Sequence[Tensor]) -> _Planned:
        shapes: list[Sequence[int]]
        if self._of_rows:
            shapes = [(prod(x.shape[:-1]), x.shape[-1], 1, 1, True) for x in inputs]
        else:
            shapes = [(*(*x.shape, 1, 1)[:4], not x.is_contiguous()) for x in inputs]
        plan, outputs = SequencePlan(self._sequence, shapes), []
        for i, (_, rank, origin, channels_last) in enumerate(self._outputs):
            _, channels, height, width = sizes = plan.output_shape(i)
            shape = (*inputs[origin].shape[:-1], channels) if self._of_rows else sizes[:rank]
            strides = [prod(shape[axis + 1 :]) for axis in range(rank)]
            if channels_last:
                strides = [channels * height * width, 1, channels * width, channels]
            outputs.append((shape, strides))
        return plan, outputs

    def _takes(self, x: Tensor) -> bool:
        return x.is_contiguous() or (not self._of_rows and _is_channels_last(x))

    def run(self, inputs: Sequence[Tensor]) -> list[Tensor] | None:
        """None if the inputs do not fit, as when a parameter before them has changed its kind."""
        torch.get_num_threads()  # in a new thread, this brings OpenMP up to PyTorch's setting
        key: tuple[Any, ...] = get_num_threads(), get_reproducible()
        for x in inputs:
            if x.dtype is not torch.float32 or not x.is_cpu:
                return None
            if x.requires_grad and torch.is_grad_enabled():
                return None
            key += x.shape, x.stride()
        planned = self._plans.get(key)
        if not planned:
            if not all(map(self._takes, inputs)):
                return self.run([x if self._takes(x) else self._copy(x) for x in inputs])
            try:
                planned = self._plan(inputs)
            except ValueError:
                return None
            self._plans = dict([*self._plans.items(), (key, planned)][-_MOST_PLANS:])
        plan, layouts = planned
        self._last_plan = plan
        outputs = [inputs[0].new_empty_strided(*layout) for layout in layouts]
        plan.run([*map(Tensor.data_ptr, inputs)], [*map(Tensor.data_ptr, outputs)])
        return outputs

    def _copy(self, x: Tensor) -> Tensor:
        return x.contiguous(memory_format=memory_format(x.dim() == 4 and not self._of_rows))

    def explain(self, value: int) -> heddle.Explanation | None:
        """The last plan of the convolution that makes a value, if one does."""
        return self._last_plan.explain(value) if self._last_plan else None
