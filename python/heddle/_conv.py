"""Convolution in one, two and three dimensions, and its gradients. Shapes and names follow PyTorch.
A call's arrays are all float32, all float16 or all bfloat16, and its sums are in float32. On a
GPU, 16-bit images may also have float32 parameters, which are rounded as autocast would.

Each function is written once, with the number of spatial axes as its first argument."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Concatenate, Literal, ParamSpec, TypeVar

from heddle import _core
from heddle._conv_settings import Padding, PerAxis, PostOps, integers, settings
from heddle._explanation import Explanation
from heddle._types import Array, Device, Layout

Pass = Literal["forward", "backward-data", "backward-weights"]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _Conv:
    """A convolution with fixed weights, which it copies and keeps packed."""

    _rank: ClassVar[int]

    def __init__(
        self,
        weight: Any,
        bias: Any = None,
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        post_ops: PostOps = (),
        algorithm: str = "auto",
        max_workspace: int | None = None,
        slopes: Any = None,
        allow_tf32: bool = False,
    ) -> None:
        """The layer takes inputs of any size, and from many threads at once.

        Args:
            weight: of shape (out_channels, in_channels / groups, *kernel).
            bias: of shape (out_channels,).
            stride, dilation: a number, or one for each spatial axis.
            padding: the same; or a pair (before, after) for each axis, "same" or "valid".
            post_ops: applied in order after the bias. Each is a name, or a tuple of a name and its
                numbers: "relu", ("relu", slope), ("clamp", low, high), "silu", "sigmoid", "tanh",
                "gelu", "gelu_tanh", "hardswish", "hardsigmoid", "elu", "softplus", "mish", "prelu"
                or ("linear", scale, shift). "sum" and "product" take the call's `addend`.
            algorithm: "auto", "direct", "winograd", or a name from explain(). Under "auto", weights
                that are all whole numbers, or have a tap of zeros, get one that is exact on them.
            max_workspace: plans that need more bytes of scratch memory are passed over.
            slopes: for a "prelu", of shape (out_channels,).
            allow_tf32: a GPU may round the factors of float32 products to TF32.
        """
        self._layer = stride, padding, dilation, groups, post_ops, algorithm, max_workspace
        self._allow_tf32 = allow_tf32
        layer = settings(self._rank, *self._layer, allow_tf32)
        self._packed = _core.PackedConv(layer, weight, bias, slopes)

    def __call__(self, x: Array, addend: Any = None, out: Array | None = None) -> Array:
        """Convolves `x`, with or without its batch axis. `addend` may be `out` itself."""
        return self._packed.run(x, addend, out)

    def explain(self, x: Any) -> Explanation:
        """How this layer would run on `x`, and why."""
        return self._packed.explain(x)

    def __reduce__(self) -> tuple[Any, ...]:
        weight, bias, slopes = self._packed.parameters()
        return type(self), (weight, bias, *self._layer, slopes, self._allow_tf32)


class Conv1d(_Conv):
    """A convolution with fixed, packed weights, for inputs of shape (N, C, L) or (C, L)."""

    _rank = 1


class Conv2d(_Conv):
    """A convolution with fixed, packed weights, for inputs of shape (N, C, H, W) or (C, H, W)."""

    _rank = 2


class Conv3d(_Conv):
    """A convolution with fixed, packed weights, for (N, C, D, H, W) or (C, D, H, W)."""

    _rank = 3


def _conv(
    rank: int,
    /,
    x: Array,
    weight: Any,
    bias: Any = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    post_ops: PostOps = (),
    algorithm: str = "auto",
    max_workspace: int | None = None,
    *,
    slopes: Any = None,
    addend: Any = None,
    out: Array | None = None,
    allow_tf32: bool = False,
) -> Array:
    """Conv{rank}d as one call, for weights that change: it packs them each time."""
    layer = settings(
        rank, stride, padding, dilation, groups, post_ops, algorithm, max_workspace, allow_tf32
    )
    return _core.conv_forward(layer, x, weight, bias, slopes, addend, out)


def _backward_data(
    rank: int,
    /,
    dy: Array,
    weight: Any,
    input_shape: Sequence[int],
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    *,
    post_ops: PostOps = (),
    algorithm: str = "auto",
    max_workspace: int | None = None,
    slopes: Any = None,
    addend: Any = None,
    out: Array | None = None,
    allow_tf32: bool = False,
) -> Array:
    """The gradient of conv{rank}d()'s x, given that of its result before any post-op.

    `post_ops` apply to the gradient: with ("sum",) and `addend=out` it accumulates.
    """
    layer = settings(
        rank, stride, padding, dilation, groups, post_ops, algorithm, max_workspace, allow_tf32
    )
    return _core.conv_backward_data(layer, dy, weight, input_shape, slopes, addend, out)


def _backward_weights(
    rank: int,
    /,
    x: Array,
    dy: Any,
    weight_shape: Sequence[int],
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    *,
    weight_grad: bool = True,
    bias_grad: bool = True,
    algorithm: str = "auto",
    max_workspace: int | None = None,
    accumulate: bool = False,
    out: Any = None,
    allow_tf32: bool = False,
    float32_gradients: bool = False,
) -> tuple[Array | None, Array | None]:
    """The gradients of conv{rank}d()'s weight and bias, given that of its result before post-ops.

    One that `weight_grad` or `bias_grad` turns off is not computed, and comes back as None.
    With `accumulate`, the gradients are added to what `out` holds. On a GPU, `float32_gradients`
    makes them float32 though x and dy are 16-bit.
    """
    if not (weight_grad or bias_grad):
        raise ValueError("weight_grad and bias_grad are both False, which leaves nothing to do")
    layer = settings(
        rank,
        stride,
        padding,
        dilation,
        groups,
        (),
        algorithm,
        max_workspace,
        allow_tf32,
        float32_gradients,
    )
    return _core.conv_backward_weights(
        layer, x, dy, weight_shape, bool(weight_grad), bool(bias_grad), bool(accumulate), out
    )


def _transposed(
    rank: int,
    /,
    x: Array,
    weight: Any,
    bias: Any = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
    *,
    post_ops: PostOps = (),
    algorithm: str = "auto",
    max_workspace: int | None = None,
    slopes: Any = None,
    addend: Any = None,
    out: Array | None = None,
    allow_tf32: bool = False,
) -> Array:
    """Transposed convolution, with a weight of shape (in_channels, out_channels / groups, ...).

    `output_padding` lengthens the result at the end of each axis.
    """
    layer = settings(
        rank, stride, padding, dilation, groups, post_ops, algorithm, max_workspace, allow_tf32
    )
    if padding == "same":
        raise ValueError("a transposed convolution takes its padding in numbers, not as 'same'")
    extra = integers("output_padding", output_padding, rank, 0)
    limits = map(max, integers("stride", stride, rank, 1), integers("dilation", dilation, rank, 1))
    if any(size >= limit for size, limit in zip(extra, limits, strict=True)):
        raise ValueError(f"output_padding is {extra}, but must be below the stride or the dilation")
    return _core.conv_transposed(layer, x, weight, bias, extra, slopes, addend, out)


def _explain(
    rank: int,
    /,
    input_shape: Sequence[int],
    weight_shape: Sequence[int] | Any,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    *,
    layout: Layout = "nchw",
    dtype: str | None = None,
    post_ops: PostOps = (),
    pass_: Pass = "forward",
    algorithm: str = "auto",
    max_workspace: int | None = None,
    device: Device = "cpu",
    allow_tf32: bool = False,
) -> Explanation:
    """How conv{rank}d() or one of its gradients would run on arrays of these shapes, and why.

    Give the weights themselves as `weight_shape` to learn what runs on them: masks and counters
    get an exact algorithm. `dtype` is theirs by default, or else "float32".
    """
    layer = settings(
        rank, stride, padding, dilation, groups, post_ops, algorithm, max_workspace, allow_tf32
    )
    return _core.conv_explain(layer, input_shape, weight_shape, layout, pass_, dtype, device)


def conv2d_algorithms(pass_: Pass = "forward", *, gpu: bool = False) -> list[str]:
    """The full names of a pass's algorithms on a CPU or a GPU, which serve all ranks."""
    return _core.conv_algorithms(pass_, bool(gpu))


def _of_rank(
    rank: int, name: str, general: Callable[Concatenate[int, _Arguments], _Result]
) -> Callable[_Arguments, _Result]:
    """The public function, with the name, signature and text that help() and pickle look for."""

    def function(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return general(rank, *args, **kwargs)

    signature = inspect.signature(general)
    vars(function)["__signature__"] = signature.replace(
        parameters=list(signature.parameters.values())[1:]
    )
    function.__name__ = function.__qualname__ = name
    function.__doc__ = (general.__doc__ or "").format(rank=rank)
    return function


conv1d = _of_rank(1, "conv1d", _conv)
conv_transpose1d = _of_rank(1, "conv_transpose1d", _transposed)
conv1d_backward_data = _of_rank(1, "conv1d_backward_data", _backward_data)
conv1d_backward_weights = _of_rank(1, "conv1d_backward_weights", _backward_weights)
conv1d_explain = _of_rank(1, "conv1d_explain", _explain)

conv2d = _of_rank(2, "conv2d", _conv)
conv_transpose2d = _of_rank(2, "conv_transpose2d", _transposed)
conv2d_backward_data = _of_rank(2, "conv2d_backward_data", _backward_data)
conv2d_backward_weights = _of_rank(2, "conv2d_backward_weights", _backward_weights)
conv2d_explain = _of_rank(2, "conv2d_explain", _explain)

conv3d = _of_rank(3, "conv3d", _conv)
conv_transpose3d = _of_rank(3, "conv_transpose3d", _transposed)
conv3d_backward_data = _of_rank(3, "conv3d_backward_data", _backward_data)
conv3d_backward_weights = _of_rank(3, "conv3d_backward_weights", _backward_weights)
conv3d_explain = _of_rank(3, "conv3d_explain", _explain)
