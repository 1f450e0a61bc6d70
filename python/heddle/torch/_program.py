"""From a trace to a program: sequences for runs of layers, and single steps between them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

from torch import Tensor
from torch.utils import _pytree as pytree

from heddle.torch._fusion import fuse_batch_norms, fuse_layers
from heddle.torch._layers import READERS, Kind, Layer, is_pytorchs, linear_gains
from heddle.torch._layouts import allow_other_layouts, in_order
from heddle.torch._recorder import Trace
from heddle.torch._replay import as_function
from heddle.torch._routes import ROUTES, TOO_SMALL, DeclinedError, require
from heddle.torch._sequence import BuiltSequence
from heddle.torch._steps import Step, Value, leaves, needed_for, replace
from heddle.torch._watch import WeightWatch

_MOST_LAYERS = 1024  # in one sequence, which keeps it well within its limit


@dataclass(eq=False)
class Segment:
    """Steps that run as one sequence, or one by one on inputs that it does not take."""

    layers: list[Layer]
    inputs: list[Value]
    results: list[Value]
    sequence: BuiltSequence
    steps: list[Step]

    def operands(self) -> list[Value]:
        return self.inputs

    @cached_property
    def _one_by_one(self) -> Callable[..., list[Tensor]]:
        return as_function(self.inputs, self.steps, self.results)

    def run(self, *inputs: Tensor) -> list[Tensor]:
        return self.sequence.run(inputs) or self._one_by_one(*inputs)


class _Constants:
    """The values that the model's own tensors decide, such as a frozen batch norm's scale."""

    def __init__(self, trace: Trace) -> None:
        self.steps: list[Step] = []
        self.sources: set[Value] = set()
        """Those from which constants were taken."""
        self._known: set[Value] = set()
        self._changed = trace.changed
        for step in trace.steps if not trace.is_random else ():
            if not step.in_place and all(map(self.has, step.operands())):
                self.steps.append(step)
                self._known.update(value for value in step.results if value.is_plain)

    def has(self, value: Value) -> bool:
        if value.stored is None:
            return value in self._known
        return value.is_plain and id(value.stored) not in self._changed

    def tensor_for(self, value: Value) -> Tensor | Value:
        if not self.has(value):
            require(value.stored is None, "the pass changes its tensors")
            return value
        steps = needed_for([value], self.steps) if value.stored is None else []
        self.sources.update([value], *(step.operands() for step in steps))
        tensor: Any = as_function([], steps, [value])()[0] if steps else value.stored
        return tensor.detach()


def _layer_of(step: Step, constants: _Constants) -> Layer | None:
    """Or else notes why the step is no layer."""
    if step.name not in READERS or not is_pytorchs(step):
        return None
    try:
        require(step.results[0].is_plain, "autograd follows it, or it is not float32")
        require(all(step.results[0].shape), "it is empty")
        args, kwargs = replace(Value, constants.tensor_for, (step.args, step.kwargs))
        layer = READERS[step.name](*args, **kwargs)
    except DeclinedError as error:
        if step.func not in ROUTES:
            step.placement = str(error)
        return None
    except TypeError:  # another form of the function
        return None
    layer.steps = [step]
    return layer


def _is_of_rows(layer: Layer) -> bool | None:
    """None if the layer does the same to rows as to images."""
    rank = len(layer.sources[0].shape)
    if rank == 2 or (rank == 4 and layer.channel_axis is None):
        return None
    return rank != 4 or layer.channel_axis == -1


def _runs(steps: Iterable[Step], constants: _Constants) -> Iterator[Step | list[Layer]]:
    run: list[Layer] = []
    forms: set[bool | None] = set()
    for step in steps:
        layer = _layer_of(step, constants)
        if run and (
            not layer or forms | {_is_of_rows(layer)} >= {False, True} or len(run) == _MOST_LAYERS
        ):
            yield run
            run, forms = [], set()
        if layer:
            run.append(layer)
            forms.add(_is_of_rows(layer))
        else:
            yield step
    if run:
        yield run


def _gains(layer: Layer) -> bool:
    """Whether it is worth a sequence on its own. PyTorch is as quick with a sum, ReLU or copy."""
    name = layer.steps[0].name
    if name == "linear" and layer.weight is not None:
        return linear_gains(prod(layer.sources[0].shape), layer.weight.shape)
    return name == "batch_norm" or layer.kind not in (Kind.POINTWISE, Kind.CONCAT, Kind.FLATTEN)


def _order_to_restore(output: Any) -> Sequence[int] | None:
    is_new = isinstance(output, Value) and output.maker and output.stored is None
    return output.order if is_new else None


class Program:
    """`others` are the same module's, with which this one shares what sequences it can."""

    weights: WeightWatch

    def __init__(self, trace: Trace, others: Sequence["Program"]) -> None:
        self.trace = trace
        self._outputs = list(leaves(Value, trace.outputs))
        self._uses = Counter([*self._outputs, *(v for s in trace.steps for v in s.operands())])
        self._constants = constants = _Constants(trace)
        current = (other for other in others if not other.weights.changed())
        self._built = [part.sequence for other in current for part in other.segments()]
        hoisted = set(constants.steps)

        parts: list[Step | Segment] = []
        for run in _runs((step for step in trace.steps if step not in hoisted), constants):
            parts += [run] if isinstance(run, Step) else self._parts_for(run)
        del self._built
        self.fused = fuse_batch_norms(parts, self._uses)
        parts = [part for part in parts if part not in self.fused]
        wanted = [*self._outputs, *(value for part in parts for value in part.operands())]
        self.parts = [*needed_for(wanted, constants.steps), *parts]
        allow_other_layouts(trace.steps)
        self.weights = WeightWatch([v.stored for v in constants.sources if v.stored is not None])
        self._replay = as_function(trace.inputs, self.parts, trace.outputs)
        self._orders = [_order_to_restore(output) for output in trace.outputs]
        self._returns_one = trace.structure.is_leaf()

    def segments(self) -> list[Segment]:
        return [part for part in self.parts if isinstance(part, Segment)]

    def _parts_for(self, run: list[Layer]) -> Sequence[Step | Segment]:
        try:
            require(any(map(_gains, run)), TOO_SMALL)
            return [self._segment(run)]
        except (DeclinedError, ValueError) as error:
            for layer in run:
                layer.steps[0].placement = str(error)
            return [layer.steps[0] for layer in run]

    def _segment(self, run: list[Layer]) -> Segment:
        of_rows = any(map(_is_of_rows, run))
        steps = [layer.steps[0] for layer in run]
        operands = [value for step in steps for value in step.operands()]
        layers = fuse_layers(run, self._uses)
        made, inner_uses = {layer.result for layer in layers}, Counter(operands)
        inputs = list({v: None for layer in layers for v in layer.operands() if v not in made})
        results = [
            x.result
            for x in layers
            if self._uses[x.result] != inner_uses[x.result] or x is layers[-1]
        ]
        outputs = [(value, not of_rows and self._stays_channels_last(value)) for value in results]
        fresh = BuiltSequence(inputs, layers, outputs, of_rows)
        sequence = next(filter(fresh.does_the_same_as, self._built), fresh)
        steps = needed_for(operands, self._constants.steps) + steps
        return Segment(layers, inputs, results, sequence, steps)

    def _stays_channels_last(self, value: Value) -> bool:
        return len(value.shape) == 4 and not (
            value in self._outputs and value.order == (0, 1, 2, 3)
        )

    def run(self, inputs: Sequence[Tensor]) -> Any:
        outputs = map(in_order, self._replay(*inputs), self._orders)
        if self._returns_one:
            return next(outputs)
        return pytree.tree_unflatten(outputs, self.trace.structure)
