"""What differs between the frameworks whose arrays Heddle takes. The extension reads this."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

_NO_WAITING = -1  # as DLPack numbers streams


def _assign(target: Any, source: Any) -> None:
    target, source = (
        a if isinstance(a, np.ndarray) else np.from_dlpack(a) for a in (target, source)
    )
    target[...] = source


def _cannot_allocate(like: Any, *_: Any) -> NoReturn:
    raise TypeError(
        f"an array on a GPU must be PyTorch's, CuPy's or JAX's, and not a {type(like).__name__}"
    )


class Framework(NamedTuple):
    """The defaults serve any array that speaks DLPack, and give NumPy results."""

    is_numpy: bool = False
    """Its arrays are read through `__array_struct__`, which is quicker and takes any strides."""

    is_immutable: bool = False
    """No array may be an `out`. A result is written before anybody can see it, and waited for."""

    exchange: Any = None
    """DLPack's table of C functions. It takes the place of the next three, and is quicker."""

    export: Callable[[Any], Any] | None = None
    """Gives an array's DLPack capsule or its source, if the array's own method will not do."""

    adopt: Callable[[Any], Any] | None = None
    """Takes a result in the CPU's memory through DLPack, without a copy."""

    stream: Callable[[int], int] = lambda device: 0
    """The stream on which the framework now works on a GPU."""

    is_lazy: Callable[[Any], bool] | None = None
    """Whether an array's memory does not hold its values yet. DLPack would not tell."""

    is_tracked: Callable[[Any], bool] | None = None
    """Whether autograd forbids writing to an array."""

    note_written: Callable[[Any], None] | None = None
    """Tells autograd that an array has changed."""

    assign: Callable[[Any, Any], None] = _assign
    """Copies the second array into the first, whatever their strides."""

    empty: Callable[[Any, Sequence[int], str, Sequence[int]], Any] = _cannot_allocate
    """Makes an array on the GPU of another: from a shape, a dtype and strides without gaps."""

    empty_like: Callable[[Any], Any] | None = None
    """A quicker way to one that is like a dense array."""


def _pytorch(torch: Any) -> Framework:
    def empty(like: Any, shape: Sequence[int], dtype: str, strides: Sequence[int]) -> Any:
        return torch.empty_strided(shape, strides, dtype=getattr(torch, dtype), device=like.device)

    return Framework(
        exchange=getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),  # from PyTorch 2.10
        export=torch.utils.dlpack.to_dlpack,
        adopt=torch.from_dlpack,
        stream=lambda device: torch.cuda.current_stream(device).cuda_stream,
        is_lazy=torch.Tensor.is_neg,
        is_tracked=lambda tensor: tensor.requires_grad and torch.is_grad_enabled(),
        note_written=torch.autograd.graph.increment_version,
        assign=lambda target, source: target.detach().copy_(source.detach()),
        empty=empty,
        empty_like=torch.empty_like,
    )


def _cupy(cupy: Any) -> Framework:
    def export(array: Any) -> Any:
        with array.device:
            return array.__dlpack__(stream=_NO_WAITING)

    def assign(target: Any, source: Any) -> None:
        with target.device:
            target[...] = source

    def empty(like: Any, shape: Sequence[int], dtype: str, strides: Sequence[int]) -> Any:
        order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
        with like.device:
            memory = cupy.empty(
                [shape[axis] for axis in order], like.dtype if like.dtype.name == dtype else dtype
            )
        return memory.transpose([order.index(axis) for axis in range(len(order))])

    return Framework(
        export=export,
        stream=lambda device: cupy.cuda.get_current_stream(device).ptr,
        assign=assign,
        empty=empty,
    )


def _jax(jax: Any) -> Framework:
    return Framework(
        is_immutable=True,
        export=jax.block_until_ready,
        adopt=jax.numpy.from_dlpack,
        assign=lambda target, source: np.copyto(np.asarray(target), source),
        empty=lambda like, shape, dtype, strides: jax.numpy.zeros(shape, dtype, device=like.device),
    )


def framework_of(kind: type) -> Framework:
    """Imports no framework: one whose array is at hand has been imported already."""
    torch, cupy, jax = map(sys.modules.get, ("torch", "cupy", "jax"))
    if torch and issubclass(kind, torch.Tensor):
        return _pytorch(torch)
    if cupy and issubclass(kind, cupy.ndarray):
        return _cupy(cupy)
    if jax and issubclass(kind, jax.Array):
        return _jax(jax)
    return Framework(is_numpy=issubclass(kind, np.ndarray))
