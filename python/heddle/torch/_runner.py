"""Running a forward pass in the best way that stays right: as a program, or else call by call."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from heddle.torch._program import Program
from heddle.torch._recorder import CONSTANTS, Recorder, context_allows_traces, pytorch_is_plain
from heddle.torch._routes import PLAIN_TENSORS, ROUTES, DeclinedError, Placement, dispatch, require
from heddle.torch._steps import name_of
from heddle.torch._watch import StateWatch

_MOST_PROGRAMS = 8

# Recording and packing cost a few passes. A pass earns one credit, so a model that is different
# every time soon runs call by call, and loses a few percent by trying again.
_RECORDING_COST = 100
_MOST_CREDIT = _MOST_PROGRAMS * _RECORDING_COST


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


def _kind_of(argument: Any, arguments: Sequence[Any]) -> Any:
    """What a trace may rely on about an argument, sizes apart."""
    if type(argument) not in PLAIN_TENSORS:
        require(type(argument) in CONSTANTS, f"it takes a {type(argument).__name__}")
        return type(argument), argument
    usual = argument.is_cpu and argument.layout == torch.strided and not argument.is_nested
    require(usual and argument.dtype == torch.float32, "an input is not float32 on the CPU")
    require(argument.numel() and not argument.is_neg(), "an input is empty or a negated view")
    first = next(i for i, other in enumerate(arguments) if other is argument)
    channels_last = argument.dim() == 4 and argument.stride(1) == 1
    return first, argument.dim(), argument.requires_grad, argument.is_contiguous(), channels_last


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
        return True

    def check_traceable(self) -> None:
        """Declines if what watch() watches rules a trace out."""

    def on_new_program(self) -> None:
        """For what a program makes needless."""

    def forget(self) -> None:
        self._programs: dict[Any, Program | str] = {}
        self._state: StateWatch | None = None
        self.last = None

    def run(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if not pytorch_is_plain() or (_thread.recorder and not _thread.recorder.failure):
            return self.forward(*args, **kwargs)
        arguments = [*args, *kwargs.values()]
        inputs = list({id(a): a for a in arguments if isinstance(a, Tensor)}.values())
        self._credit = min(self._credit + 1, _MOST_CREDIT)
        try:
            require(context_allows_traces(), "autocast or checkpointing is on")
            require(inputs, "it takes no tensor")
            kinds = [_kind_of(argument, arguments) for argument in arguments]
            any_size = (torch.is_grad_enabled(), *kwargs, *kinds)
            keys = any_size, (*any_size, *[x.shape for x in inputs])
            found = self._find(keys)
        except DeclinedError as error:
            found = str(error)

        if isinstance(found, StateWatch):
            return self._record(lambda: self.forward(*args, **kwargs), inputs, keys, found)
        self.last = found
        if isinstance(found, Program):
            return found.run(inputs)
        with _Routing(self.placements) if self.routes_calls() else nullcontext():
            return self.forward(*args, **kwargs)

    def _find(self, keys: Sequence[Any]) -> Program | str | StateWatch:
        """A program, why there can be none, or the watch under which to record one."""
        found = self._programs.get(keys[0]) or self._programs.get(keys[1])
        state = self._state
        if (state and state.changed()) or (isinstance(found, Program) and found.weights.changed()):
            self.forget()
        elif found:
            return found
        require(self._credit >= _RECORDING_COST, "it or its inputs keep changing")
        self._credit -= _RECORDING_COST
        self._state = state = self._state or self.watch()
        try:
            self.check_traceable()
        except DeclinedError as error:
            return self._keep(keys[0], str(error))
        return state

    def _keep(self, key: Any, outcome: Program | str) -> Program | str:
        self._programs = dict([*self._programs.items(), (key, outcome)][-_MOST_PROGRAMS:])
        self.last = outcome
        return outcome

    def _record(
        self,
        forward: Callable[[], Any],
        inputs: Sequence[Tensor],
        keys: Sequence[Any],
        state: StateWatch,
    ) -> Any:
        outer, self.last = _thread.recorder, None
        _thread.recorder = recorder = Recorder(inputs, state.tensors)
        try:
            result = recorder.record(forward)
        finally:
            _thread.recorder = outer
        if recorder.failure or state.changed():
            self._keep(keys[0], recorder.failure or "it sets attributes")
            return result

        trace = recorder.trace
        program = Program(trace, [p for p in self._programs.values() if isinstance(p, Program)])
        self._keep(keys[0 if trace.any_size else 1], program)
        self.on_new_program()
        if trace.changes_model or trace.is_random:
            return result
        del result  # this call gives the bits that later ones will
        return program.run(inputs)
