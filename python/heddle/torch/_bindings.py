"""Names that a pass depends on, in dictionaries where Dynamo does not watch them."""

import builtins
import enum
import gc
import operator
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

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_ALIASES = {"itruediv": "idiv", "pos": "positive"}
"""The operators that Tensor defines by a method of another name."""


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


def _special_methods(target: Any) -> list[str]:
    """Those that an operator calls, on whichever side its tensor stands."""
    if type(target) is not BuiltinFunctionType:
        return []
    name = target.__name__.rstrip("_")
    if target is not getattr(operator, f"__{name}__", None):
        return []
    return [f"__{name}__", f"__{_MIRRORED.get(name, f'r{name}')}__"]


def beneath(graph: fx.Graph) -> list[Binding]:
    """The graph's methods and operators, and what its calls of torch.nn.functional reach. Each is
    listed once."""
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
        found += ((_METHODS, name) for name in _special_methods(node.target))
        if node.op == "call_method":
            found.append((_METHODS, node.target))
    return list({(id(space), name): (space, name) for space, name in found}.values())


def is_patched(space: dict[str, Any], name: str) -> bool:
    """For one that is beneath() a graph."""
    if name not in space:
        return False
    if type(value := space[name]) in (BuiltinFunctionType, MethodDescriptorType):
        own = name.replace("_", "")
        return value.__name__.replace("_", "") not in (own, _ALIASES.get(own))
    return not (type(value) is FunctionType and is_from(value.__code__, "torch"))
