"""Two-dimensional float32 convolution and its gradients. Shapes and names follow PyTorch."""

from collections.abc import Sequence
from typing import Any, Literal

from heddle import _core
from heddle._conv_settings import Padding, Pair, PostOps, pair, settings
from heddle._explanation import Explanation
from heddle._types import Array, Device, Layout

Pass = Literal["forward", "backward-data", "backward-weights"]


class Conv2d:
    """A convolution with fixed weights, which it copies and keeps packed.

    It takes inputs of any size, and from many threads at once.

    Args:
        weight: of shape (out_channels, in_channels / groups, height, width).
        bias: of shape (out_channels,).
        stride, dilation: a number, or (height, width).
        padding: the same; or ((top, bottom), (left, right)), "same" or "valid".
        post_ops: applied in order after the bias. Each is "relu", ("relu", slope),
            ("clamp", low, high), "sum" or ("sum", scale). A sum adds the call's `addend`.
        algorithm: "auto", "direct", "winograd", or a name from explain().
        max_workspace: plans that need more bytes of scratch memory are passed over.
    """

    def __init__(
        self,
        weight: Any,
        bias: Any = None,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        post_ops: PostOps = (),
        algorithm: str = "auto",
        max_workspace: int | None = None,
    ) -> None:
        self._layer = stride, padding, dilation, groups, post_ops, algorithm, max_workspace
        self._packed = _core.PackedConv(settings(*self._layer), weight, bias)

    def __call__(self, x: Array, addend: Any = None, out: Array | None = None) -> Array:
        """Convolves `x`, of shape (N, C, H, W) or (C, H, W). `addend` may be `out` itself."""
        return self._packed.run(x, addend, out)

    def explain(self, x: Any) -> Explanation:
        """How this layer would run on `x`, and why."""
        return self._packed.explain(x)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._packed.parameters(), *self._layer)


def conv2d(
    x: Array,
    weight: Any,
    bias: Any = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    post_ops: PostOps = (),
    algorithm: str = "auto",
    max_workspace: int | None = None,
    *,
    addend: Any = None,
    out: Array | None = None,
) -> Array:
    """Conv2d as one call, for weights that change: it packs them each time."""
    layer = settings(stride, padding, dilation, groups, post_ops, algorithm, max_workspace)
    return _core.conv_forward(layer, x, weight, bias, addend, out)


def conv2d_backward_data(
    dy: Array,
    weight: Any,
    input_shape: Sequence[int],
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    *,
    post_ops: PostOps = (),
    algorithm: str = "auto",
    max_workspace: int | None = None,
    addend: Any = None,
    out: Array | None = None,
) -> Array:
    """The gradient of conv2d()'s x, given that of its result before any post-op.

    `post_ops` apply to the gradient: with ("sum",) and `addend=out` it accumulates.
    """
    layer = settings(stride, padding, dilation, groups, post_ops, algorithm, max_workspace)
    return _core.conv_backward_data(layer, dy, weight, input_shape, addend, out)


def conv2d_backward_weights(
    x: Array,
    dy: Any,
    weight_shape: Sequence[int],
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    *,
    weight_grad: bool = True,
    bias_grad: bool = True,
    algorithm: str = "auto",
    max_workspace: int | None = None,
    accumulate: bool = False,
    out: Any = None,
) -> tuple[Array | None, Array | None]:
    """The gradients of conv2d()'s weight and bias, given that of its result before any post-op.

    One that `weight_grad` or `bias_grad` turns off is not computed, and comes back as None.
    With `accumulate`, the gradients are added to what `out` holds.
    """
    if not (weight_grad or bias_grad):
        raise ValueError("weight_grad and bias_grad are both False, which leaves nothing to do")
    layer = settings(stride, padding, dilation, groups, (), algorithm, max_workspace)
    return _core.conv_backward_weights(
        layer, x, dy, weight_shape, bool(weight_grad), bool(bias_grad), bool(accumulate), out
    )


def conv_transpose2d(
    x: Array,
    weight: Any,
    bias: Any = None,
    stride: Pair = 1,
    padding: Padding = 0,
    output_padding: Pair = 0,
    groups: int = 1,
    dilation: Pair = 1,
    *,
    post_ops: PostOps = (),
    algorithm: str = "auto",
    max_workspace: int | None = None,
    addend: Any = None,
    out: Array | None = None,
) -> Array:
    """Transposed convolution, with a weight of shape (in_channels, out_channels / groups, H, W).

    `output_padding` adds rows and columns at the end of the result.
    """
    layer = settings(stride, padding, dilation, groups, post_ops, algorithm, max_workspace)
    if padding == "same":
        raise ValueError("a transposed convolution takes its padding in numbers, not as 'same'")
    extra = pair("output_padding", output_padding, 0)
    limits = map(max, pair("stride", stride, 1), pair("dilation", dilation, 1))
    if any(size >= limit for size, limit in zip(extra, limits, strict=True)):
        raise ValueError(f"output_padding is {extra}, but must be below the stride or the dilation")
    return _core.conv_transposed(layer, x, weight, bias, extra, addend, out)


def conv2d_explain(
    input_shape: Sequence[int],
    weight_shape: Sequence[int],
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    *,
    layout: Layout = "nchw",
    post_ops: PostOps = (),
    pass_: Pass = "forward",
    algorithm: str = "auto",
    max_workspace: int | None = None,
    device: Device = "cpu",
) -> Explanation:
    """How conv2d() or one of its gradients would run on arrays of these shapes, and why."""
    layer = settings(stride, padding, dilation, groups, post_ops, algorithm, max_workspace)
    return _core.conv_explain(layer, input_shape, weight_shape, layout, pass_, device)


def conv2d_algorithms(pass_: Pass = "forward") -> list[str]:
    """The full names of a pass's algorithms."""
    return _core.conv_algorithms(pass_)
