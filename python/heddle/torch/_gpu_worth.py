"""Which single calls gain from Heddle on a GPU."""

import functools
from math import prod

import torch
from torch import Tensor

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

DENSE = Reason("cuDNN is near the GPU's limit on a dense layer")
_NO_QUICK_KERNEL = Reason("Heddle has no kernel for this layer that is quicker than cuDNN's")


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


@functools.lru_cache(maxsize=1024)
def _why_cudnn_keeps(layer: SizedConv, passes: tuple[str, ...]) -> str:
    if is_dense(layer.weight, layer.geometry.groups):
        return DENSE
    if heft(max(prod(layer.x), prod(layer.result())), layer.weight) < LEAST_ELEMENTS:
        return TOO_SMALL
    try:
        algorithms = {layer.explain(pass_=pass_).algorithm for pass_ in passes}
    except ValueError as error:
        return reason_for(error)
    return _NO_QUICK_KERNEL if "direct-general" in algorithms else ""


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
