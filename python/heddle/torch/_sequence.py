"""A run of calls with their weights, as one call into C, for inputs of any size."""

import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor

from heddle._core import (
    NodeSequence,
    SequencePlan,
    digest,
    get_arithmetic,
    get_num_threads,
    get_reproducible,
)
from heddle.torch._layouts import dense_strides
from heddle.torch._outline import Outline
from heddle.torch._reasons import DeclinedError, Reason
from heddle.torch._settings import Settings
from heddle.torch._steps import dtype_name
from heddle.torch._weights import address_of, bytes_spanned

_MOST_PLANS = 8
_CPU = torch.device("cpu")
_NO_ROOM = Reason("max_memory has no room to pack their weights", "Give optimize() a larger one.")
_PACK_WEIGHTS = "conv", "transposed_conv", "linear"


class Array(NamedTuple):
    """A tensor by its address."""

    dtype: str
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    address: int
    bytes: int
    owner: Tensor | None
    """What keeps it alive, unless it lies in one of the model's weights."""


def _array_of(tensor: Tensor, is_own: bool) -> Array:
    dtype, place = dtype_name(tensor.dtype), address_of(tensor)
    layout = tuple(tensor.shape), tensor.stride()
    return Array(dtype, *layout, place, bytes_spanned(tensor), tensor if is_own else None)


def arrays_of(tensors: Sequence[Tensor], weights: Sequence[Tensor]) -> list[Array]:
    """A tensor in a mapped file can start at any byte, but C reads only aligned ones."""
    models = {weight.untyped_storage()._cdata for weight in weights}
    aligned = (t.clone() if address_of(t) % t.element_size() else t for t in tensors)
    return [_array_of(t, t.untyped_storage()._cdata not in models) for t in aligned]


class _Profiling(threading.local):
    on_run: Callable[[Outline, SequencePlan, list[float]], None] | None = None
    """If set, it gets the seconds of each step of this thread's runs."""


profiling = _Profiling()


class Planned(NamedTuple):
    plan: SequencePlan
    outputs: Sequence[tuple[Sequence[int], Sequence[int], torch.dtype]]
    """The shape, the strides and the dtype of each."""
    further_inputs: list[Array]


def plan_key(inputs: Sequence[Tensor], case: Hashable) -> Hashable:
    options = get_num_threads(), get_reproducible(), get_arithmetic()
    return case, *options, *[(x.shape, x.stride()) for x in inputs]


class BuiltSequence:
    """It reads the model's own weights where they lie, and does not keep them alive: whoever runs
    it has just checked that they are there, and unchanged."""

    def __init__(self, outline: Outline, constants: list[Array], settings: Settings) -> None:
        self._outline, self._constants, self._settings = outline, constants, settings
        self._lock = threading.Lock()
        self.release()

    def release(self) -> None:
        """Frees the packed weights. Another run would pack them again."""
        with self._lock:
            self._sequence: NodeSequence | None = None
            self.plans: dict[Any, Planned] = {}
            self.last_plan: SequencePlan | None = None
            self._cap: int | None = None
            self._settings.release(self)

    def _describe(self) -> NodeSequence:
        sequence, outline = NodeSequence(), self._outline
        for known in [False] * (outline.inputs + outline.sized) + [True] * outline.known:
            sequence.add_input(known)
        for array in self._constants:
            sequence.add_constant(array[:4])
        for node in outline.nodes:
            sequence.add_node(node.kind, node.operands, node.settings, node.layer)
        for output in outline.outputs:
            sequence.add_output(output.value, output.order)
        return sequence

    def _weight_bytes(self) -> int:
        outline = self._outline
        packed = {node.operands[1] for node in outline.nodes if node.kind in _PACK_WEIGHTS}
        constants = enumerate(self._constants, outline.first_constant)
        return sum(4 * prod(array.sizes) for value, array in constants if value in packed)

    def _plan(self, inputs: Sequence[Tensor], further: list[Array]) -> Planned:
        settings = self._settings
        sequence = self._sequence = self._sequence or self._describe()
        if settings.max_memory is not None and self._cap is None:
            self._cap = settings.claim(self, self._weight_bytes(), sequence.least_packed_bytes())
            if self._cap is None:
                raise DeclinedError(_NO_ROOM)
        arrays = [array[:4] for array in (*(_array_of(x, False) for x in inputs), *further)]
        plan, outputs = SequencePlan(sequence, arrays, settings.algorithm, self._cap), []
        for i, (_, order, dtype) in enumerate(self._outline.outputs):
            shape, strides = plan.output(i)
            outputs.append(
                (shape, strides if order is None else dense_strides(shape, order), dtype)
            )
        return Planned(plan, outputs, further)

    def plan_for(
        self, inputs: Sequence[Tensor], case: Hashable, further: Callable[[], list[Array]]
    ) -> Planned:
        """`further` makes the sized and the known inputs, which are the same for each `case`.
        Declines, or raises ValueError, if there is no plan for them."""
        key = plan_key(inputs, case)
        if not (planned := self.plans.get(key)):
            with self._lock:
                planned = self._plan(inputs, further())
                self.plans = dict([*self.plans.items(), (key, planned)][-_MOST_PLANS:])
        return planned

    def run(self, planned: Planned, inputs: Sequence[Tensor]) -> list[Tensor]:
        plan = self.last_plan = planned.plan
        outputs = [
            torch.empty_strided(shape, strides, dtype=dtype, device=_CPU)
            for shape, strides, dtype in planned.outputs
        ]
        addresses = [*map(address_of, inputs)], [*map(Tensor.data_ptr, outputs)]
        if on_run := profiling.on_run:
            on_run(self._outline, plan, plan.profile(*addresses))
        else:
            plan.run(*addresses)
        return outputs

    def packed_bytes(self) -> int:
        sequence = self._sequence
        return sequence.packed_bytes() if sequence else 0


_built: weakref.WeakValueDictionary[Any, BuiltSequence] = weakref.WeakValueDictionary()


def sequence_for(outline: Outline, constants: list[Array], settings: Settings) -> BuiltSequence:
    """The graphs for other sizes or modes get the same sequence, and so the same packed weights."""
    contents = [
        (*x[:3], x.owner is None and x.address, digest(x.address, x.bytes)) for x in constants
    ]
    key = id(settings), repr(outline), *contents
    return _built.setdefault(key, BuiltSequence(outline, constants, settings))
