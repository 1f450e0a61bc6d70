"""Running a forward pass in the best way that stays right: as a program, or else call by call."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from heddle.torch._program import Program
from heddle.torch._recorder import (
    CONSTANTS,
    Recorder,
    Trace,
    context_allows_traces,
    pytorch_is_plain,
)
from heddle.torch._routes import PLAIN_TENSORS, ROUTES, Placement, dispatch
from heddle.torch._steps import name_of
from heddle.torch._watch import StateWatch

_MOST_PROGRAMS = 8

# Recording and packing cost a few passes. A pass earns one credit, so a model that is different
# every time soon runs call by call, and loses a few percent by trying again.
RECORDING_COST = 100
_MOST_CREDIT = _MOST_PROGRAMS * RECORDING_COST


class _Thread(threading.local):
    recorder: Recorder | None = None


_thread = _Thread()


class _Routing(TorchFunctionMode):
    def __init__(self, placements: dict[str, Placement]) -> None:
        super().__init__()
        self._placements = placements

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func not in ROUTES or not pytorch_is_plain():
            return func(*args, **(kwargs or {}))
        result, self._placements[name_of(func)] = dispatch(func, args, kwargs or {})
        return result


def _describe(arguments: Iterable[Any]) -> tuple[list[Tensor], list[Any]] | str:
    """The distinct tensors, and what a trace may rely on apart from their sizes; or why not."""
    inputs: dict[int, Tensor] = {}
    kinds: list[Any] = []
    for x in arguments:
        kind = type(x)
        if kind in CONSTANTS:
            kinds += kind, x
        elif kind not in PLAIN_TENSORS:
            return f"it takes a {kind.__name__}"
        elif x.dtype is not torch.float32 or not x.is_cpu or x.layout is not torch.strided:
            return "an input is not float32 on the CPU"
        elif x.is_nested or not x.numel():
            return "an input is nested or empty"
        elif id(x) in inputs:
            kinds.append(list(inputs).index(id(x)))
        else:
            inputs[id(x)], strides = x, x.stride()
            kinds.append((len(strides), x.requires_grad, x.is_contiguous(), strides[1:2] == (1,)))
    return (list(inputs.values()), kinds) if inputs else "it takes no tensor"


def _with_sizes(key: Any, inputs: Sequence[Tensor]) -> Any:
    return key, *[x.shape for x in inputs]


def _agree(actual: Any, expected: Any) -> bool:
    """Whether two results differ by no more than rounding could explain."""
    if not isinstance(expected, Tensor) or actual.shape != expected.shape:
        return not isinstance(expected, Tensor)
    if not expected.is_floating_point():
        return bool((actual != expected).sum() <= 0.01 * expected.numel())
    actual, expected = (t.detach().nan_to_num(0, 0, 0) for t in (actual, expected))
    return bool(torch.dist(actual, expected) <= 0.01 * expected.norm())


class Runner:
    """Subclasses say what the pass is, and what it depends on."""

    def __init__(self) -> None:
        self.last: Program | str | None = None
        """How the last pass ran: its program, or why it had none."""
        self.placements: dict[str, Placement] = {}
        """Of the calls of passes without a program, by name."""
        self._credit = _MOST_CREDIT
        self.forget()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def watch(self) -> StateWatch:
        raise NotImplementedError

    def routes_calls(self) -> bool:
        """Whether the pass itself, and not only the modules in it, calls what Heddle has."""
        raise NotImplementedError

    def why_not_worth_it(self, x: Tensor) -> str | None:
        """If the checks before a pass on this first argument would cost more than it can gain."""
        return None

    def why_untraceable(self) -> str | None:
        """What rules a trace out, among the things that watch() watches."""
        return None

    def on_new_program(self, trace: Trace) -> None:
        """For what a program makes needless."""

    def spend(self, credit: int) -> None:
        self._credit = max(self._credit - credit, -_MOST_CREDIT)

    def forget(self) -> None:
        self._programs: dict[Any, Program | str] = {}
        self._state: StateWatch | None = None
        self.last = None

    def run(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if not pytorch_is_plain() or (_thread.recorder and not _thread.recorder.failure):
            return self.forward(*args, **kwargs)
        if args and type(args[0]) is Tensor and (reason := self.why_not_worth_it(args[0])):
            self.last, self.placements = reason, {}
            return self.forward(*args, **kwargs)

        self._credit += self._credit < _MOST_CREDIT
        described = _describe((*args, *kwargs.values()))
        found: Program | StateWatch | str = "autocast or checkpointing is on"
        if isinstance(described, str):
            found = described
        elif context_allows_traces():
            inputs, kinds = described
            any_size = (torch.is_grad_enabled(), *kwargs, *kinds)
            found = self._find(any_size, inputs)

        if isinstance(found, StateWatch):
            return self._record(lambda: self.forward(*args, **kwargs), inputs, any_size, found)
        self.last = found
        if isinstance(found, Program):
            return found.run(inputs)
        if not self.routes_calls():
            return self.forward(*args, **kwargs)
        with _Routing(self.placements):
            return self.forward(*args, **kwargs)

    def _find(self, key: Any, inputs: Sequence[Tensor]) -> Program | str | StateWatch:
        """A program, why there can be none, or the watch under which to record one."""
        found = self._programs.get(key) or self._programs.get(_with_sizes(key, inputs))
        state = self._state
        if (state and state.changed()) or (isinstance(found, Program) and found.weights.changed()):
            self.forget()
        elif found:
            return found
        if self._credit < RECORDING_COST:
            return "it or its inputs keep changing"
        self.spend(RECORDING_COST)
        self._state = state = self._state or self.watch()
        reason = self.why_untraceable()
        return self._keep(key, reason) if reason else state

    def _keep(self, key: Any, outcome: Program | str) -> Program | str:
        self._programs = dict([*self._programs.items(), (key, outcome)][-_MOST_PROGRAMS:])
        self.last = outcome
        return outcome

    def _record(
        self,
        forward: Callable[[], Any],
        inputs: Sequence[Tensor],
        key: Any,
        state: StateWatch,
    ) -> Any:
        outer, self.last = _thread.recorder, None
        _thread.recorder = recorder = Recorder(inputs, state.tensors)
        try:
            result = recorder.record(forward)
        finally:
            _thread.recorder = outer
        if recorder.failure or state.changed():
            self._keep(key, recorder.failure or "it sets attributes")
            return result

        trace = recorder.trace
        program = Program(trace, [p for p in self._programs.values() if isinstance(p, Program)])
        if not (trace.changed or trace.is_random):
            # Running it now tests it, and gives this call the bits that later ones will have.
            expected, result = result, program.run(inputs)
            if not all(map(_agree, pytree.tree_leaves(result), pytree.tree_leaves(expected))):
                self._keep(key, "its recording gives another result")
                return expected
        self._keep(key if trace.any_size else _with_sizes(key, inputs), program)
        if not trace.any_size:
            self.spend(2 * RECORDING_COST)  # as sizes often never repeat
        self.on_new_program(trace)
        return result
