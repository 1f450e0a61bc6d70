"""Facts about a model's objects, which the extension checks in one pass."""

import ctypes
import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.graph import increment_version

from heddle import _core
from heddle.torch._routes import PLAIN_TENSORS
from heddle.torch._weights import put_mark

_WORD = 8
_INLINE_AXES = 5  # a tensor with more keeps its sizes elsewhere
_IMMUTABLE_CLASS = 1 << 8


class _Layout(NamedTuple):
    """Where PyTorch's C++ keeps a tensor's description, in words from the start of each object."""

    implementation: int
    """The pointer to it, in the Python object."""
    description: range
    """From the pointer to its storage, over its sizes, strides, offset and dtype."""
    data: int
    """In the storage. The next two tell who frees it, which is where a copy-on-write mark is."""
    version: tuple[int, int]
    """Of a pointer in the description, which may be null, and in what that points to."""
    requires_grad: tuple[int, int]


def _word(address: int, place: int) -> int:
    return ctypes.c_uint64.from_address(address + _WORD * place).value


def _place_of(word: int, address: int, within: int) -> int:
    return next(place for place in range(within) if _word(address, place) == word)


def _first_changed(address: int, change: Callable[[], object], within: int) -> int:
    """It reads no further than that."""
    for place in range(within):
        before = _word(address, place)
        change()
        if _word(address, place) != before:
            return place
    raise StopIteration


def _find_layout() -> _Layout:
    x = torch.zeros(2, 3, dtype=torch.float32, device="cpu")
    own, storage = x._cdata, x.untyped_storage()._cdata
    with_its_version, with_another = x.detach(), x.data
    places = range(_place_of(torch._C._dispatch_keys(x).raw_repr(), own, 26) + 1)
    version = next(
        place
        for place in places[_place_of(storage, own, 4) :]
        if _word(own, place)
        == _word(with_its_version._cdata, place)
        != _word(with_another._cdata, place)
    )
    empty = [place for place in places if not _word(own, place)]
    autograd = next(place for place in empty if _word(x.requires_grad_()._cdata, place))
    return _Layout(
        _place_of(own, id(x), 4),
        places[_place_of(storage, own, 4) :],
        _place_of(x.data_ptr(), storage, 4),
        (version, _first_changed(_word(own, version), lambda: increment_version(x), 3)),
        (autograd, _first_changed(_word(own, autograd), lambda: _toggle_gradient(x), 32)),
    )


def _toggle_gradient(x: Tensor) -> None:
    x.requires_grad_(not x.requires_grad)


def _add_description(
    facts: _core.Snapshot, tensor: Tensor, layout: _Layout, with_version: bool = True
) -> None:
    (own,) = facts.add_words(id(tensor) + _WORD * layout.implementation, 1)
    found = facts.add_words(own + _WORD * layout.description[0], len(layout.description))
    facts.add_words(found[0] + _WORD * layout.data, 3)
    for pointer, place in (layout.requires_grad, layout.version)[: 1 + with_version]:
        if address := found[layout.description.index(pointer)]:
            facts.add_words(address + _WORD * place, 1)


_CHANGES: list[Callable[[Tensor], object]] = [
    *(Tensor.data_ptr, increment_version, _toggle_gradient),
    lambda x: setattr(x, "data", x.data[:1]),
    lambda x: setattr(x, "data", x.data.as_strided((2, 3), (1, 2))),
    lambda x: setattr(x, "data", x.data.as_strided((2, 3), (3, 1), 3)),
    lambda x: setattr(x, "data", x.data.view(torch.int32)),
    lambda x: setattr(x, "data", x.data.clone()),
]


def _notices(change: Callable[[Tensor], object], layout: _Layout) -> bool:
    x, facts = torch.zeros(3, 3, dtype=torch.float32, device="cpu").resize_(2, 3), _core.Snapshot()
    put_mark(x.requires_grad_().requires_grad_(False))
    _add_description(facts, x, layout)
    held = facts.holds()
    change(x)
    return held and not facts.holds()


@functools.cache
def _layout() -> _Layout | None:
    """PyTorch promises none. So it is looked for in a tensor, and tried on each kind of change."""
    with torch.inference_mode(False), suppress(StopIteration):
        layout = _find_layout()
        return layout if all(_notices(change, layout) for change in _CHANGES) else None
    return None


class Snapshot:
    """Each method reads something, and notes that it must stay so. finish() comes last."""

    def __init__(self, with_versions: bool) -> None:
        """Without them, it outlasts writes to the tensors."""
        self._with_versions = with_versions
        self._facts = _core.Snapshot()
        self.holds = self._facts.holds
        self.tensors: set[int] = set()
        """Their ids."""
        self._alive: list[object] = []
        self._noted: set[tuple[int, str]] = set()
        self._keys: dict[int, list[Any]] = {}
        self._items: dict[int, tuple[dict[Any, Any], list[tuple[Any, Any]]]] = {}

    def _is_new(self, subject: object, fact: str, *more: object) -> bool:
        if (id(subject), fact) in self._noted:
            return False
        self._noted.add((id(subject), fact))
        self._alive += subject, *more
        return True

    def type_of(self, value: object) -> type:
        kind = type(value)
        is_fixed = kind.__flags__ & _IMMUTABLE_CLASS and not isinstance(value, type(torch))
        if not is_fixed and self._is_new(value, "type", kind):
            self._facts.add_type(value, kind)
        return kind

    def members_of(self, kind: type) -> dict[str, Any]:
        """Those of its bases must stay too."""
        if not kind.__flags__ & _IMMUTABLE_CLASS and self._is_new(kind, "members"):
            hasattr(kind, "_")  # any look-up gives a class its tag
            self._facts.add_class(kind)
        return dict(vars(kind))

    def dict_of(self, value: object) -> dict[str, Any]:
        members: dict[str, Any] = object.__getattribute__(value, "__dict__")
        if self._is_new(value, "dict", members):
            self._facts.add_instance_dict(value, members)
        return members

    def attribute(self, owner: object, name: str) -> Any:
        value = getattr(owner, name)
        if self._is_new(owner, f".{name}", name, value):
            self._facts.add_attribute(owner, name, value)
        return value

    def items_of(self, values: list[Any]) -> list[Any]:
        items = list(values)
        if self._is_new(values, "items", items):
            self._facts.add_list(values, items)
        return items

    def keys_of(self, values: dict[Any, Any]) -> list[Any]:
        self._items.setdefault(id(values), (values, []))
        return self._keys.setdefault(id(values), list(dict.keys(values)))

    def item(self, values: dict[Any, Any], key: Any) -> Any:
        value = dict.__getitem__(values, key)
        self._items.setdefault(id(values), (values, []))[1].append((key, value))
        return value

    def describe(self, tensor: Any) -> bool:
        """Its sizes, strides, dtype and device, where it lies, its mark and its version, and
        whether it requires a gradient. False if that cannot be done."""
        layout = _layout()
        is_usual = self.type_of(tensor) in PLAIN_TENSORS and torch._C._has_storage(tensor)
        if not (layout and is_usual and not tensor.is_nested and tensor.dim() <= _INLINE_AXES):
            return False
        if self._is_new(tensor, "description"):
            self.tensors.add(id(tensor))
            _add_description(self._facts, tensor, layout, self._with_versions)
            if tensor._base is not None or not tensor.is_leaf:  # when more than its flag decides
                self.attribute(tensor, "requires_grad")
        return True

    def finish(self) -> None:
        for place, (values, items) in self._items.items():
            self._facts.add_dict(values, self._keys.get(place), items)
        self._noted.clear()
