"""Dropping the guards that others imply.

A model's pass pushes its guards out of the caches, so each of them costs the next call some 0.1 us.
MobileNetV2 would have 6,500, which is a fifth of its time.
"""

import re
from collections.abc import Collection
from typing import Any

from torch._dynamo.guards import GuardBuilder

_OF_ITS_CLASS = re.compile(r"type\((.*?)(\.forward)?\)(\.forward|\.__call__)?")
_BACKWARD_HOOKS = "._backward_hooks", "._backward_pre_hooks"


def _is_for_the_forward(guard: Any, modules: Collection[str]) -> bool:
    """Dynamo goes through a Forward to its module's class, and guards each step. Those on the
    Forward's identity and the module's type stay, and _dynamo.py guards the classes."""
    name = guard.name
    if match := _OF_ITS_CLASS.fullmatch(name):
        return match[1] in modules
    if name.removesuffix(".forward") in modules and name not in modules:
        return guard.create_fn is not GuardBuilder.CLOSURE_MATCH
    return name.removesuffix(".forward.module") in modules and name not in modules


def _cannot_matter(guard: Any, constants: Collection[str]) -> bool:
    if guard.create_fn is GuardBuilder.SEQUENCE_LENGTH:
        return guard.name in constants
    if guard.name.endswith("_hooks_with_kwargs"):  # which only tells of the hooks themselves
        return guard.create_fn is GuardBuilder.EMPTY_NN_MODULE_HOOKS_DICT
    if guard.create_fn_name() == "NOT_PRESENT_IN_GENERIC_DICT":  # Python asks the class for these
        return guard.create_fn.keywords["attr"] in ("__call__", "__iter__")
    return False


def drop_spare_guards(output: Any, autograd_is_off: bool) -> None:
    """`autograd_is_off` throughout the graph, which its guards ensure."""
    guards = list(output.guards)
    through = (guard.name for guard in guards if guard.create_fn_name() == "DUPLICATE_INPUT")
    modules = {x.removesuffix(".forward.module") for x in through if x.endswith(".forward.module")}
    constants = {guard.name for guard in guards if guard.create_fn is GuardBuilder.CONSTANT_MATCH}
    for guard in guards:
        is_idle_hook = autograd_is_off and guard.name.endswith(_BACKWARD_HOOKS)
        if is_idle_hook or _is_for_the_forward(guard, modules) or _cannot_matter(guard, constants):
            output.guards.inner.discard(guard)
