"""Guards for what a pass looks up, and Dynamo then takes to be fixed."""

import builtins
import os
from collections.abc import Callable
from functools import partial
from types import CellType, ModuleType
from typing import Any

import torch
from torch import distributed, fx
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import GlobalStateSource
from torch._dynamo.variables import UserDefinedObjectVariable
from torch._dynamo.variables.base import AttributeMutationExisting, ValueMutationExisting

from heddle.torch._code import models_code, names_in, names_tried, value_named
from heddle.torch._steps import name_of

_FROM_BEFORE = AttributeMutationExisting, ValueMutationExisting
"""Dynamo's marks for an object that the pass has not made itself."""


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


def _guard_python_modules(output: Any, names: set[str]) -> None:
    guards = [guard for guard in output.guards if guard.create_fn_name() == "MODULE_MATCH"]
    values = (value_named(output, guard.name) for guard in guards)
    modules = {x for x in values if isinstance(x, ModuleType)}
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
