"""How each framework makes and copies arrays, on the CPU or a GPU, and on which stream it works."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from heddle._frameworks import framework_of

_NO_WAITING = -1  # as DLPack numbers streams
_DEFAULT_STREAM = 1


class Allocator:
    """NumPy's ways, which also serve any framework that Heddle does not know."""

    waits = False
    """Whether a call must wait for the GPU, as the framework has no stream to share."""

    export_own: Callable[[Any], Any] | None = None
    """What a View is made of in a call on the framework's own stream; None for the array itself."""

    is_lazy: Callable[[Any], bool] | None = None
    """Whether an array's memory does not hold its values yet, unless it always does."""

    empty_like: Callable[[Any], Any] | None = None
    """A quicker way than empty() to an array like a dense one, if there is one."""

    def stream(self, device: int) -> int:
        raise TypeError("an array on a GPU must be PyTorch's, CuPy's or JAX's")

    def export(self, array: Any, stream: int | None) -> Any:
        """What a View is made of. Work on `stream` must see the array complete; None means that
        the stream is the framework's own."""
        return self.export_own(array) if self.export_own else array

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        return np.empty(shape, dtype)

    def permute(self, array: Any, axes: Sequence[int]) -> Any:
        return array.transpose(axes)

    def assign(self, target: Any, source: Any) -> None:
        target, source = (
            a if isinstance(a, np.ndarray) else np.from_dlpack(a) for a in (target, source)
        )
        target[...] = source


class _PyTorch(Allocator):
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self.export_own = framework_of(torch.Tensor).export
        self.is_lazy = torch.Tensor.is_neg
        self.empty_like = torch.empty_like

    def stream(self, device: int) -> int:
        return int(self._torch.cuda.current_stream(device).cuda_stream)

    def export(self, array: Any, stream: int | None) -> Any:
        if stream is not None and array.is_cuda:
            return array.detach().__dlpack__(stream=stream or _DEFAULT_STREAM)
        return super().export(array, None)

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        kind = getattr(self._torch, dtype)
        if kind is like.dtype and shape == like.shape and like.is_contiguous():
            return self._torch.empty_like(like)  # which is twice as quick
        return self._torch.empty(shape, dtype=kind, device=like.device)

    def permute(self, array: Any, axes: Sequence[int]) -> Any:
        return array.permute(axes)

    def assign(self, target: Any, source: Any) -> None:
        target.detach().copy_(source.detach())


class _CuPy(Allocator):
    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self.export_own = lambda array: self.export(array, None)

    def stream(self, device: int) -> int:
        return int(self._cupy.cuda.get_current_stream(device).ptr)

    def export(self, array: Any, stream: int | None) -> Any:
        with array.device:
            return array.__dlpack__(
                stream=_NO_WAITING if stream is None else stream or _DEFAULT_STREAM
            )

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        with like.device:
            return self._cupy.empty(shape, like.dtype if like.dtype.name == dtype else dtype)

    def assign(self, target: Any, source: Any) -> None:
        with target.device:
            target[...] = source


class _Jax(Allocator):
    """Its arrays are always dense. A result is written into a new one before anybody can see it."""

    waits = True

    def __init__(self, jax: Any) -> None:
        self._jax = jax
        self.export_own = jax.block_until_ready

    def stream(self, device: int) -> int:
        return 0

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        return self._jax.numpy.zeros(shape, dtype, device=like.device)


@functools.lru_cache(maxsize=64)
def allocator_of(kind: type) -> Allocator:
    """Imports no framework: one whose array is at hand has been imported already."""
    torch, cupy, jax = map(sys.modules.get, ("torch", "cupy", "jax"))
    if torch and issubclass(kind, torch.Tensor):
        return _PyTorch(torch)
    if cupy and issubclass(kind, cupy.ndarray):
        return _CuPy(cupy)
    if jax and issubclass(kind, jax.Array):
        return _Jax(jax)
    return Allocator()
