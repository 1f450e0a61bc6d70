"""When bfloat16 work gains from Heddle. It does unless PyTorch has instructions for it that Heddle
lacks, or has been told to leave alone."""

import functools
import platform
from collections.abc import Sequence
from typing import Any, Literal

import torch

from heddle._core import Machine, get_arithmetic
from heddle.torch._reasons import Reason

DTYPES = torch.float32, torch.bfloat16
"""Those of convolutions and sequences."""

# The speed of float32's multiply-adds over oneDNN's bfloat16 on a Zen 4.
_SPEED_WITH_WINOGRAD, _SPEED_WITHOUT = 1.6, 0.45
_LEAST_CHANNELS = 32  # with fewer, the transforms take much of the time

_MATRIX_UNITS = Reason(
    "PyTorch is faster in bfloat16 on this CPU, which has matrix units that Heddle does not use"
)
_AVX512 = Reason(
    "PyTorch is faster in bfloat16 on this CPU, which has AVX512-BF16 that Heddle does not use "
    "here, unless most of the work is 3x3 convolutions of stride 1"
)
_Instructions = Literal["matrix", "avx512", "none"]  # the first are AMX, and Arm's BF16 extension


@functools.cache
def _of_pytorch() -> _Instructions:
    if platform.machine() in ("aarch64", "arm64"):
        has_them = torch.backends.mkldnn.is_available()
        return "matrix" if has_them and torch.ops.mkldnn._is_mkldnn_bf16_supported() else "none"
    if torch.cpu._is_amx_tile_supported():
        return "matrix"
    return "avx512" if torch.cpu._is_avx512_bf16_supported() else "none"


@functools.cache
def _of_heddle() -> str:
    return {"amx": "matrix", "avx512_bf16": "avx512"}.get(Machine().instructions, "none")


def instructions() -> _Instructions:
    """Those for bfloat16 that PyTorch has here, and Heddle does not."""
    shared = _of_heddle() == _of_pytorch() and get_arithmetic() != "float32"
    return "none" if shared else _of_pytorch()


def suits_winograd(weight: Sequence[int], stride: Any, dilation: Any, groups: Any) -> bool:
    """Whether a convolution with a weight of that shape is of the kind that was measured."""
    steps = [x for s in (stride, dilation) for x in (s if isinstance(s, tuple | list) else [s])]
    is_plain = all(step == 1 for step in (*steps, groups))
    return is_plain and tuple(weight[2:][-2:]) == (3, 3) and min(weight[:2]) >= _LEAST_CHANNELS


def why_slower(winograds: int, others: int) -> Reason | None:
    """For a call or a sequence in bfloat16, with so many multiply-adds that suit Winograd's
    algorithm, and so many others. None if it gains."""
    if instructions() == "avx512":
        time = winograds / _SPEED_WITH_WINOGRAD + others / _SPEED_WITHOUT
        return None if time < winograds + others else _AVX512
    return _MATRIX_UNITS if instructions() == "matrix" else None
