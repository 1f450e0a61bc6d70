"""What differs between the frameworks whose arrays Heddle takes. The extension reads this."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

Sizes = tuple[int, ...]


class Framework(NamedTuple):
    """Where a member is None, the framework behaves as NumPy does."""

    export: Callable[[Any], Any] | None = None
    """Gives an array's DLPack capsule, more quickly than its __dlpack__ method."""

    empty: Callable[[Sizes, Sizes], Any] | None = None
    """Allocates a float32 result from its shape and strides, on a 64-byte boundary."""

    adopt: Callable[[Any], Any] | None = None
    """Turns a finished NumPy result into the framework's kind, without a copy."""

    is_writable: Callable[[Any], bool] | None = None
    """Whether an array may be an `out`, if DLPack does not tell."""


@functools.lru_cache(maxsize=64)
def framework_of(kind: type) -> Framework:
    """Imports no framework: one whose array is at hand has been imported already."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch and issubclass(kind, torch.Tensor):
        cpu = torch.device("cpu")
        return Framework(
            export=torch.utils.dlpack.to_dlpack,
            empty=functools.partial(torch.empty_strided, dtype=torch.float32, device=cpu),
            is_writable=lambda tensor: not (tensor.requires_grad and torch.is_grad_enabled()),
        )
    if jax and issubclass(kind, jax.Array):
        return Framework(adopt=jax.numpy.from_dlpack, is_writable=lambda _: False)
    return Framework()
