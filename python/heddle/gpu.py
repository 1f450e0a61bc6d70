"""The GPU planner: occupancy and launch shapes of CUDA kernels. Only `probe` needs a GPU.

A `gpu` argument is a `Gpu`, or a name that `find` knows. A kernel is given by keywords:

    threads                  per block
    registers                per thread
    shared_bytes             dynamic shared memory per block
    shared_bytes_per_thread  more of that, for each thread
    static_shared_bytes      as the compiler reports it
    barriers                 1 unless given
    carveout                 the preferred percentage of shared memory, if any
    max_threads              its __launch_bounds__, if any
    opt_in                   whether it may pass 48 KiB of shared memory; True unless given

A question that has no answer raises `heddle.UnsupportedError`, which says what is in the way.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict, cast

from heddle import _core

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Options(TypedDict, total=False):
    shared_bytes_per_thread: int
    static_shared_bytes: int
    barriers: int
    carveout: int | None
    max_threads: int | None
    opt_in: bool


class Kernel(_Options, total=False):
    """The keywords that describe a kernel."""

    threads: int
    registers: int
    shared_bytes: int


@dataclass(frozen=True)
class Gpu:
    """A GPU's limits, as heddle/gpu.h describes them. `sm_count` is 0 if it is unknown."""

    name: str
    major: int
    minor: int
    sm_count: int
    warps_per_sm: int
    blocks_per_sm: int
    barriers_per_sm: int
    threads_per_block: int
    blocks_per_grid: int
    registers_per_sm: int
    registers_per_block: int
    registers_per_thread: int
    register_unit: int
    partitions: int
    warp_unit: int
    shared_bytes_per_sm: int
    least_carveout_bytes: int
    shared_bytes_per_block: int
    default_shared_bytes_per_block: int
    static_shared_bytes_per_block: int
    reserved_shared_bytes: int
    shared_unit_bytes: int


@dataclass(frozen=True)
class Occupancy:
    """How a kernel fills one SM."""

    blocks_per_sm: int
    warps_per_sm: int
    fraction: float
    limits: Mapping[str, int | None]  # the blocks that each resource allows; None for any number
    allocated_registers: int
    allocated_shared_bytes: int
    carveout_bytes: int
    needs_opt_in: bool
    reason: str | None  # why the kernel cannot launch

    @property
    def limited_by(self) -> tuple[str, ...]:
        """The resources that bind."""
        return tuple(name for name, blocks in self.limits.items() if blocks == self.blocks_per_sm)


@dataclass(frozen=True)
class BlockSize:
    """The best block size, and its occupancy."""

    threads: int
    blocks_per_sm: int
    warps_per_sm: int
    fraction: float
    better: bool  # it keeps more warps on the SM than the present size


@dataclass(frozen=True)
class Waves:
    """How a grid fills the GPU. A wave is as many blocks as the GPU holds at once."""

    waves: int
    blocks_per_wave: int
    last_wave_blocks: int
    last_wave_idle: float
    fraction: float  # the occupancy over all SMs and waves
    too_few_blocks: bool  # less than one wave: the grid is the limit, not the kernel


@dataclass(frozen=True)
class Launch:
    """The shape of a grid-stride launch."""

    blocks: int
    threads: int
    shared_bytes: int
    elements_per_thread: int


def find(name: str, /, **changes: Any) -> Gpu:
    """Describes "9.0", "sm_90a", "H100" or the like. Keywords replace members of the result."""
    return Gpu(**{**_core.find_gpu(name), **changes})


def probe(device: int = 0) -> Gpu:
    """Describes a CUDA device of this machine. What its driver reports wins over the table."""
    return Gpu(**_core.probe_gpu(device))


def capabilities() -> list[str]:
    """The compute capabilities that `find` knows."""
    return _core.gpu_capabilities()


def products() -> list[str]:
    """The products that `find` knows."""
    return _core.gpu_products()


def _on(gpu: Gpu | str, kernel: Mapping[str, object]) -> _core.KernelOnGpu:
    if not isinstance(gpu, Gpu | str):
        raise TypeError(f"gpu is {gpu!r}, but must be a Gpu or a name such as '9.0' or 'H100'")
    return _core.KernelOnGpu(find(gpu) if isinstance(gpu, str) else gpu, dict(kernel))


def occupancy(
    gpu: Gpu | str, threads: int, registers: int, shared_bytes: int = 0, **options: Unpack[_Options]
) -> Occupancy:
    """The occupancy of a CUDA kernel. `heddle.gpu` lists the options.

    A kernel that cannot launch gets 0 blocks and a `reason`.
    """
    kernel = dict(options, threads=threads, registers=registers, shared_bytes=shared_bytes)
    return Occupancy(**_on(gpu, kernel).occupancy())


def best_block_size(
    gpu: Gpu | str,
    *,
    registers: int,
    threads: int | None = None,
    shared_bytes: int | Callable[[int], int] = 0,
    **options: Unpack[_Options],
) -> BlockSize:
    """The block size that keeps the most threads on an SM, and among equals the largest.

    `threads` is the present size, if there is one. `shared_bytes` may be a function of the size.
    """
    function, fixed = (shared_bytes, 0) if callable(shared_bytes) else (None, shared_bytes)
    kernel = dict(options, threads=threads, registers=registers, shared_bytes=fixed)
    return BlockSize(**_on(gpu, kernel).best_block_size(function))


def max_registers(gpu: Gpu | str, target: float, **kernel: Unpack[Kernel]) -> int:
    """The most registers per thread that reach an occupancy of `target`, such as 0.5."""
    return _on(gpu, kernel).max_registers(target)


def max_shared_bytes(gpu: Gpu | str, target: float, **kernel: Unpack[Kernel]) -> int:
    """The most dynamic shared memory per block that reaches an occupancy of `target`."""
    return _on(gpu, kernel).max_shared_bytes(target)


def gain_block(gpu: Gpu | str, **kernel: Unpack[Kernel]) -> Kernel:
    """The smallest change that fits one more block, as the keywords that differ."""
    return cast(Kernel, _on(gpu, kernel).gain_block())


def grid_waves(gpu: Gpu | str, blocks: int, **kernel: Unpack[Kernel]) -> Waves:
    """How a grid of `blocks` fills the GPU, whose SM count must be known."""
    return Waves(**_on(gpu, kernel).grid_waves(blocks))


def grid_stride_launch(gpu: Gpu | str, elements: int, **kernel: Unpack[Kernel]) -> Launch:
    """One wave, or less, for a grid-stride loop. Without `threads` it takes the best size."""
    return Launch(**_on(gpu, kernel).grid_stride_launch(elements))


def widest_load(row_bytes: int, *addresses: int) -> int:
    """The widest load, of 16, 8, 4, 2 or 1 bytes, that divides the row and each address."""
    if any(not 0 <= address < 2**64 for address in addresses):
        raise ValueError(f"addresses are {addresses}, but each must be from 0 to 2**64 - 1")
    return _core.widest_load(row_bytes, addresses)


def rows_per_block(loads: int, threads: int) -> int:
    """How many rows of `loads` loads a block should take. `threads` must be a power of two."""
    return _core.rows_per_block(loads, threads)
