"""When a call that no graph fits is worth a capture, which costs as much as a hundred calls."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from heddle._core import get_reproducible
from heddle.torch._reasons import Reason

# A call earns one credit, so a model that is different every time is soon left alone.
_CAPTURE_COST = 1000
_RECAPTURE_COST = 3000  # of a call that was captured before, since when the model has changed
_MOST_CREDIT = 8000

# A size that the graphs for varying sizes do not cover, as when a feature map shrinks to one pixel,
# is captured once so many of the last calls had such sizes.
_ODD_CALLS, _OF_THE_LAST = 8, 32

ODD_SIZE = Reason("its input has a rare size", "It is captured once such sizes keep coming.")
KEEPS_CHANGING = Reason(
    "it, or the sizes that it depends on, keep changing",
    "Pass what changes as a tensor, or call optimize() again once it has settled.",
)

_Sizes = tuple[int, ...]


@dataclass
class History:
    """Of the calls of one kind."""

    captured: list[_Sizes] = field(default_factory=list)
    declined: str = ""
    declines: int = 0
    retry_at: int = 0

    def covers(self, sizes: _Sizes) -> bool:
        """Whether they are new, but only along axes that have varied before."""
        if not self.captured or sizes in self.captured:
            return False
        axes = zip(sizes, zip(*self.captured, strict=True), strict=True)
        return all(size == seen[0] or len(set(seen)) > 1 for size, seen in axes)


def _kind_of(argument: Any) -> Any:
    if type(argument) is not Tensor or argument.is_nested or argument.layout is not torch.strided:
        return type(argument)
    ones = [size == 1 for size in argument.shape]
    return argument.dtype, argument.device, argument.requires_grad, argument.is_contiguous(), *ones


class Patience:
    def __init__(self) -> None:
        self.calls = 0
        self._spent_until = -_MOST_CREDIT
        self._histories: dict[Any, History] = {}
        self._odd_calls: deque[int] = deque(maxlen=_ODD_CALLS)

    def look_up(
        self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[History, _Sizes]:
        arguments = *args, *kwargs.values()
        kinds = tuple(map(_kind_of, arguments))
        modes = module.training, torch.is_grad_enabled(), torch._C._is_any_autocast_enabled()
        key = *modes, torch.is_inference_mode_enabled(), *kwargs, kinds
        tensors = [x for x, kind in zip(arguments, kinds, strict=True) if type(kind) is tuple]
        history = self._histories.get(key) or self._histories.setdefault(key, History())
        return history, tuple(size for x in tensors for size in x.shape)

    def why_wait(self, history: History, sizes: _Sizes) -> str | None:
        """None if it is time for a capture."""
        if self.calls < history.retry_at:
            return history.declined
        if self._spent_until + self._cost(history, sizes) > self.calls:
            return KEEPS_CHANGING
        if history.covers(sizes) and not get_reproducible():
            odd = self._odd_calls
            odd.append(self.calls)
            if len(odd) < _ODD_CALLS or self.calls - odd[0] >= _OF_THE_LAST:
                return ODD_SIZE
            odd.clear()
        return None

    def _cost(self, history: History, sizes: _Sizes) -> int:
        return _RECAPTURE_COST if sizes in history.captured else _CAPTURE_COST

    def spend(self, history: History, sizes: _Sizes) -> None:
        earliest = self.calls - _MOST_CREDIT
        self._spent_until = max(self._spent_until, earliest) + self._cost(history, sizes)

    def note_decline(self, history: History, reason: str, may_pass: bool) -> None:
        """Each wait is twice the last. What may pass gets a second try at once."""
        wait = 0 if may_pass and not history.declines else _CAPTURE_COST << history.declines
        history.declined, history.retry_at = reason, self.calls + wait
        history.declines += 1
