"""Noticing that a model is no longer as it was when its pass was recorded."""

from collections.abc import Callable, Iterable, Sequence
from types import CellType, FunctionType, ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules import module as modules

from heddle._core import MemoryWatch, ObjectWatch, Prefetch

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_GLOBAL_HOOKS = [getattr(modules, f"_global{name}") for name in _HOOKS]
_IRRELEVANT = vars(nn.Module()).keys() - {"_parameters", "_buffers", "_modules", *_HOOKS}
_DEPTH = 3  # such as an attribute's settings object, a list in that, and its dicts


def has_hooks(inner: Iterable[nn.Module]) -> bool:
    return any(_GLOBAL_HOOKS) or any(getattr(m, name) for m in inner for name in _HOOKS)


class StateWatch:
    """Watches the attributes of modules and what they hold, and the globals and closures that the
    functions name. `tensors` are all that it has found there, by their ids."""

    def __init__(
        self, watched: Iterable[nn.Module], functions: Iterable[Callable[..., Any]]
    ) -> None:
        self.tensors: dict[int, Tensor] = {}
        self._places: dict[Any, Any] = {id(hooks): hooks for hooks in _GLOBAL_HOOKS}
        for module in watched:
            self._places[id(module)] = attributes = vars(module)
            for name in attributes.keys() - _IRRELEVANT - {"forward"}:
                self._add(attributes[name], _DEPTH)
        for function in set(functions):
            if isinstance(function, FunctionType) and not function.__module__.startswith("torch."):
                self._add_names_of(function)
        self.changed = ObjectWatch(list(self._places.values())).changed

    def _add_names_of(self, function: FunctionType) -> None:
        for name in function.__globals__.keys() & function.__code__.co_names:
            self._places[id(function.__globals__), name] = function.__globals__, name
            self._add(function.__globals__[name], _DEPTH)
        self._add(function.__closure__, _DEPTH + 2)

    def _add(self, thing: Any, depth: int) -> None:
        if isinstance(thing, Tensor):
            self.tensors[id(thing)] = thing
        if not depth or id(thing) in self._places or isinstance(thing, Tensor | ModuleType):
            return
        if isinstance(thing, dict | list | CellType):
            self._places[id(thing)] = thing
        if isinstance(thing, dict | list | tuple):
            for part in thing.values() if isinstance(thing, dict) else thing:
                self._add(part, depth - 1)
        elif isinstance(thing, CellType) and thing != CellType():
            self._add(thing.cell_contents, depth - 1)
        elif not callable(thing) and hasattr(thing, "__dict__"):
            self._add(vars(thing), depth)


class WeightWatch:
    """Watches tensors from which something was computed. Writes through `.data` or NumPy leave
    PyTorch's version count as it is, so it also looks at a few values of each."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self._tensors = [tensor for tensor in tensors if tensor.numel()]
        self._versioned = [tensor for tensor in tensors if not tensor.is_inference()]
        self._storages = [tensor.untyped_storage() for tensor in tensors]  # keeps addresses taken
        # Where the state is read from. Fetching it all at once saves a third of the time.
        records = [t._cdata + offset for t in tensors for offset in (0, 64, 128)]
        self._prefetch = Prefetch(
            [*map(id, tensors), *records, *(s._cdata for s in self._storages)]
        )
        self._state = self._read_state()
        self._memory = MemoryWatch([(t.data_ptr(), _span(t)) for t in self._tensors])

    def _read_state(self) -> list[int]:
        self._prefetch()
        return [*map(Tensor.data_ptr, self._tensors), *[t._version for t in self._versioned]]

    def changed(self) -> bool:
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in self._tensors):
            return True
        return self._read_state() != self._state or self._memory.changed()


def _span(tensor: Tensor) -> int:
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return 1 + sum((size - 1) * stride for size, stride in steps)
