"""Guards for what a pass looks up, and Dynamo then takes to be fixed."""

import abc
import builtins
import os
import weakref
from collections.abc import Callable
from functools import lru_cache, partial
from types import CellType, FunctionType, ModuleType
from typing import Any

import torch
from torch import distributed, fx
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import GlobalStateSource
from torch._dynamo.variables import ConstantVariable, UserDefinedObjectVariable
from torch._dynamo.variables.base import AttributeMutationExisting, ValueMutationExisting

from heddle.torch._code import models_code, names_in, names_tried, value_named
from heddle.torch._steps import name_of

_FROM_BEFORE = AttributeMutationExisting, ValueMutationExisting
"""Dynamo's marks for an object that the pass has not made itself."""

SAME_SIGNS = "zeros have the same signs"
"""The text of a guard that holds for as long as the object is the same."""


def _guard_answer(ask: Callable[[], object]) -> None:
    before = ask()

    def add(builder: Any, _: object) -> None:
        text, names = (
            [f"answer_{id(ask)}_stands()"],
            {f"answer_{id(ask)}_stands": lambda: ask() == before},
        )
        builder.add_python_lambda_leaf_guard_to_root(text, text, names)

    install_guard(GlobalStateSource().make_guard(add))


def class_in(cell: object) -> type | None:
    """If that is a cell of a closure, and holds one. Dynamo does not always guard it."""
    try:
        value = cell.cell_contents if type(cell) is CellType else None
    except ValueError:  # it is empty
        return None
    return value if isinstance(value, type) else None


def _environment() -> object:
    """Dynamo guards nothing that os.getenv() reads, and PyTorch 2.10 no variable that is unset."""
    return dict(vars(os.environ)["_data"])


def _process_group() -> object:
    is_there = distributed.is_available() and distributed.is_initialized()
    return is_there and (distributed.get_rank(), distributed.get_world_size())


def _autocast_dtypes() -> object:
    return torch.get_autocast_dtype("cpu"), torch.get_autocast_dtype("cuda")


def guard_answers(output: Any, graph: fx.Graph) -> None:
    """For the state of the process, and for classes in closures."""
    names = names_in(output.tracing_context.traced_code)
    objects = output.side_effects.keepalive
    if cells := [*filter(class_in, objects)]:
        _guard_answer(lambda: [*map(class_in, cells)])
    if {"environ", "getenv"} & names_in(models_code(output)):
        _guard_answer(_environment)
    if names & {"is_initialized", "get_rank", "get_world_size"}:
        _guard_answer(_process_group)
    if names & {"get_autocast_dtype", "get_autocast_gpu_dtype"}:
        _guard_answer(_autocast_dtypes)
    if any(name_of(node.target) in ("conv3d", "conv_transpose3d") for node in graph.nodes):
        _guard_answer(torch._C._get_mkldnn_enabled)  # without it, they give other strides


def _guarded_values(output: Any, *kinds: str) -> list[Any]:
    guards = (guard for guard in output.guards if guard.create_fn_name() in kinds)
    return [value_named(output, guard.name) for guard in guards]


def guard_abstract_classes(output: Any) -> None:
    """For ABC.register(). Many an import calls it too, so it is the answers that must stay."""
    if not {"isinstance", "issubclass"} & names_in(models_code(output)):
        return
    objects = output.side_effects.keepalive
    met = *map(class_in, objects), *_guarded_values(output, "CLASS_MATCH", "ID_MATCH")
    named = {x for x in met if isinstance(x, type)}
    abstract = [x for x in named if type(x).__subclasscheck__ is abc.ABCMeta.__subclasscheck__]
    if not abstract:
        return
    values = *objects, *_guarded_values(output, "TYPE_MATCH", "CONSTANT_MATCH")
    kinds = {*named, *map(type, values), torch.Tensor, bool, int, float, str, tuple, list, dict}
    pairs = [(weakref.ref(kind), weakref.ref(base)) for kind in kinds for base in abstract]

    @lru_cache(1)
    def answers(_: object) -> list[bool]:
        alive = ((kind(), base()) for kind, base in pairs)
        return [
            kind is not None and base is not None and issubclass(kind, base) for kind, base in alive
        ]

    _guard_answer(lambda: answers(abc.get_cache_token()))


def guard_defaults(output: Any) -> None:
    """For the constant defaults of functions, unless Dynamo was told to guard them as it traced."""
    codes, kinds = models_code(output), {*map(type, output.side_effects.keepalive)}
    methods = (x for kind in kinds for base in kind.__mro__ for x in vars(base).values())
    values = *methods, *_guarded_values(output, "CLOSURE_MATCH", "FUNCTION_MATCH")
    functions = {x for x in values if type(x) is FunctionType and x.__code__ in codes}

    def defaults(function: FunctionType) -> list[Any]:
        values = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
        return [repr(x) for x in values if ConstantVariable.is_literal(x)]

    if before := [(weakref.ref(x), defaults(x)) for x in functions if defaults(x)]:
        _guard_answer(lambda: all(not (f := x()) or defaults(f) == was for x, was in before))


def _has_a_zero(value: Any) -> bool:
    if type(value) in (tuple, list):
        return any(map(_has_a_zero, value))
    return type(value) is float and value == 0


def guard_signs_of_zeros(output: Any) -> None:
    """To some releases of PyTorch, 2.10 and 2.11 among them, -0.0 is the same constant as 0.0."""

    def add(builder: Any, _: object) -> None:
        for guard in output.guards:
            is_constant = guard.create_fn_name() in ("CONSTANT_MATCH", "EQUALS_MATCH")
            if is_constant and _has_a_zero(value := builder.get(guard)):
                is_same = partial(lambda text, x: repr(x) == text, repr(value))
                manager = builder.get_guard_manager(guard)
                try:
                    manager.add_lambda_guard(is_same, [SAME_SIGNS], None)
                except TypeError:  # the older ones take no stack
                    manager.add_lambda_guard(is_same, [SAME_SIGNS])

    install_guard(GlobalStateSource().make_guard(add))


def _guard_python_modules(output: Any, names: set[str]) -> None:
    modules = {x for x in _guarded_values(output, "MODULE_MATCH") if isinstance(x, ModuleType)}
    lacks = [(vars(module).keys(), names - vars(module).keys()) for module in modules]
    _guard_answer(lambda: all(keys.isdisjoint(absent) for keys, absent in lacks))


def guard_absences(output: Any) -> None:
    """For attributes and keys that a pass may have looked for in vain. ClassGuard sees to those of
    classes."""
    effects, may_catch = output.side_effects, names_tried(output)
    tried = may_catch - vars(builtins).keys()
    asking = (code for code in models_code(output) if {"getattr", "hasattr"} & {*code.co_names})
    if names := tried | {x for code in asking for x in code.co_consts if type(x) is str}:
        _guard_python_modules(output, names)
    for value in effects.keepalive if may_catch else ():
        variable = effects.id_to_variable.get(id(value))
        is_old = isinstance(getattr(variable, "mutation_type", None), _FROM_BEFORE)
        source = variable.source if is_old else None
        if source and type(value) is dict:
            install_guard(source.make_guard(GuardBuilder.DICT_KEYS_MATCH))
        elif source and isinstance(variable, UserDefinedObjectVariable):
            for name in tried - vars(value).keys() if type(value).__dictoffset__ else ():
                lacks = partial(GuardBuilder.NOT_PRESENT_IN_GENERIC_DICT, attr=name)
                install_guard(source.make_guard(lacks))
