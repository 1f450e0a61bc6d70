"""The arrays of one call on either device: checked, made dense, allocated, and written back."""

import re
from collections.abc import Sequence
from typing import Any

from heddle._allocators import Allocator, allocator_of
from heddle._core import Machine, View, synchronize
from heddle._frameworks import framework_of

CPU = -1
Shape = tuple[int, ...]
Order = Sequence[int] | None
"""Axes from the outermost in memory to the innermost; None for their own order."""


def device_named(name: str | Machine) -> int | str | Machine:
    """What a plan takes for "cpu", "cuda", "cuda:1", a GPU's name such as "sm_80", or a Machine."""
    if isinstance(name, Machine):
        return name
    cuda = re.fullmatch(r"cuda(?::(\d{1,4}))?", name)
    return CPU if name == "cpu" else int(cuda[1] or 0) if cuda else name


def several(out: Any, names: Sequence[str]) -> Sequence[Any]:
    """An `out` for each result. An array alone stands for the first."""
    if not isinstance(out, tuple):
        return [out] + [None] * (len(names) - 1)
    if len(out) != len(names):
        raise ValueError(f"out has {len(out)} entries, but must be ({', '.join(names)})")
    return out


def _device_text(device: int) -> str:
    return "the CPU" if device == CPU else f"cuda:{device}"


def _empty(allocator: Allocator, like: Any, shape: Shape, dtype: str, order: Order) -> Any:
    if order is None:
        return allocator.empty(like, shape, dtype)
    memory = allocator.empty(like, [shape[axis] for axis in order], dtype)
    return allocator.permute(memory, [order.index(axis) for axis in range(len(order))])


class Call:
    """The first array decides the device, the stream and the framework of the results."""

    __slots__ = ("_allocator", "_array", "_copies", "_name", "device", "first", "stream")

    def __init__(self, name: str, array: Any) -> None:
        self._name, self._array = name, array
        self._allocator = allocator_of(array.__class__)
        self._copies: list[tuple[Any, Any]] = []
        self.first = View(name, array, self._allocator.export(array, None))
        self.device = self.first.device
        self.stream = 0 if self.device == CPU else self._allocator.stream(self.device)

    def view(self, name: str, array: Any) -> View:
        if array is self._array:
            return self.first
        if array.__class__ is self._array.__class__:
            return View(name, array, self._allocator.export(array, None))
        allocator = allocator_of(array.__class__)
        foreign = type(allocator) is not type(self._allocator)
        return View(name, array, allocator.export(array, self.stream if foreign else None))

    def _check(self, name: str, view: View, shape: Shape, dtype: str) -> None:
        if view.device != self.device:
            raise ValueError(
                f"{name} is on {_device_text(view.device)}, "
                f"but {self._name} is on {_device_text(self.device)}"
            )
        if view.dtype != dtype:
            raise TypeError(f"{name} has the dtype {view.dtype}, but must be {dtype}")
        if view.shape != shape:
            raise ValueError(f"{name} has the shape {view.shape}, but must have {shape}")

    def input(
        self,
        name: str,
        array: Any,
        shape: Shape,
        dtype: str,
        order: Order = None,
        view: View | None = None,
    ) -> View:
        """`array`, or a copy if it is not dense in that order. `view` saves making another."""
        view = view or self.view(name, array)
        self._check(name, view, shape, dtype)
        if view.is_dense(order):
            return view
        allocator = allocator_of(array.__class__)
        copy = _empty(allocator, array, shape, dtype, order)
        allocator.assign(copy, array)
        return self.view(name, copy)

    def output(
        self, name: str, out: Any, shape: Shape, dtype: str, order: Order = None
    ) -> tuple[Any, View]:
        """The result, which is `out` unless that is None, and where to write it."""
        if out is None:
            out = _empty(self._allocator, self._array, shape, dtype, order)
            return out, View(name, out, self._allocator.export(out, None))
        return out, self._writable(name, out, shape, dtype, order, self.view(name, out))

    def updated(self, name: str, array: Any, shape: Shape, dtype: str, view: View) -> View:
        """Where to read and write `array`, of which `view` was made."""
        dense = self._writable(name, array, shape, dtype, None, view)
        if dense is not view:
            allocator_of(array.__class__).assign(self._copies[-1][1], array)
        return dense

    def _writable(
        self, name: str, out: Any, shape: Shape, dtype: str, order: Order, view: View
    ) -> View:
        self._check(name, view, shape, dtype)
        is_writable = framework_of(out.__class__).is_writable
        if not view.writable or (is_writable and not is_writable(out)):
            raise ValueError(
                f"{name} must be writable: not read-only, broadcast, immutable, "
                "or tracked by autograd"
            )
        if view.is_dense(order):
            return view
        dense = _empty(allocator_of(out.__class__), out, shape, dtype, order)
        self._copies.append((out, dense))
        return self.view(name, dense)

    def workspace(self, size: int) -> View | None:
        """From the framework's pool on a GPU. On the CPU the library keeps its own."""
        if self.device == CPU or not size:
            return None
        return self.output("the workspace", None, (size,), "uint8")[1]

    def finish(self) -> None:
        if self._allocator.waits and self.device != CPU:
            synchronize(self.device, self.stream)
        for out, dense in self._copies:
            allocator_of(out.__class__).assign(out, dense)
