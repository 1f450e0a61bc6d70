"""Replacing a graph's guards by a snapshot, as far as one can cover them.

Dynamo's guards are a tree. Each *manager* stands for an object. It has *leaves* that test the
object, and *accessors* that lead to other managers. While every accessor gives the object that it
gave, and all that the leaves look at is the same, the guards still hold.
"""

import ast
import enum
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any

import torch

from heddle.torch._lookups import SAME_SIGNS
from heddle.torch._snapshot import Snapshot

_ARGUMENTS = "L['args']", "L['kwargs']"

_IMMUTABLE = (
    *(bool, int, float, complex, str, bytes, range, type(None), type(...)),
    *(torch.dtype, torch.device, torch.layout, torch.memory_format),
)

# These tell only which object it is. The last is about hints for the compiler.
_BY_IDENTITY = {
    *("ID_MATCH", "NONE_MATCH", "NOT_NONE", "TRUE_MATCH", "FALSE_MATCH"),
    *("OBJECT_ALIASING", "NO_TENSOR_ALIASING", "DIMENSION_DYNAMIC_MARKING_GUARD"),
}

_ATTRIBUTES = {
    "Code": "__code__",
    "Closure": "__closure__",
    "FuncDefaults": "__defaults__",
    "FuncKwDefaults": "__kwdefaults__",
    "TypeMRO": "__mro__",
}


class NoCoverError(Exception):
    """As when a tensor of the model is reached in a way that a snapshot cannot follow."""


def _is_immutable(value: Any) -> bool:
    if type(value) in (tuple, frozenset, torch.Size):
        return all(map(_is_immutable, value))
    return type(value) in _IMMUTABLE or isinstance(value, enum.Enum)


def _by_place(manager: Any) -> Iterator[tuple[int, bool, Any]]:
    """The managers of a dictionary's keys and values: each one's place, and which of the two."""
    pairs = manager.get_key_value_managers() if hasattr(manager, "get_key_value_managers") else {}
    for place, pair in pairs.items():
        yield from ((place, i == 1, inner) for i, inner in enumerate(pair) if inner is not None)


class Cover:
    """`remaining` has the guards that the snapshot does not cover, the arguments' among them. Two
    things are left to the caller: no argument may be one of the snapshot's tensors, and all guards
    must be seen to hold once after this."""

    def __init__(
        self, root: Any, module: object, names: dict[str, Any], snapshot: Snapshot
    ) -> None:
        self._snapshot, self._starts = snapshot, {"L['module']": module, "G": names}
        self._kept: set[str] = set()
        self._pairs: dict[Any, list[tuple[str, ...]]] = {}
        """For each leaf that compares two objects, the ways to those that are covered."""
        self._broken_pairs: set[Any] = set()
        self._takes_a_tensor = False
        """Its guard also checks the thread's dispatch keys, as those of the weights would."""
        for inner in root.get_child_managers():
            source = inner.get_source()
            self._follow(inner, (root.get_source(),), self._starts.__getitem__, source)
        if not self._takes_a_tensor:
            raise NoCoverError
        for leaf in self._broken_pairs:
            self._kept.update(*self._pairs.get(leaf, ()))
        self.remaining = root.clone_manager(lambda x: x is root or x.get_source() in self._kept)

    def _follow(
        self, manager: Any, way: tuple[str, ...], get: Callable[..., Any], *how: Any
    ) -> None:
        way = *way, manager.get_source()
        try:
            value = get(*how)
        except (LookupError, ValueError, SyntaxError, AttributeError, TypeError):
            self._keep_all(manager, way)
        else:
            self._cover(manager, way, value)

    def _keep_all(self, manager: Any, way: tuple[str, ...]) -> None:
        self._kept.update(way)
        for leaf in manager.get_leaf_guards():
            if type(leaf).__name__ == "TENSOR_MATCH":
                if way[1] not in _ARGUMENTS:
                    raise NoCoverError
                self._takes_a_tensor = True
            if type(leaf).__name__ == "OBJECT_ALIASING":
                self._broken_pairs.add(leaf)
        for inner in *manager.get_child_managers(), *(x for _, _, x in _by_place(manager)):
            self._keep_all(inner, (*way, inner.get_source()))

    def _cover(self, manager: Any, way: tuple[str, ...], value: Any) -> None:
        for leaf in manager.get_leaf_guards():
            if type(leaf).__name__ == "OBJECT_ALIASING":
                self._pairs.setdefault(leaf, []).append(way)
            if not self._covers(leaf, value):
                self._kept.update(way)
        for accessor, inner in zip(
            manager.get_accessors(), manager.get_child_managers(), strict=True
        ):
            self._follow(inner, way, self._access, value, accessor.repr())
        if hasattr(manager, "get_key_value_managers"):
            self._snapshot.type_of(value)
            self._snapshot.keys_of(value)
        for place, is_value, inner in _by_place(manager):
            self._follow(inner, way, self._at_place, value, place, is_value)
            if not is_value and type(value) is not dict:  # whose order a snapshot does not see
                self._kept.update(way, [inner.get_source()])

    def _covers(self, leaf: Any, value: Any) -> bool:
        snapshot = self._snapshot
        match kind := type(leaf).__name__:
            case "TYPE_MATCH":
                snapshot.type_of(value)
            case "TENSOR_MATCH":
                if not snapshot.describe(value):
                    raise NoCoverError
            case "DICT_LENGTH" | "DICT_CONTAINS" | "LENGTH_CHECK" if type(value) in (
                dict,
                OrderedDict,
            ):
                snapshot.keys_of(value)
            case "LENGTH_CHECK" | "EQUALS_MATCH" if type(value) is list:
                items = snapshot.items_of(value)
                return kind == "LENGTH_CHECK" or all(map(_is_immutable, items))
            case "LENGTH_CHECK" | "EQUALS_MATCH":
                return _is_immutable(value) or (kind == "LENGTH_CHECK" and type(value) is tuple)
            case "LAMBDA_GUARD":
                return leaf.verbose_code_parts() == [SAME_SIGNS] and _is_immutable(value)
            case "NO_HASATTR":
                return "'_dynamo_" in leaf.verbose_code_parts()[0].partition("#")[0]
            case _:
                return kind in _BY_IDENTITY
        return True

    def _at_place(self, values: dict[Any, Any], place: int, is_value: bool) -> Any:
        keys = self._snapshot.keys_of(values)
        if type(values) is not dict and keys != list(values):
            raise ValueError("it has an order of its own")
        return self._snapshot.item(values, keys[place]) if is_value else keys[place]

    def _access(self, value: Any, accessor: str) -> Any:
        """Raises one of the errors of a failed look-up, if the snapshot cannot follow it."""
        snapshot = self._snapshot
        kind, _, argument = accessor.partition("GuardAccessor")
        argument = argument[1:-1]
        match kind:
            case "Type":
                return snapshot.type_of(value)
            case "TypeDict":
                return snapshot.members_of(value)
            case "GetGenericDict":
                return snapshot.dict_of(value)
            case "DictGetItem" | "GetItem" if kind == "DictGetItem" or type(value) is dict:
                return snapshot.item(value, ast.literal_eval(argument))
            case "ListGetItem" | "GetItem" if type(value) is list:
                return snapshot.items_of(value)[int(argument)]
            case "TupleGetItem" | "GetItem" if type(value) is tuple:
                return value[int(argument)]
        name = argument if kind == "GetAttr" else _ATTRIBUTES[kind]
        if getattr(value, name) is not getattr(value, name):
            raise ValueError("it is made anew each time")
        return snapshot.attribute(value, name)
