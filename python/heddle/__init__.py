"""Deep-learning kernels that are planned for the machine."""

from heddle import gpu
from heddle._conv import (
    Conv2d,
    conv2d,
    conv2d_algorithms,
    conv2d_backward_data,
    conv2d_backward_weights,
    conv2d_explain,
    conv_transpose2d,
)
from heddle._core import (
    UnsupportedError,
    __version__,
    get_num_threads,
    plan_cache_bytes,
    release_workspace,
    set_num_threads,
    set_plan_cache_limit,
)
from heddle._explanation import Explanation, Fact, Rival
from heddle.gpu import occupancy

__all__ = [
    "Conv2d",
    "Explanation",
    "Fact",
    "Rival",
    "UnsupportedError",
    "__version__",
    "conv2d",
    "conv2d_algorithms",
    "conv2d_backward_data",
    "conv2d_backward_weights",
    "conv2d_explain",
    "conv_transpose2d",
    "get_num_threads",
    "gpu",
    "occupancy",
    "plan_cache_bytes",
    "release_workspace",
    "set_num_threads",
    "set_plan_cache_limit",
]
