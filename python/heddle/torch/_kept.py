"""Keeping what is made from a model's weights, for as long as those stay the same."""

import itertools
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from heddle._core import get_reproducible
from heddle.torch._reasons import DeclinedError, Reason
from heddle.torch._settings import Settings
from heddle.torch._weights import WeightWatch, places_of

# Making it costs a few calls. After so many in a row that served one call each, it rests a while.
_MOST_WASTED = 8
_CALLS_AT_REST = 100

_KEEP_CHANGING = Reason("their weights change before every call")

Made = TypeVar("Made")


class _Vouching(threading.local):
    snapshot: tuple[int, set[int]] | None = None
    """The number of one that has just been seen to hold, and the ids of its tensors."""
    repeat: Any = None
    """The last sequence that has run under it leaves here how to do that again."""


vouching = _Vouching()


@dataclass(eq=False)
class Kept(Generic[Made]):
    """For one module's weights."""

    watch: WeightWatch
    made: Made
    storages: list[weakref.ref[Any]]
    calls: int = 0
    number: int = field(default_factory=itertools.count().__next__)
    """No other has the same."""


class Keeper(Generic[Made]):
    """It holds no weight, and drops what it has made from one that is freed."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.kept: dict[tuple[int, ...], Kept[Made]] = {}
        self._lock = threading.Lock()
        self._wasted = self._calls_at_rest = 0
        self._vouched: tuple[int, Kept[Made]] | None = None
        """What was last found under a snapshot. While that holds, the weights are as they were."""

    def make(self, weights: Sequence[Tensor]) -> Made:
        raise NotImplementedError

    def release(self, kept: Kept[Made]) -> None:
        """Once it is out of date."""

    def kept_for(self, weights: Sequence[Tensor]) -> Kept[Made]:
        """Or declines."""
        snapshot, vouched = vouching.snapshot, self._vouched
        kept = vouched[1] if snapshot and vouched and vouched[0] == snapshot[0] else None
        if not kept or kept.watch.changed(weights, are_untouched=True):
            kept = self._checked(weights)
            if snapshot and snapshot[1].issuperset(map(id, weights)):
                self._vouched = snapshot[0], kept
        kept.calls += 1
        return kept

    def is_vouched_for(self, kept: Kept[Made], snapshot: int) -> bool:
        """Whether it is up to date, given that the snapshot of that number holds."""
        return self._vouched == (snapshot, kept) and kept.watch.needs_no_look

    def _checked(self, weights: Sequence[Tensor]) -> Kept[Made]:
        places = places_of(weights)
        kept = self.kept.get(places)
        if not kept or kept.watch.changed(weights):
            with self._lock:
                if self.kept.get(places) is kept:  # or another thread has been here
                    self._drop(places)
                kept = self.kept.get(places) or self._keep(weights)
        return kept

    def _drop(self, places: tuple[int, ...]) -> None:
        if kept := self.kept.pop(places, None):
            self._vouched = None
            self._wasted = self._wasted + 1 if kept.calls < 2 else 0
            self.release(kept)

    def _keep(self, weights: Sequence[Tensor]) -> Kept[Made]:
        if self._wasted >= _MOST_WASTED and not get_reproducible():
            self._wasted, self._calls_at_rest = _MOST_WASTED - 1, _CALLS_AT_REST
        if self._calls_at_rest:
            self._calls_at_rest -= 1
            raise DeclinedError(_KEEP_CHANGING)
        if len(self.kept) >= self.settings.modules_per_graph:
            self._drop(next(iter(self.kept)))

        torch.clear_autocast_cache()  # whose copies may be of the weights as they were
        watch = WeightWatch(weights)
        this, places, made = weakref.ref(self), watch.places, self.make(weights)

        def on_freed(_: object) -> None:
            if keeper := this():
                keeper._drop(places)

        storages = [weakref.ref(weight.untyped_storage(), on_freed) for weight in weights]
        kept = self.kept[places] = Kept(watch, made, storages)
        return kept


class Memo(Keeper[dict[tuple[int, ...], Sequence[Tensor]]]):
    """The call that takes the place of work on weights and sizes alone, where PyTorch's own calls
    need the results. It is called with the weights and then the sizes."""

    def __init__(
        self, compute: Callable[..., Sequence[Tensor]], weight_count: int, settings: Settings
    ) -> None:
        super().__init__(settings)
        self.__name__, self._compute, self._weight_count = "memo", compute, weight_count

    def make(self, weights: Sequence[Tensor]) -> dict[tuple[int, ...], Sequence[Tensor]]:
        """To hold the results for the last sizes."""
        return {}

    def __call__(self, *operands: Any) -> Sequence[Tensor]:
        weights, sizes = operands[: self._weight_count], operands[self._weight_count :]
        try:
            by_sizes = self.kept_for(weights).made
        except DeclinedError:
            return self._compute(*operands)
        if (results := by_sizes.get(sizes)) is None:
            by_sizes.clear()
            results = by_sizes[sizes] = self._compute(*operands)
        return results
