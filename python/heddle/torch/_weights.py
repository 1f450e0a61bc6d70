"""Noticing any write to the weights that a sequence has packed.

PyTorch counts no write through `.data`, NumPy or a fused optimizer. But it does clear a storage's
copy-on-write mark whenever it hands out a pointer to write with. So each storage is marked, and
read in full only once its mark is gone. Storage that might be written without asking PyTorch, by
another process or through a NumPy or DLPack array, gets no mark, and is read before every use.
"""

import itertools
import operator
import threading
import weakref
from collections.abc import Sequence

import torch
from torch import Tensor
from torch._C import _data_address, _is_cow_tensor

from heddle._core import digest

_lock = threading.Lock()
_numbers = itertools.count(1)
_latest_mark = 0

_marks: weakref.WeakKeyDictionary[torch.UntypedStorage, int | None] = weakref.WeakKeyDictionary()
"""The number of each storage's mark, as one watch may renew what another has not yet seen gone.
None for a storage that takes no mark."""

_left_behind: weakref.WeakKeyDictionary[torch.UntypedStorage, object] = weakref.WeakKeyDictionary()


def places_of(weights: Sequence[Tensor]) -> tuple[int, ...]:
    """What tells where they lie. Dynamo's guards hold their shapes, strides and dtypes."""
    return *map(_data_address, weights), *map(Tensor.storage_offset, weights)


def address_of(tensor: Tensor) -> int:
    """data_ptr() for reading, which leaves a mark in place."""
    return int(_data_address(tensor) + tensor.storage_offset() * tensor.element_size())


def bytes_spanned(tensor: Tensor) -> int:
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return int((last + 1) * tensor.element_size()) if tensor.numel() else 0


def digest_of(tensor: Tensor) -> int:
    return digest(address_of(tensor), bytes_spanned(tensor))


def for_reading(tensor: Tensor) -> Tensor:
    """The same memory, for a call that only reads but would clear the mark, as DLPack does. The
    caller keeps `tensor` alive."""
    if not _is_cow_tensor(tensor) or tensor.is_neg():
        return tensor
    place = address_of(tensor), tensor.device, bytes_spanned(tensor)
    storage = torch._C._construct_storage_from_data_pointer(*place)
    return tensor.new_empty(0).set_(storage, 0, tensor.shape, tensor.stride())


def put_mark(tensor: Tensor) -> None:
    """The mark comes with a lazy copy. Should another thread ask for the address while that lives,
    the tensor moves, and the copy is left with memory that a third thread may be reading."""
    address, copy = _data_address(tensor), torch._lazy_clone(tensor.detach()).untyped_storage()
    if _data_address(tensor) != address:
        _left_behind[tensor.untyped_storage()] = copy


def _mark(tensor: Tensor) -> int | None:
    """A number that stays the same until the tensor may have been written. None if none can."""
    global _latest_mark
    storage = tensor.untyped_storage()
    with _lock:
        if storage not in _marks or (_marks[storage] and not _is_cow_tensor(tensor)):
            if tensor._use_count() > 1 or torch._C._storage_Use_Count(storage._cdata) > 2:
                return None  # whatever else holds it may be an array that has its address
            _latest_mark = next(_numbers)
            try:
                put_mark(tensor)
                _marks[storage] = _latest_mark
            except RuntimeError:  # its memory is shared, mapped or borrowed
                _marks[storage] = None
        return _marks[storage]


class WeightWatch:
    """It holds no weight: each check is given tensors that lie in the same `places`."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        self._has_version = [not weight.is_inference() for weight in weights]
        self._marks, self._versions = [*map(_mark, weights)], self._versions_of(weights)
        self.places = places_of(weights)
        self._digests = [*map(digest_of, weights)]
        self._bytes = [weight.nbytes for weight in weights]
        self._unmarked = [i for i, mark in enumerate(self._marks) if not mark]
        self._checked_at: int | None = None
        """The latest mark when all were last found unchanged. No mark has been renewed unseen while
        it stays the latest."""

    def _versions_of(self, weights: Sequence[Tensor]) -> list[int]:
        """A version counts an operation when that ends, and so one that another thread had under
        way when a mark was renewed."""
        return [
            *map(operator.attrgetter("_version"), itertools.compress(weights, self._has_version))
        ]

    @property
    def reads_much(self) -> bool:
        """Whether a check reads a tenth of the weights' bytes, or more."""
        return 10 * sum(self._bytes[i] for i in self._unmarked) > sum(self._bytes)

    @property
    def needs_no_look(self) -> bool:
        """Whether weights that are known to be untouched are unchanged too."""
        return self._checked_at == _latest_mark and not self._unmarked

    def _are_marked(self, weights: Sequence[Tensor]) -> bool:
        is_marked = all(map(_is_cow_tensor, itertools.compress(weights, self._marks)))
        return is_marked and self._versions_of(weights) == self._versions

    def changed(self, weights: Sequence[Tensor], are_untouched: bool = False) -> bool:
        """`are_untouched` if their marks and versions are known to be those of the last check."""
        if self._checked_at != _latest_mark or not (are_untouched or self._are_marked(weights)):
            return self._any_changed(weights)
        for i in self._unmarked:
            if _mark(weights[i]):  # as it now has its memory to itself
                return self._any_changed(weights)
            if digest_of(weights[i]) != self._digests[i]:
                return True
        return False

    def _any_changed(self, weights: Sequence[Tensor]) -> bool:
        self._checked_at, started_at, versions = None, _latest_mark, self._versions_of(weights)
        written = map(operator.ne, versions, self._versions)
        for i, weight in enumerate(weights):
            mark, was_written = _mark(weight), self._has_version[i] and next(written)
            if was_written or not mark or mark != self._marks[i]:
                if digest_of(weight) != self._digests[i]:
                    return True
                self._marks[i] = mark
        if places_of(weights) != self.places:
            return True
        self._unmarked = [i for i, mark in enumerate(self._marks) if not mark]
        self._versions, self._checked_at = versions, started_at
        return False
