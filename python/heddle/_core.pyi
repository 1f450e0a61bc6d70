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
def set_arithmetic(arithmetic: str) -> None: ...
def get_arithmetic() -> str: ...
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
    def instructions(self) -> str: ...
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

# Post-ops

MAX_POST_OPS: int
POST_OP_FORMS: list[list[str]]

def post_op_from_name(
    name: str, numbers: Sequence[float]
) -> tuple[int, float, float, float, float]: ...

# Convolution

CONV_MAX_SIZE: int
CONV_GPU_GROUP_CHANNELS: int
CONV_GPU_FEW_CHANNELS: int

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
        allow_tf32: bool = False,
        float32_gradients: bool = False,
    ) -> None: ...

class PackedConv:
    def __init__(self, settings: ConvSettings, weight: Any, bias: Any, slopes: Any, /) -> None: ...
    def parameters(self) -> tuple[Any, Any, Any]: ...
    def run(self, x: _Array, addend: Any, out: _Array | None, /) -> _Array: ...
    def explain(self, x: Any, /) -> Explanation: ...

def check_conv_algorithm(name: str) -> None: ...
def conv_algorithms(pass_: str, on_gpu: bool, /) -> list[str]: ...
def conv_explain(
    settings: ConvSettings,
    x: _Sizes,
    weight: Any,
    layout: str,
    pass_: str,
    dtype: str | None,
    device: _Device,
    /,
) -> Explanation: ...
def conv_forward(
    settings: ConvSettings,
    x: _Array,
    weight: Any,
    bias: Any,
    slopes: Any,
    addend: Any,
    out: _Array | None,
    /,
) -> _Array: ...
def conv_backward_data(
    settings: ConvSettings,
    dy: _Array,
    weight: Any,
    x: _Sizes,
    slopes: Any,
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
    slopes: Any,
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
    post_ops: Sequence[tuple[int, float, float, float, float]],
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
    post_ops: Sequence[tuple[int, float, float, float, float]],
    /,
) -> Explanation: ...

class BatchNormPasses:
    def __init__(self, *settings: Any) -> None: ...
    def saved_floats(self) -> int: ...
    def forward(self, stream: int, /, *addresses: int) -> None: ...
    def backward(self, stream: int, /, *addresses: int) -> None: ...

# Group norm

def group_norm(
    x: Any,
    num_groups: int,
    weight: Any,
    bias: Any,
    eps: float,
    post_ops: Sequence[tuple[int, float, float, float, float]],
    statistics: bool,
    algorithm: str,
    out: Any,
    /,
) -> Any: ...
def group_norm_backward(
    dy: Any,
    x: Any,
    weight: Any,
    bias: Any,
    mean: Any,
    invstd: Any,
    post_ops: Sequence[tuple[int, float, float, float, float]],
    parameter_grads: bool,
    algorithm: str,
    out: Any,
    /,
) -> Any: ...
def group_norm_explain(
    shape: _Sizes,
    num_groups: int,
    dtype: str,
    layout: str,
    post_ops: Sequence[tuple[int, float, float, float, float]],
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

MAX_AXES: int
SEQUENCE_MAX_ENTRIES: int

_TensorAt: TypeAlias = tuple[str, _Sizes, _Sizes, int]  # dtype, sizes, strides and address

def check_node(
    kind: str, operands: Sequence[tuple[str, bool] | None], settings: dict[str, Any]
) -> str: ...

class NodeSequence:
    def add_input(self, known: bool = False) -> int: ...
    def add_constant(self, tensor: _TensorAt, /) -> int: ...
    def add_node(
        self, kind: str, operands: _Sizes, settings: dict[str, Any], name: str = ""
    ) -> int: ...
    def add_output(self, value: int, order: _Sizes | None) -> None: ...
    def packed_bytes(self) -> int: ...
    def least_packed_bytes(self) -> int: ...

class SequencePlan:
    def __init__(
        self,
        sequence: NodeSequence,
        inputs: Sequence[_TensorAt],
        algorithm: str = "auto",
        max_packed_bytes: int | None = None,
    ) -> None: ...
    def output(self, index: int, /) -> tuple[list[int], list[int]]: ...
    def explain(self, value: int, /) -> Explanation | None: ...
    def steps(self) -> list[tuple[str, int, float, int]]: ...
    def step_of(self, value: int, /) -> int: ...
    def run(self, inputs: _Sizes, outputs: _Sizes, /) -> None: ...
    def profile(self, inputs: _Sizes, outputs: _Sizes, /) -> list[float]: ...

class Snapshot:
    def add_type(self, object: object, type: type, /) -> None: ...
    def add_instance_dict(self, object: object, dict: dict[str, Any], /) -> None: ...
    def add_class(self, type: type, /) -> None: ...
    def add_attribute(self, object: object, name: str, value: object) -> None: ...
    def add_list(self, list: list[Any], items: Sequence[object], /) -> None: ...
    def add_dict(
        self,
        dict: dict[Any, Any],
        keys: Sequence[object] | None,
        items: Sequence[tuple[object, object]],
    ) -> None: ...
    def add_words(self, address: int, count: int, /) -> list[int]: ...
    def holds(self) -> bool: ...

def digest(address: int, bytes: int) -> int: ...
