"""Running a module's forward pass in the best way that stays right: as a graph, or part by part."""

import functools
import threading
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from enum import Enum, auto
from typing import Any

import torch
from torch import Tensor, nn
from torch._dynamo.convert_frame import compile_lock

from heddle.torch._capture import BadCallError, Capture
from heddle.torch._entry import MISS
from heddle.torch._faithful import SideEffectError, check_before_tracing, find_hooks
from heddle.torch._gpu_worth import why_alone_on_a_gpu
from heddle.torch._patience import ODD_SIZE, History, Patience
from heddle.torch._program import Program
from heddle.torch._reasons import CPU_ONLY, NEEDS_GRADIENT, TOO_SMALL, DeclinedError, Reason
from heddle.torch._routing import Routing, is_linear, routes_calls
from heddle.torch._settings import Settings
from heddle.torch._steps import Step
from heddle.torch._worth import linear_gains

_CHECKPOINTED = Reason("it is under a checkpoint, whose two passes must save the same tensors")
_NOTHING_TO_FUSE = "it has no layers to pack or fuse"
_RAISED = "Dynamo is turned off, or its graph has raised an error"

_CONVOLUTIONS = (
    *(nn.Conv1d, nn.Conv2d, nn.Conv3d),
    *(nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d),
)
_NORMS = nn.modules.batchnorm._BatchNorm
_IMAGE_LAYERS = *_CONVOLUTIONS, _NORMS
_ROW_NORMS = nn.LayerNorm, nn.RMSNorm
_PLAIN_LAYERS = {nn.Conv2d, nn.BatchNorm2d, *_ROW_NORMS}

# By itself, such a layer spends 35 us on its way to Heddle. On two cores of a Zen 3, an RMS norm
# makes up for that from about 2^17 elements, and a layer norm from 2^19.
_LEAST_ROW_ELEMENTS = 1 << 18


class _Gains(Enum):
    """When a graph of a module can be quicker than its parts."""

    NEVER = auto()
    ON_ROWS = auto()
    ALWAYS = auto()


def _needs_gradient(layer: nn.Module, x: Tensor) -> bool:
    operands = (x, *layer._parameters.values()) if torch.is_grad_enabled() else ()
    return any(operand is not None and operand.requires_grad for operand in operands)


def _why_plain(layer: nn.Module, x: Tensor, weights: int) -> str | None:
    """Why one of _PLAIN_LAYERS stays with PyTorch, where that is quick to tell. Or a linear layer,
    with so many weights."""
    if not x.is_cpu:
        if type(layer) is nn.Conv2d:
            kernel = layer.out_channels, layer.in_channels // layer.groups, *layer.kernel_size
            return why_alone_on_a_gpu(x, kernel, layer.groups)
        return CPU_ONLY if weights else why_alone_on_a_gpu(x)
    if not weights:
        is_small = type(layer) in _ROW_NORMS and x.numel() < _LEAST_ROW_ELEMENTS
        return TOO_SMALL if is_small and not torch.is_grad_enabled() else None
    inputs = max((1, *x.shape[-1:]))
    if not linear_gains(x.numel(), (weights // inputs, inputs)):
        return TOO_SMALL
    return NEEDS_GRADIENT if _needs_gradient(layer, x) else None


class _Thread(threading.local):
    why_no_capture = ""
    """Within a pass that may be captured whole before long, or that is about to fail."""


_thread = _Thread()


class Runner:
    def __init__(self, module: nn.Module, settings: Settings) -> None:
        self.module, self.settings = module, settings
        self.forget()

    def forget(self) -> None:
        """Drops the graphs, and with them the packed weights."""
        self.last: Program | str | None = None
        """How the last pass ran: its program, or why it had none."""
        self.steps: dict[str, Step] = {}
        """The calls of its own code, if it had none."""
        self.result_shape = torch.Size([0])
        """If it is one layer, and that stayed with PyTorch."""
        self.capture: Capture | None = None
        self._patience = Patience()
        self._hooks: tuple[dict[int, Any], Reason] | None = None

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        return type(self.module).forward(self.module, *args, **kwargs)

    def run(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        module = self.module
        x: Any = args[0] if args else next(iter(kwargs.values()), None)
        if type(x) is not Tensor or x.is_nested:
            x = None
        elif self._is_plain and (reason := _why_plain(module, x, self._linear_weights)):
            y = type(module).forward(module, *args, **kwargs)
            self.last, self.steps = reason, {}
            self.result_shape = y.shape if type(y) is Tensor else torch.Size([0])
            return y
        if reason := self._why_not_worth_it(x):
            return self._run_parts(args, kwargs, reason)
        self._patience.calls += 1
        result = self._run_graph(args, kwargs)
        return self._run_without_graph(args, kwargs) if result is MISS else result

    def _run_graph(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        capture = self.capture
        result = capture.run(self.module, args, kwargs) if capture else MISS
        if capture and result is not MISS:
            self.last = capture.last or "it makes no call"
        return result

    @functools.cached_property
    def _routes_calls(self) -> bool:
        """This and the next three decide only the speed, and so need not follow each change."""
        return routes_calls(self.module)

    @functools.cached_property
    def _linear_weights(self) -> int:
        """0 unless it is a linear layer and no more."""
        module = self.module
        weight = module._parameters.get("weight")
        is_one = is_linear(module) and not (module._modules or self._routes_calls)
        return weight.numel() if is_one and type(weight) is nn.Parameter else 0

    @functools.cached_property
    def _is_plain(self) -> bool:
        return type(self.module) in _PLAIN_LAYERS or self._linear_weights > 0

    @functools.cached_property
    def _gains(self) -> _Gains:
        modules = list(self.module.modules())
        own_code = (m for m in modules if not type(m).__module__.startswith("torch.nn."))
        if any(isinstance(m, _IMAGE_LAYERS) for m in modules) or any(map(routes_calls, own_code)):
            return _Gains.ALWAYS
        return _Gains.ON_ROWS if any(map(is_linear, modules)) else _Gains.NEVER

    def _why_not_worth_it(self, x: Tensor | None) -> str | None:
        """If a graph could gain nothing, or its guards would cost more. `x` is the first input."""
        module, with_autograd = self.module, torch.is_grad_enabled()
        if with_autograd and torch._C._autograd._top_saved_tensors_default_hooks(False):
            return _CHECKPOINTED
        if self._hooks and self._hooks[0]:
            return self._hooks[1]
        if self._gains is _Gains.NEVER or (isinstance(module, _NORMS) and not module._modules):
            return _NOTHING_TO_FUSE
        if x is not None and not x.is_cpu and not module._modules and type(module) in _CONVOLUTIONS:
            return _NOTHING_TO_FUSE
        if x is None or (self._gains is _Gains.ALWAYS and not with_autograd) or not x.is_cpu:
            return None
        if type(module) in _CONVOLUTIONS and _needs_gradient(module, x):
            return NEEDS_GRADIENT
        is_one_row = x.shape[-1:] == (x.numel(),)  # as when a language model adds a token
        return TOO_SMALL if is_one_row and self._gains is _Gains.ON_ROWS else None

    def _run_without_graph(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """No graph fits. This captures one, or runs the pass part by part."""
        if self.capture and self.capture.was_reset():
            self.forget()
        history, sizes = self._patience.look_up(self.module, args, kwargs)
        if reason := _thread.why_no_capture or self._patience.why_wait(history, sizes):
            return self._run_parts(args, kwargs, reason, may_capture=reason is not ODD_SIZE)
        if hooks := find_hooks(self.module):
            self._hooks = hooks
            return self._run_parts(args, kwargs, hooks[1])
        try:
            result = self._capture(args, kwargs, history, sizes)
        except DeclinedError as error:
            reason, kind = error.args[0], type(error)
        else:
            result = self._run_graph(args, kwargs) if result is MISS else result
            if result is not MISS:
                return result
            reason, kind = _RAISED, BadCallError
        result = self._run_parts(args, kwargs, reason, may_capture=kind is not BadCallError)
        self._patience.note_decline(history, reason, kind is SideEffectError)  # if it did not raise
        return result

    def _capture(
        self,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        history: History,
        sizes: tuple[int, ...],
    ) -> Any:
        check_before_tracing(self.module, (*args, *kwargs.values()))
        with compile_lock:
            capture = self.capture = self.capture or Capture(self.settings)
            known = capture.programs[-1:]
            try:
                result = capture.add(self.module, args, kwargs)
            except DeclinedError:
                self._patience.spend(history, sizes)
                raise
            if result is MISS and capture.programs[-1:] == known:  # another thread was first
                return MISS
            self._patience.spend(history, sizes)
            history.captured.append(sizes)
        for module in list(self.module.modules())[1:]:
            if isinstance(inner := vars(module).get("forward"), Runner):
                inner.forget()
        return result

    def _run_parts(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], reason: str, may_capture: bool = True
    ) -> Any:
        """The module's own Python code runs, and each module that it calls finds its own way."""
        module = self.module
        self.last, self.steps = reason, {}
        if may_capture and not self._routes_calls:
            return type(module).forward(module, *args, **kwargs)
        before = _thread.why_no_capture
        _thread.why_no_capture = before or ("" if may_capture else reason)
        try:
            with Routing(self.settings, self.steps) if self._routes_calls else nullcontext():
                return type(module).forward(module, *args, **kwargs)
        finally:
            _thread.why_no_capture = before
