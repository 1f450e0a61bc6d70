import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

_Array = TypeVar("_Array")
_Sizes: TypeAlias = Sequence[int]
_Explanation: TypeAlias = tuple[str, list[Any], list[Any]]

__version__: str

class UnsupportedError(ValueError): ...

def set_num_threads(threads: int) -> None: ...
def get_num_threads() -> int: ...
def set_reproducible(reproducible: bool) -> None: ...
def get_reproducible() -> bool: ...
def release_workspace() -> None: ...
def set_plan_cache_limit(limit: int) -> None: ...
def plan_cache_bytes() -> int: ...
def copy_of(name: str, array: Any) -> Any: ...

# Machines and tuning

_Path: TypeAlias = str | os.PathLike[str]

class Machine:
    def __init__(
        self, source: _Path | None = None, *, isa: str | None = None, threads: int | None = None
    ) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def isa(self) -> str: ...
    @property
    def cores(self) -> int: ...
    @property
    def threads(self) -> int: ...
    @property
    def cache_bytes(self) -> tuple[int, int, int]: ...

def save_machine(path: _Path) -> None: ...
def start_tuning(
    path: _Path | None, seconds: float, candidates: int, again: bool, progress: Callable[..., None]
) -> list[str]: ...
def stop_tuning() -> None: ...
def load_plans(path: _Path, /) -> list[str]: ...
def forget_plans() -> None: ...
def set_verbose(verbose: bool) -> None: ...

# Convolution

CONV_MAX_SIZE: int

class ConvSettings:
    def __init__(
        self,
        stride: _Sizes,
        padding: Sequence[_Sizes] | None,
        dilation: _Sizes,
        groups: int,
        post_ops: Sequence[tuple[int, float, float, float, float]],
        algorithm: str,
        max_workspace: int | None,
    ) -> None: ...

class PackedConv:
    def __init__(self, settings: ConvSettings, weight: Any, bias: Any, /) -> None: ...
    def run(self, x: _Array, addend: Any, out: _Array | None, /) -> _Array: ...
    def explain(self, x: Any, /) -> _Explanation: ...

def conv_algorithms(pass_: int, /) -> list[str]: ...
def conv_explain(
    settings: ConvSettings,
    pass_: int,
    x: _Sizes,
    weight: _Sizes,
    channels_last: bool,
    machine: Machine | None,
    /,
) -> _Explanation: ...
def conv_forward(
    settings: ConvSettings, x: _Array, weight: Any, bias: Any, addend: Any, out: _Array | None, /
) -> _Array: ...
def conv_backward_data(
    settings: ConvSettings,
    dy: _Array,
    weight: Any,
    input_sizes: _Sizes,
    input_rank: int,
    addend: Any,
    out: _Array | None,
    /,
) -> _Array: ...
def conv_transposed(
    settings: ConvSettings,
    x: _Array,
    weight: Any,
    bias: Any,
    output_padding: _Sizes,
    addend: Any,
    out: _Array | None,
    /,
) -> _Array: ...
def conv_backward_weights(
    settings: ConvSettings,
    x: _Array,
    dy: Any,
    weight_sizes: _Sizes,
    accumulate: bool,
    dweight: _Array | Literal[False] | None,
    dbias: _Array | Literal[False] | None,
    /,
) -> tuple[_Array | None, _Array | None]: ...

# Row operations and bit packing

class View:
    shape: tuple[int, ...]
    dtype: str
    device: int
    writable: bool
    def __init__(self, name: str, array: Any, exported: Any) -> None: ...
    def is_dense(self, order: _Sizes | None) -> bool: ...
    def axes_by_stride(self) -> list[int]: ...

def view_at(address: int, /) -> View: ...

class RowsPlan:
    workspace_bytes: int
    def __init__(
        self,
        device: int | str | Machine,
        algorithm: str,
        operation: int,
        backward: bool,
        dtype: str,
        sizes: _Sizes,
        float32_parameters: bool,
        zero_masked_rows: bool,
        scale: float,
        eps: float,
        /,
    ) -> None: ...
    def run(self, stream: int, workspace: View | None, **tensors: View | None) -> None: ...
    def explain(self) -> _Explanation: ...

class BitpackPlan:
    def __init__(
        self,
        device: int | str | Machine,
        unpack: bool,
        little: bool,
        rows: int,
        width: int,
        dtype: str,
        threshold_dtype: str,
        threshold_kind: int,
        /,
    ) -> None: ...
    def run(self, stream: int, values: View, threshold: View | None, bits: View) -> None: ...
    def explain(self) -> _Explanation: ...

def plain_rows(
    allocator: Any, operation: int, x: _Array, weight: Any, bias: Any, number: float
) -> _Array | None: ...
def plain_bitpack(
    allocator: Any, x: _Array, number: float, as_array: Any, little: bool
) -> _Array | None: ...
def synchronize(device: int, stream: int, /) -> None: ...

# Batch normalization

class BatchNormPlan:
    workspace_bytes: int
    def __init__(
        self,
        device: int | str | Machine,
        algorithm: str,
        pass_: int,
        channels_last: bool,
        dtype: str,
        float32_parameters: bool,
        relu: bool,
        sizes: _Sizes,
        eps: float,
        /,
    ) -> None: ...
    def run(
        self, stream: int, workspace: View | None, views: dict[str, View], momentum: float
    ) -> None: ...
    def explain(self) -> _Explanation: ...

def plain_batch_norm(
    allocator: Any,
    is_writable: Callable[[Any], bool] | None,
    algorithm: str,
    pass_: int,
    relu: bool,
    eps: float,
    momentum: float,
    inputs: dict[str, Any],
    outputs: dict[str, Any],
) -> tuple[Any, ...] | None: ...

# GPU planning

class KernelOnGpu:
    def __init__(self, gpu: object, kernel: dict[str, object], /) -> None: ...
    def occupancy(self) -> dict[str, Any]: ...
    def best_block_size(self, shared_bytes: Callable[[int], int] | None) -> dict[str, Any]: ...
    def max_registers(self, target: float, /) -> int: ...
    def max_shared_bytes(self, target: float, /) -> int: ...
    def gain_block(self) -> dict[str, Any]: ...
    def grid_waves(self, blocks: int, /) -> dict[str, Any]: ...
    def grid_stride_launch(self, elements: int, /) -> dict[str, Any]: ...

def find_gpu(name: str, /) -> dict[str, Any]: ...
def probe_gpu(device: int, /) -> dict[str, Any]: ...
def gpu_capabilities() -> list[str]: ...
def gpu_products() -> list[str]: ...
def widest_load(row_bytes: int, addresses: Sequence[int], /) -> int: ...
def rows_per_block(loads: int, threads: int, /) -> int: ...

# For heddle.torch

MAX_POST_OPS: int

class LayerSequence:
    def add_input(self) -> int: ...
    def add_layer(
        self,
        kind: int,
        sources: _Sizes,
        addend: int,
        windows: Sequence[_Sizes],
        ceil_mode: bool,
        count_padding: bool,
        output_size: _Sizes,
        channels: _Sizes,
        groups: int,
        channels_last: bool,
        arrays: _Sizes,
        post_ops: Sequence[tuple[int, float, float, float, float]],
    ) -> int: ...
    def add_output(self, value: int, channels_last: bool, /) -> None: ...

class SequencePlan:
    def __init__(self, sequence: LayerSequence, inputs: Sequence[_Sizes], /) -> None: ...
    def output_shape(self, output: int, /) -> tuple[int, int, int, int]: ...
    def explain(self, value: int, /) -> _Explanation | None: ...
    def run(self, inputs: _Sizes, outputs: _Sizes, /) -> None: ...

class ObjectWatch:
    def __init__(self, places: list[Any], /) -> None: ...
    def changed(self) -> bool: ...

class Prefetch:
    def __init__(self, addresses: _Sizes, /) -> None: ...
    def __call__(self) -> None: ...

class MemoryWatch:
    def __init__(self, arrays: Sequence[tuple[int, int]], /) -> None: ...
    def changed(self) -> bool: ...
