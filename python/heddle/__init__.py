"""Deep-learning kernels that are planned for the machine."""

from heddle import gpu
from heddle._core import (
    UnsupportedError,
    __version__,
    get_num_threads,
    release_workspace,
    set_num_threads,
)
from heddle.gpu import occupancy

__all__ = [
    "UnsupportedError",
    "__version__",
    "get_num_threads",
    "gpu",
    "occupancy",
    "release_workspace",
    "set_num_threads",
]
