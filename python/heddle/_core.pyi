import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from heddle._explanation import Explanation

_Array = TypeVar("_Array")
_Sizes: TypeAlias = Sequence[int]

__version__: str

class UnsupportedError(ValueError): ...

def set_num_threads(threads: int) -> None: ...
def get_num_threads() -> int: ...
def set_reproducible(reproducible: bool) -> None: ...
def get_reproducible() -> bool: ...
def release_workspace() -> None: ...
def set_plan_cache_limit(limit: int) -> None: ...
def plan_cache_bytes() -> int: ...

# Machines and tuning

_Path: TypeAlias = str | os.PathLike[str]
_Device: TypeAlias = str | Machine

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
    def parameters(self) -> tuple[Any, Any]: ...
    def run(self, x: _Array, addend: Any, out: _Array | None, /) -> _Array: ...
    def explain(self, x: Any, /) -> Explanation: ...

def conv_algorithms(pass_: str, /) -> list[str]: ...
def conv_explain(
    settings: ConvSettings, x: _Sizes, weight: _Sizes, layout: str, pass_: str, device: _Device, /
) -> Explanation: ...
def conv_forward(
    settings: ConvSettings, x: _Array, weight: Any, bias: Any, addend: Any, out: _Array | None, /
) -> _Array: ...
def conv_backward_data(
    settings: ConvSettings, dy: _Array, weight: Any, x: _Sizes, addend: Any, out: _Array | None, /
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
    weight: _Sizes,
    weight_grad: bool,
    bias_grad: bool,
    accumulate: bool,
    out: Any,
    /,
) -> tuple[_Array | None, _Array | None]: ...

# Batch normalization

def batch_norm(
    pass_: str,
    inputs: dict[str, Any],
    results: tuple[str | None, ...],
    relu: bool,
    eps: float,
    momentum: float,
    algorithm: str,
    out: Any,
    /,
) -> Any: ...
def batch_norm_explain(
    shape: _Sizes,
    dtype: str,
    layout: str,
    relu: bool,
    pass_: str,
    algorithm: str,
    device: _Device,
    /,
) -> Explanation: ...

# Row operations

def softmax(
    operation: str,
    x: _Array,
    axis: int,
    scale: float,
    zero_masked_rows: bool,
    algorithm: str,
    out: _Array | None,
    /,
) -> _Array: ...
def softmax_backward(
    operation: str,
    dy: Any,
    y: _Array,
    axis: int,
    scale: float,
    algorithm: str,
    out: _Array | None,
    /,
) -> _Array: ...
def norm(
    operation: str,
    x: Any,
    weight: Any,
    bias: Any,
    eps: float,
    residual: Any,
    algorithm: str,
    out: Any,
    /,
) -> Any: ...
def norm_backward(
    operation: str,
    dy: Any,
    x: Any,
    weight: Any,
    eps: float,
    dsum: Any,
    parameter_grads: bool,
    algorithm: str,
    out: Any,
    /,
) -> Any: ...
def rows_explain(
    operation: str,
    shape: _Sizes,
    dtype: str,
    axis: int,
    pass_: str,
    algorithm: str,
    device: _Device,
    /,
) -> Explanation: ...

# Bit packing

def pack_bits(
    x: _Array,
    threshold: Any,
    as_array: Callable[[float, str], Any],
    bitorder: str,
    out: _Array | None,
    /,
) -> _Array: ...
def unpack_bits(
    bits: _Array, count: int | None, bitorder: str, out: _Array | None, /
) -> _Array: ...
def bitpack_explain(
    shape: _Sizes, dtype: str, per_column: bool, pass_: str, device: _Device, /
) -> Explanation: ...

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
    def explain(self, value: int, /) -> Explanation | None: ...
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
