"""Deep-learning kernels that are planned for the machine."""

import importlib
from typing import Any

try:
    importlib.import_module("heddle._core")
except ImportError as error:
    if "libgomp" not in str(error):
        raise
    raise ImportError(
        f"Heddle needs GCC's OpenMP runtime, from PyTorch or from the system ({error}). "
        "On Debian or Ubuntu: sudo apt install libgomp1"
    ) from None

from heddle import gpu
from heddle._batch_norm import (
    batch_norm_backward,
    batch_norm_explain,
    batch_norm_inference,
    batch_norm_training,
    fold_batch_norm,
)
from heddle._batch_norm_stages import (
    batch_norm_apply,
    batch_norm_backward_apply,
    batch_norm_backward_sums,
    batch_norm_merge,
    batch_norm_moments,
)
from heddle._bitpack import bitpack_explain, compare_and_bitpack, unpack_bits
from heddle._conv import (
    Conv1d,
    Conv2d,
    Conv3d,
    conv1d,
    conv1d_backward_data,
    conv1d_backward_weights,
    conv1d_explain,
    conv2d,
    conv2d_algorithms,
    conv2d_backward_data,
    conv2d_backward_weights,
    conv2d_explain,
    conv3d,
    conv3d_backward_data,
    conv3d_backward_weights,
    conv3d_explain,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
)
from heddle._core import (
    Machine,
    UnsupportedError,
    __version__,
    forget_plans,
    get_arithmetic,
    get_num_threads,
    get_reproducible,
    plan_cache_bytes,
    release_workspace,
    save_machine,
    set_arithmetic,
    set_num_threads,
    set_plan_cache_limit,
    set_reproducible,
    set_verbose,
)
from heddle._explanation import Explanation, Fact, Rival
from heddle._group_norm import (
    group_norm,
    group_norm_backward,
    group_norm_explain,
    group_norm_training,
)
from heddle._rows import (
    layer_norm,
    layer_norm_backward,
    log_softmax,
    log_softmax_backward,
    rms_norm,
    rms_norm_backward,
    rows_explain,
    softmax,
    softmax_backward,
)
from heddle._tuning import TuningProgress, load_plans, tuning
from heddle.gpu import occupancy

__all__ = [
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "Explanation",
    "Fact",
    "Machine",
    "Rival",
    "TuningProgress",
    "UnsupportedError",
    "__version__",
    "batch_norm_apply",
    "batch_norm_backward",
    "batch_norm_backward_apply",
    "batch_norm_backward_sums",
    "batch_norm_explain",
    "batch_norm_inference",
    "batch_norm_merge",
    "batch_norm_moments",
    "batch_norm_training",
    "bitpack_explain",
    "compare_and_bitpack",
    "conv1d",
    "conv1d_backward_data",
    "conv1d_backward_weights",
    "conv1d_explain",
    "conv2d",
    "conv2d_algorithms",
    "conv2d_backward_data",
    "conv2d_backward_weights",
    "conv2d_explain",
    "conv3d",
    "conv3d_backward_data",
    "conv3d_backward_weights",
    "conv3d_explain",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "fold_batch_norm",
    "forget_plans",
    "get_arithmetic",
    "get_num_threads",
    "get_reproducible",
    "gpu",
    "group_norm",
    "group_norm_backward",
    "group_norm_explain",
    "group_norm_training",
    "layer_norm",
    "layer_norm_backward",
    "load_plans",
    "log_softmax",
    "log_softmax_backward",
    "occupancy",
    "plan_cache_bytes",
    "release_workspace",
    "rms_norm",
    "rms_norm_backward",
    "rows_explain",
    "save_machine",
    "set_arithmetic",
    "set_num_threads",
    "set_plan_cache_limit",
    "set_reproducible",
    "set_verbose",
    "softmax",
    "softmax_backward",
    "tuning",
    "unpack_bits",
]


def __getattr__(name: str) -> Any:
    """These need no import of their own, and `import heddle` needs neither of their packages."""
    if name in ("torch", "onnxruntime"):
        return importlib.import_module(f"heddle.{name}")
    raise AttributeError(f"module 'heddle' has no attribute {name!r}")
