"""The function through which Dynamo enters one module's forward pass.

Dynamo keeps graphs, its limit on them, and the sizes that it has seen by a function's code. Each
module has a copy of its own, so that none of these is shared, and all can go when the module does.
"""

import builtins
import itertools
import types
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch._C._dynamo.eval_frame import _debug_get_cache_entry_list, reset_code
from torch._dynamo import eval_frame, pgo
from torch._dynamo.guards import CheckFunctionManager
from torch.compiler import is_dynamo_compiling

MISS = object()
"""What a call gives in place of a result when no graph's guards hold."""

_numbers = itertools.count()
_finalizers: dict[Any, Any] = weakref.finalize._registry  # type: ignore[attr-defined]


def _enter(module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Dynamo puts graphs in the place of this code. Where none fits, it runs as it stands."""
    if not is_dynamo_compiling():
        return MISS
    return type(module).forward(module, *args, **kwargs)


def _holds_guards(finalizer: Any) -> bool:
    """Dynamo ties a graph's guards to each class and function that they name, for as long as that
    lives. They take 2 MB for a ResNet-18."""
    callback = (finalizer.peek() or (None, None))[1]
    owner = getattr(getattr(callback, "func", callback), "__self__", None)
    return isinstance(owner, CheckFunctionManager)


class Entry:
    def __init__(self, backend: Callable[..., Any]) -> None:
        name = f"forward_{next(_numbers)}"
        names = {"__name__": name, "__builtins__": vars(builtins), "MISS": MISS}
        names["is_dynamo_compiling"] = is_dynamo_compiling
        self.function = types.FunctionType(_enter.__code__.replace(co_name=name), names)
        self._backend = backend
        self._finalizers: list[Any] = []

    def compile_and_call(self, *arguments: Any) -> Any:
        """The caller holds Dynamo's lock."""
        finalizers, backends = set(_finalizers), set(eval_frame.cached_backends)
        try:
            return torch.compile(self.function, backend=self._backend, fullgraph=True)(*arguments)
        finally:
            self._finalizers += filter(_holds_guards, set(_finalizers) - finalizers)
            for key in set(eval_frame.cached_backends) - backends:
                del eval_frame.cached_backends[key]

    def has_graphs(self) -> bool:
        return bool(_debug_get_cache_entry_list(self.function.__code__))

    def cached(self, compile_id: Any) -> Any:
        """Dynamo's entry for a graph, with its guards and its code. None once that is dropped."""
        entries = _debug_get_cache_entry_list(self.function.__code__)
        return next((entry for entry in entries if entry.compile_id == compile_id), None)

    def objects_that_guards_name(self) -> list[object]:
        """By their ids. Dynamo drops a graph when one of them goes. Whoever runs it without Dynamo
        must keep them."""
        return [alive[0] for finalizer in self._finalizers if (alive := finalizer.peek())]

    def drop_graphs(self) -> None:
        reset_code(self.function.__code__)
        while self._finalizers:
            self._finalizers.pop().detach()

    def free(self) -> None:
        self.drop_graphs()
        names, seen_sizes = self.function.__globals__, pgo.get_code_state()
        names.update(dict.fromkeys(name for name in names if name.startswith("__compiled_fn")))
        for code in [code for code in list(seen_sizes) if code.name == self.function.__name__]:
            del seen_sizes[code]
