"""What differs between the frameworks whose arrays Heddle takes. The extension reads this."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple


class Framework(NamedTuple):
    """Where a member is None, the framework behaves as NumPy does."""

    export: Callable[[Any], Any] | None = None
    """Gives an array's DLPack capsule, more quickly than its __dlpack__ method."""

    adopt: Callable[[Any], Any] | None = None
    """Turns a finished NumPy result into the framework's kind, without a copy."""

    is_writable: Callable[[Any], bool] | None = None
    """Whether an array may be an `out`, if DLPack does not tell."""


def _pytorch(torch: Any) -> Framework:
    to_dlpack = torch.utils.dlpack.to_dlpack

    # DLPack drops the flag by which PyTorch puts off a negation.
    def export(tensor: Any) -> Any:
        return to_dlpack(tensor.resolve_neg() if tensor.is_neg() else tensor)

    def is_writable(tensor: Any) -> bool:
        return not (tensor.is_neg() or (tensor.requires_grad and torch.is_grad_enabled()))

    return Framework(export, torch.from_numpy, is_writable)


@functools.lru_cache(maxsize=64)
def framework_of(kind: type) -> Framework:
    """Imports no framework: one whose array is at hand has been imported already."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch and issubclass(kind, torch.Tensor):
        return _pytorch(torch)
    if jax and issubclass(kind, jax.Array):
        return Framework(adopt=jax.numpy.from_dlpack, is_writable=lambda _: False)
    return Framework()
