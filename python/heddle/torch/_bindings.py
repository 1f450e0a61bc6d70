"""Names that a pass depends on, in dictionaries where Dynamo does not watch them."""

import builtins
import enum
import gc
import sys
from collections.abc import Iterable, Iterator
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

import torch
from torch import fx
from torch.nn import functional

from heddle.torch._code import is_from, models_code

Binding = tuple[dict[str, Any], str]

_OPERATIONS = vars(torch), vars(torch._C._nn), vars(functional)
(_METHODS,) = gc.get_referents(vars(torch.Tensor))
"""The dictionary behind that view. Most methods are in a base class, which cannot be patched."""


def hiding_built_ins(output: Any) -> Iterator[Binding]:
    """The globals that would, if they were defined. Code without a file is a notebook's."""
    modules = (x for x in list(sys.modules.values()) if issubclass(type(x), ModuleType))
    spaces = [object.__getattribute__(x, "__dict__") for x in modules]  # vars() loads a lazy one
    for code in models_code(output):
        if names := vars(builtins).keys() & code.co_names:
            own = [space for space in spaces if space.get("__file__") == code.co_filename]
            for space in own or [vars(sys.modules["__main__"])]:
                yield from ((space, name) for name in names - space.keys())


def of_enum_members(values: Iterable[Any], names: set[str]) -> Iterator[Binding]:
    """PyTorch 2.10 takes their attributes to be fixed. `values` may be members or their classes."""
    for kind in {x if isinstance(x, type) else type(x) for x in values}:
        for member in kind.__members__.values() if issubclass(kind, enum.Enum) else ():
            yield from ((vars(member), name) for name in names & vars(member).keys())


def beneath(graph: fx.Graph) -> list[Binding]:
    """The graph's methods, and what its functions of torch.nn.functional call in turn."""
    found: list[Binding] = []
    seen: set[FunctionType] = set()

    def visit(function: Any) -> None:
        if type(function) is not FunctionType or function in seen:
            return
        seen.add(function)
        if function.__module__ == functional.__name__:
            for cell in function.__closure__ or ():  # as max_pool2d() has, for its two forms
                visit(cell.cell_contents)
        for name in function.__code__.co_names if function.__globals__ is vars(functional) else ():
            if isinstance(getattr(torch._C.TensorBase, name, None), MethodDescriptorType):
                found.append((_METHODS, name))
            for space in _OPERATIONS:
                if callable(value := space.get(name)) and not isinstance(value, type):
                    found.append((space, name))
                    visit(value)

    for node in graph.nodes:
        visit(node.target)
        if node.op == "call_method":
            found.append((_METHODS, node.target))
    return found


def is_patched(space: dict[str, Any], name: str) -> bool:
    """For one that is beneath() a graph."""
    if name not in space:
        return False
    if type(value := space[name]) in (BuiltinFunctionType, MethodDescriptorType):
        return bool(value.__name__.replace("_", "") != name.replace("_", ""))
    return not (type(value) is FunctionType and is_from(value.__code__, "torch"))
