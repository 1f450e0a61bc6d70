"""Having Dynamo capture a module's forward pass, whole or not at all."""

import logging
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch._C._dynamo.eval_frame import set_eval_frame
from torch._dynamo import config, exc
from torch._dynamo.convert_frame import compile_lock

from heddle.torch._dynamo import (
    all_guards,
    attention_as_in_eager,
    current_output,
    forget_special_methods,
    guard_everything,
)
from heddle.torch._entry import MISS, Entry
from heddle.torch._express import Express
from heddle.torch._faithful import changed_objects, check_faithful, check_no_error_is_caught
from heddle.torch._program import Program
from heddle.torch._reasons import DeclinedError, Reason, require
from heddle.torch._settings import Settings
from heddle.torch._sizes import convolutions_of_any_size

_MOST_GRAPHS = 16

_CONFIG = {
    "recompile_limit": 2 * _MOST_GRAPHS,
    "specialize_float": True,
    "optimize_ddp": False,
    "suppress_errors": False,
}
_LOGGERS = "torch._dynamo", "torch._subclasses.fake_tensor", "torch.fx.experimental.recording"


class BadCallError(DeclinedError):
    """An operation refused its fake arguments. Most likely it will refuse the real ones too."""


class _CapturedError(Exception):
    """Leaves a graph before its first call, which is made once Dynamo's lock is free."""


@contextmanager
def _quietly() -> Iterator[None]:
    """A failure to capture is no news to the user: the report tells of it, and a real error is
    raised again by the model itself."""
    loggers = [
        log for log in map(logging.getLogger, _LOGGERS) if not log.isEnabledFor(logging.INFO)
    ]
    levels = [log.level for log in loggers]
    try:
        for log in loggers:
            log.setLevel(logging.CRITICAL)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        for log, level in zip(loggers, levels, strict=True):
            log.setLevel(level)


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _declined(error: Exception) -> DeclinedError:
    cause = getattr(error, "inner_exception", error)
    for each in _with_causes(cause):
        if isinstance(each, DeclinedError):
            return type(each)(*each.args)
    message = str(cause).strip().partition("\n")[0] or type(cause).__name__
    stack = getattr(error, "real_stack", None)
    place = f" at {stack[-1].filename}:{stack[-1].lineno}" if stack else ""
    reason = Reason(
        f"Dynamo cannot capture it{place}: {message}",
        "Move that line out of the module, or its layers into a module of their own.",
    )
    return (BadCallError if isinstance(error, exc.TorchRuntimeError) else DeclinedError)(reason)


class _Calls(threading.local):
    is_capturing = False
    program: Program | None = None


class Capture:
    """The graphs of one module. Dynamo holds them where the garbage collector cannot see, so
    nothing in them may lead back to the module."""

    def __init__(self, settings: Settings) -> None:
        self.programs: list[Program] = []
        self.last: Program | None = None
        self._calls = _Calls()
        self._entry = Entry(_backend(settings, self._calls, self.programs))
        self._express = Express(self._entry)
        weakref.finalize(self, self._entry.free).atexit = False

    def was_reset(self) -> bool:
        """By torch.compiler.reset()."""
        if not self.programs or self._entry.has_graphs():
            return False
        with compile_lock:  # under which another thread may be adding the first graph
            return not self._entry.has_graphs()

    def run(self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Gives MISS too if a graph without side effects raises an error. The module's own code
        will raise it again, or catch it."""
        calls, autograd_was_on = self._calls, torch.is_grad_enabled()
        calls.program = None
        try:
            if lane := self._express.lane_for(module, args, kwargs):
                calls.program = lane.program
                result = lane.run(module, args, kwargs)
            else:
                result = self._run_guarded(module, args, kwargs)
        except Exception:
            torch._C._set_grad_enabled(autograd_was_on)
            if calls.program and calls.program.is_pure:
                return MISS
            raise
        if result is not MISS:
            self.last = calls.program
        return result

    def _run_guarded(
        self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        before = set_eval_frame(False)  # which runs graphs, but makes none
        try:
            result = self._entry.function(module, args, kwargs)
        finally:
            set_eval_frame(before)
        if program := self._calls.program:
            self._express.note(program, module, args, kwargs)
        return result

    def add(self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Captures a graph for this call, unless another thread just has; or declines. Gives MISS,
        unless the pass has no tensor operation: then Dynamo has run it, and this is its result.
        The caller holds Dynamo's lock."""
        if len(self.programs) >= _MOST_GRAPHS:
            self._entry.drop_graphs()
            self.programs.clear()
            self._express = Express(self._entry)
        forget_special_methods()
        with (
            _quietly(),
            config.patch(_CONFIG),
            all_guards(),
            convolutions_of_any_size(),
            attention_as_in_eager(),
        ):
            self._calls.is_capturing, count = True, len(self.programs)
            try:
                return self._entry.compile_and_call(module, args, kwargs)
            except _CapturedError:
                return MISS
            except Exception as error:
                declined = _declined(error)
                del self.programs[count:]  # if it was the guards that failed
            finally:
                self._calls.is_capturing = False
        raise declined


def _backend(settings: Settings, calls: _Calls, programs: list[Program]) -> Callable[..., Any]:
    def compile_graph(module: fx.GraphModule, inputs: Sequence[Tensor]) -> Callable[..., Any]:
        check_faithful(current_output(), module.graph, inputs)
        program = Program(module, settings)
        require(not program.has_wrong_dtypes, program.why_as_written)
        if changed_objects(current_output()):  # which only the graph's own code sets
            program.is_one_sequence = False
        if not program.is_pure:
            check_no_error_is_caught(current_output())
        program.class_guards = guard_everything(module.graph)
        programs.append(program)

        def run(*inputs: Any) -> Any:
            if calls.is_capturing:
                raise _CapturedError
            calls.program = program
            return program.run(*inputs)

        return run

    return compile_graph
