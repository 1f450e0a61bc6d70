"""Recording a forward pass while it runs on real tensors.

Branches on types, settings and sizes are taken as they come, and the trace is then used only while
those stay the same. Whatever a list of calls could not repeat ends the recording, but not the pass.
"""

import inspect
import random
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from heddle.torch._routes import PLAIN_TENSORS, ROUTES, DeclinedError, dispatch, require
from heddle.torch._steps import Step, Value, leaves, name_of, replace

CONSTANTS = (
    *(bool, int, float, str, type(None), type(...), np.int32, np.int64, np.float32, np.float64),
    *(torch.Size, torch.dtype, torch.device, torch.layout, torch.memory_format),
)

# What may be asked about a tensor: of its kind, and of its size.
_KIND = {"dim", "ndim", "ndimension", "dtype", "device", "layout", "element_size"}
_KIND |= {"is_cpu", "is_cuda", "is_meta", "is_nested", "is_sparse", "is_quantized"}
_KIND |= {"is_floating_point", "is_complex", "requires_grad"}
_SIZE = {"shape", "size", "__len__", "numel", "nelement", "is_contiguous"}

_IN_PLACE_OPERATORS = {"add", "sub", "mul", "truediv", "div", "floordiv", "mod", "pow"}
_IN_PLACE_OPERATORS |= {"and", "or", "xor", "lshift", "rshift"}


@dataclass
class Trace:
    inputs: list[Value] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)
    """Values and constants, which `structure` puts together."""
    structure: Any = None
    any_size: bool = True
    """Whether it holds for inputs of other sizes too."""
    size_readers: set[nn.Module] = field(default_factory=set)
    """The modules within whose calls a size was asked for."""
    changed: set[int] = field(default_factory=set)
    """The ids of the model's tensors that the pass changes."""
    is_random: bool = False


def pytorch_is_plain() -> bool:
    """Whether no compiler, tracer or transform needs to see PyTorch's own operations."""
    return not (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch.autograd.forward_ad._current_level >= 0
    )


def context_allows_traces() -> bool:
    """Checkpointing, which hooks the saved tensors, must see the same ones in both its passes."""
    hooked = torch._C._autograd._top_saved_tensors_default_hooks(False) is not None
    return not (hooked or torch.is_autocast_enabled("cpu"))


def _works_in_place(name: str, kwargs: Mapping[str, Any]) -> bool:
    if name.endswith("__"):
        return name == "__setitem__" or (name[2] == "i" and name[3:-2] in _IN_PLACE_OPERATORS)
    return name.endswith("_") or bool(kwargs.get("inplace"))


def _updates_statistics(name: str, step: Step) -> bool:
    """Only torch.nn.functional's forms say for certain that they do not."""
    flag = {"batch_norm": "training", "instance_norm": "use_input_stats"}.get(
        name.removeprefix("native_")
    )
    return bool(flag and step.kwargs.get(flag, True))


def _dense_order(tensor: Tensor) -> tuple[int, ...] | None:
    order = tuple(sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis)))
    if tensor.is_contiguous() and not (tensor.dim() == 4 and order[3] == 1):
        return tuple(range(tensor.dim()))
    return order if tensor.permute(order).is_contiguous() else None


def _calling_modules() -> Iterator[nn.Module]:
    """From the innermost. Declines inside an autograd function, which often passes tensors to code
    that is not seen."""
    frame = inspect.currentframe()
    while frame and frame.f_code is not Recorder.record.__code__:
        require(frame.f_code.co_varnames[:1] != ("ctx",), "it calls an autograd function")
        if frame.f_code is nn.Module._call_impl.__code__:
            yield frame.f_locals["self"]
        frame = frame.f_back


def _host_randomness() -> tuple[Any, ...]:
    _, key, *position = np.random.get_state()  # noqa: NPY002
    return random.getstate(), np.asarray(key).tobytes(), position


class Recorder(TorchFunctionMode):
    """`stored` has the tensors that the model holds, by their ids."""

    def __init__(self, inputs: Sequence[Tensor], stored: Mapping[int, Tensor]) -> None:
        super().__init__()
        self.trace = Trace()
        self.failure: str | None = None
        self._inputs, self._stored = inputs, stored
        self._grad_mode = torch.is_grad_enabled()
        self._seen: dict[int, tuple[weakref.ref[Tensor], Value]] = {}
        self._unforeseeable: set[Value] = set()  # whose sizes may depend on the data

    def record(self, forward: Callable[[], Any]) -> Any:
        """Gives forward()'s result. Then either `trace` is complete, or there is a `failure`."""
        self.trace.inputs = [self._see(tensor) for tensor in self._inputs]
        generator, host = torch.get_rng_state(), _host_randomness()
        with self:
            result = forward()
        self.trace.is_random = not torch.equal(generator, torch.get_rng_state())
        if not self.failure:
            self._try(self._finish, result, host)
        return result

    def _try(self, action: Callable[..., None], *args: Any) -> None:
        try:
            action(*args)
        except DeclinedError as error:
            self.failure = str(error)

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        step = Step(func, args, kwargs)
        if func in ROUTES and pytorch_is_plain():
            result, step.placement = dispatch(func, args, kwargs)
        else:
            result = func(*args, **kwargs)
        if not self.failure:
            self._try(self._add, step, result)
        return result

    def _see(self, tensor: Tensor, maker: Step | None = None) -> Value:
        usual = type(tensor) in PLAIN_TENSORS and tensor.layout == torch.strided
        require(usual and not tensor.is_nested, "it uses a tensor that is not plain and strided")
        tracked = tensor.requires_grad and self._grad_mode
        is_plain = tensor.dtype == torch.float32 and tensor.is_cpu and not tracked
        value = Value(
            tuple(tensor.shape), tensor.dtype, _dense_order(tensor), is_plain, maker=maker
        )
        self._seen[id(tensor)] = weakref.ref(tensor), value
        return value

    def _value_of(self, tensor: Tensor) -> Value:
        reference, value = self._seen.get(id(tensor), (None, None))
        if reference and value and reference() is tensor:
            return value
        require(id(tensor) in self._stored, "it uses a tensor from outside the model")
        value = self._see(tensor)
        value.stored = tensor
        return value

    def _living(self) -> list[tuple[Tensor, Value]]:
        both = ((reference(), value) for reference, value in self._seen.values())
        return [(tensor, value) for tensor, value in both if tensor is not None]

    def _add(self, step: Step, result: Any) -> None:
        name, target = name_of(step.func), step.args[0] if step.args else None
        same_mode = torch.is_grad_enabled() == self._grad_mode
        require(
            same_mode and pytorch_is_plain() and context_allows_traces(),
            "it changes how autograd or autocast work",
        )
        drops = name.endswith("_") or step.kwargs.get("training")
        if "dropout" in name and result is target and not drops:
            return
        tensors = list(leaves(Tensor, (step.args, step.kwargs)))
        step.args, step.kwargs = replace(Tensor, self._value_of, (step.args, step.kwargs))
        foreseeable = self._unforeseeable.isdisjoint(step.operands())
        if name in _KIND or (name == "_assert" and not tensors):
            return
        if name in _SIZE or name == "squeeze" or isinstance(result, tuple | list):
            require(foreseeable, "its sizes may depend on the data")
            if any(value.stored is None for value in step.operands()):
                self.trace.any_size = False
                self.trace.size_readers.update(_calling_modules())
            if name in _SIZE:
                return

        step.in_place = _works_in_place(name, step.kwargs)
        results = [target] if step.in_place else list(leaves(Tensor, result))
        self._check_repeatable(step, name, result, results)
        if step.in_place:
            self._check_target(target)
        if _updates_statistics(name, step):
            self.trace.changed.update(
                id(t) for t in tensors if not isinstance(t, nn.Parameter) and id(t) in self._stored
            )
        step.nests, step.module = not isinstance(result, Tensor), next(_calling_modules(), None)
        step.results = [self._see(tensor, step) for tensor in results]
        for tensor, value in zip(results, step.results, strict=True):
            value.stored = self._stored.get(id(tensor))
        indexes = not all(tensor.is_floating_point() for tensor in tensors + results)
        if indexes or "unique" in name or not foreseeable:
            self._unforeseeable.update(step.results)
        self.trace.steps.append(step)

    @staticmethod
    def _check_repeatable(step: Step, name: str, result: Any, results: Sequence[Any]) -> None:
        only_tensors = all(r is None or isinstance(r, Tensor) for r in leaves(object, result))
        require(results and only_tensors, f"it reads the data or the memory, by {name}")
        require(step.kwargs.get("out") is None, f"it writes through out=, by {name}")
        for leaf in leaves(object, (step.args, step.kwargs)):
            parts = (leaf.start, leaf.stop, leaf.step) if isinstance(leaf, slice) else (leaf,)
            usual = all(isinstance(part, (Value, *CONSTANTS)) for part in parts)
            require(usual, f"it passes a {type(leaf).__name__} to {name}")

    def _check_target(self, target: Any) -> None:
        """A change in place can be repeated if nothing else sees it."""
        require(isinstance(target, Tensor), "it changes several tensors in place")
        if id(target) in self._stored:
            self.trace.changed.add(id(target))
            return
        storage = target.untyped_storage().data_ptr()
        require(all(x is not target for x in self._inputs), "it changes its input in place")
        for tensor, _ in self._living():
            if tensor is not target and tensor.untyped_storage().data_ptr() == storage:
                raise DeclinedError("it changes a view in place")

    def _finish(self, result: Any, host: tuple[Any, ...]) -> None:
        require(host == _host_randomness(), "it draws from Python's or NumPy's random numbers")
        require(
            self._stored.keys().isdisjoint(map(id, self._inputs)), "its input is part of the model"
        )
        returned, self.trace.structure = pytree.tree_flatten(result)
        for leaf in returned:
            require(isinstance(leaf, (Tensor, *CONSTANTS)), f"it returns a {type(leaf).__name__}")
        self.trace.outputs = replace(Tensor, self._value_of, returned)
        if self._grad_mode:
            return  # autograd keeps tensors alive too
        passed = {t.untyped_storage().data_ptr() for t in leaves(Tensor, (returned, self._inputs))}
        for tensor, value in self._living():
            expected = value.stored is not None or tensor.untyped_storage().data_ptr() in passed
            require(expected, "it keeps a tensor for later")
