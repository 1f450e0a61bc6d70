"""Types that the operations share."""

from typing import Literal, TypeVar

from heddle._core import Machine

Array = TypeVar("Array")
"""Of NumPy, PyTorch, CuPy or JAX."""

Layout = Literal["nchw", "nhwc"]

Device = str | Machine
"""To explain a plan for: "cpu", "cuda:0", a GPU's name such as "H100" or "sm_80", or a Machine."""
