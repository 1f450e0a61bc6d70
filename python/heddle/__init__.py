"""Deep-learning kernels that are planned for the machine."""

from heddle._core import (
    UnsupportedError,
    __version__,
    get_num_threads,
    release_workspace,
    set_num_threads,
)

__all__ = [
    "UnsupportedError",
    "__version__",
    "get_num_threads",
    "release_workspace",
    "set_num_threads",
]
