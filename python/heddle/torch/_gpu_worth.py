"""Which single calls gain from Heddle on a GPU."""

import functools
from math import prod

import torch
from torch import Tensor

from heddle import gpu
from heddle._core import CONV_GPU_FEW_CHANNELS, CONV_GPU_GROUP_CHANNELS
from heddle.torch._conv_calls import ConvCall, SizedConv
from heddle.torch._layouts import order_of
from heddle.torch._nodes import hints, is_plain, value_of
from heddle.torch._op_conv import allows_tf32
from heddle.torch._reasons import TOO_SMALL, Reason, reason_for, require

# A call through Python costs as much as a GPU's kernel does on so many elements.
LEAST_ELEMENTS = 1 << 22

# Some calls also take the host longer than PyTorch's own, which is hidden only while the GPU has
# work queued. On an H100, training gains once a model's calls write so many elements on average.
BUSY_ELEMENTS = 18_000_000

# The same for training convolutions, where each counts by its heft(). Those cost the host 0.2 ms
# more than cuDNN's: EfficientNet-B0 at batch 128, with 9 million, is a sixth faster without them.
BUSY_HEFT = 14_000_000

DENSE = Reason("cuDNN is near the GPU's limit on a dense layer")
AS_FAST = Reason("cuDNN is expected to be as fast on this layer")

_BYTES_PER_SM_CYCLE, _LAUNCH_CYCLES = 13, 8000


def is_dense(weight: tuple[int, ...], groups: int) -> bool:
    """By the shape of its weight, whether it is transposed or not."""
    fewer, more = sorted((weight[0] // groups, weight[1]))
    return fewer > CONV_GPU_FEW_CHANNELS and (more > CONV_GPU_GROUP_CHANNELS or groups == 1)


def heft(elements: int, weight: tuple[int, ...]) -> int:
    """A convolution's elements, weighed by cuDNN's time for them: a 3x3 kernel counts once."""
    return elements * max(prod(weight[2:]), 9) // 9


def why_alone_on_a_gpu(x: Tensor, weight: tuple[int, ...] = (), groups: int = 1) -> str | None:
    """Quickly, for a call outside a graph, and with a convolution's weight. Its own size is then
    all that tells whether the GPU is kept busy."""
    if len(weight) > 2 and groups > 0 and is_dense(weight, groups):
        return DENSE
    return TOO_SMALL if heft(x.numel(), weight) < BUSY_ELEMENTS else None


def _cudnns_cycles(layer: SizedConv, sms: int) -> float:
    """For one pass, on the hopeful side of what an H100 and an H200 have shown."""
    (outputs, inputs, *_), groups, result = layer.weight, layer.geometry.groups, layer.result()
    elements = prod(layer.x) + prod(result)
    multiply_adds = prod(layer.x if layer.geometry.transposed else result) * prod(layer.weight[1:])
    has_tensor_cores = layer.dtype is not torch.float32 or layer.allow_tf32
    if groups > 1 and inputs == 1:
        share_of_copy, per_cycle = 0.55, 40
    elif has_tensor_cores and inputs == outputs // groups in (4, 8, 16, 32):
        share_of_copy, per_cycle = 0.35, 1000
    else:
        share_of_copy, per_cycle = 0.3, 120 if has_tensor_cores else 80
    moving = elements * layer.dtype.itemsize / (_BYTES_PER_SM_CYCLE * share_of_copy)
    slowdown = 1 if layer.channels_last and len(result) == 4 else 2  # it is tuned for those
    return _LAUNCH_CYCLES + slowdown * max(moving, multiply_adds / per_cycle) / sms


@functools.lru_cache(maxsize=1024)
def _why_cudnn_keeps(layer: SizedConv, passes: tuple[str, ...]) -> str:
    if is_dense(layer.weight, layer.geometry.groups):
        return DENSE
    if heft(max(prod(layer.x), prod(layer.result())), layer.weight) < LEAST_ELEMENTS:
        return TOO_SMALL
    try:
        plans = [layer.explain(pass_=pass_) for pass_ in passes]
    except ValueError as error:
        return reason_for(error)
    ours = sum(rival.cycles or 0 for plan in plans for rival in plan.rivals if rival.chosen)
    device = layer.device
    described = gpu.find(device) if isinstance(device, str) else gpu.probe(device.index)
    return "" if ours < len(passes) * _cudnns_cycles(layer, described.sm_count or 1) else AS_FAST


def why_cudnn_keeps(layer: SizedConv, x: Tensor, weight: Tensor) -> str:
    """Empty if Heddle gains. The tensors tell which passes there will be."""
    require(type(layer.geometry.groups) is int and layer.geometry.groups > 0, "groups is no count")
    backward = {"backward-data": x, "backward-weights": weight} if torch.is_grad_enabled() else {}
    passes = (pass_ for pass_, tensor in backward.items() if tensor.requires_grad)
    return _why_cudnn_keeps(layer, ("forward", *passes))


def sized_in_graph(layer: ConvCall, result: Tensor) -> SizedConv:
    """For a call whose tensors are nodes, at the sizes that it was captured with."""
    x, weight = value_of(layer.x), value_of(layer.weight)
    require(is_plain(x) and is_plain(weight), "a tensor is not plain and strided")
    require(result.is_floating_point() and result.itemsize <= 4, "it has another dtype")
    require(not weight._has_symbolic_sizes_strides, "the sizes of its weight vary")
    require(x.dim() == weight.dim(), "it has no batch axis")
    shapes = hints(x.shape), hints(weight.shape)
    try:
        geometry, odd = layer.geometry(shapes[1][2:])
    except TypeError:
        geometry, odd = None, []
    require(geometry and not odd, "its padding is uneven, or its settings vary")
    assert geometry
    channels_last = order_of(result)[-1] == 1 and layer.rank > 1
    return SizedConv(
        *shapes, geometry, result.dtype, channels_last, result.device, allows_tf32(result)
    )
