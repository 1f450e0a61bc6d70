"""What the passes of batch norm share, and the explanations of their plans."""

from collections.abc import Sequence
from math import prod
from typing import Any

from heddle._allocators import allocator_of
from heddle._call import Call, Order, Shape, device_named, several
from heddle._core import BatchNormPlan, Machine, View, plain_batch_norm
from heddle._explanation import Explanation, explanation
from heddle._frameworks import framework_of
from heddle._rows import begin

PASSES = (
    "training",
    "inference",
    "backward",
    "backward_frozen",
    "moments",
    "merge",
    "apply",
    "backward_sums",
    "backward_apply",
    "fold",
)


def _sizes_of(shape: Sequence[int]) -> tuple[int, int, int]:
    if len(shape) < 2:
        raise ValueError(f"x has the shape {tuple(shape)}, but must have (N, C, ...)")
    return shape[0], shape[1], prod(shape[2:])


def outputs_named(out: Any, *names: str) -> dict[str, Any]:
    return dict(zip(names, several(out, names), strict=True))


def shortcut(
    pass_: str,
    algorithm: str,
    inputs: dict[str, Any],
    outputs: dict[str, Any],
    relu: bool,
    eps: float = 0,
    momentum: float = 0,
) -> tuple[Any, ...] | None:
    """The outputs of a call on dense arrays of NumPy or PyTorch, and None for any other."""
    kind = inputs["x"].__class__
    settings = algorithm, PASSES.index(pass_), bool(relu), float(eps), float(momentum)
    return plain_batch_norm(
        allocator_of(kind), framework_of(kind).is_writable, *settings, inputs, outputs
    )


class ChannelCall:
    """Gathers the arrays of one run, under the names that the C interface gives them.

    Arrays that are None are left out. The first parameter decides the dtype of the others: `dtype`,
    or float32.
    """

    __slots__ = ("_parameter_dtype", "call", "dtype", "order", "sizes", "views")

    def __init__(self, call: Call, dtype: str, sizes: tuple[int, int, int]) -> None:
        self.call, self.dtype, self.sizes = call, dtype, sizes
        self.order: Order = None
        self.views: dict[str, View] = {}
        self._parameter_dtype = ""

    def input(self, name: str, array: Any, shape: Shape, dtype: str) -> None:
        self.views[name] = self.call.input(name, array, shape, dtype)

    def output(self, name: str, shape: Shape, dtype: str, out: Any = None) -> Any:
        out, self.views[name] = self.call.output(f"out's {name}", out, shape, dtype)
        return out

    def parameter_dtype(self, view: View | None = None) -> str:
        if not self._parameter_dtype:
            self._parameter_dtype = self.dtype if view and view.dtype == self.dtype else "float32"
        return self._parameter_dtype

    def parameter(self, name: str, array: Any, member: str = "", required: bool = False) -> None:
        if array is not None or required:
            view = self.call.view(name, array)
            self.views[member or name] = self.call.input(
                name, array, self.sizes[1:2], self.parameter_dtype(view), None, view
            )

    def running_statistics(self, running_mean: Any, running_var: Any) -> None:
        for name, array in ("running_mean", running_mean), ("running_var", running_var):
            if array is not None:
                view = self.call.view(name, array)
                self.views[name] = self.call.updated(
                    name, array, self.sizes[1:2], self.parameter_dtype(view), view
                )

    def saved_statistics(self, mean: Any, invstd: Any) -> None:
        self.input("mean", mean, self.sizes[1:2], "float32")
        self.input("invstd", invstd, self.sizes[1:2], "float32")

    def new_statistics(self, mean: Any = None, invstd: Any = None) -> tuple[Any, Any]:
        return (
            self.output("mean", self.sizes[1:2], "float32", mean),
            self.output("invstd", self.sizes[1:2], "float32", invstd),
        )

    def run(
        self,
        pass_: str,
        algorithm: str = "auto",
        eps: float = 0,
        relu: bool = False,
        momentum: float = 0,
    ) -> None:
        call = self.call
        plan = BatchNormPlan(
            call.device,
            algorithm,
            PASSES.index(pass_),
            self.order is not None,
            self.dtype,
            self.parameter_dtype() == "float32",
            bool(relu),
            self.sizes,
            float(eps),
        )
        plan.run(call.stream, call.workspace(plan.workspace_bytes), self.views, float(momentum))
        call.finish()


class TensorCall(ChannelCall):
    """A run on x, whose strides decide the layout of all tensors."""

    __slots__ = ("shape",)

    def __init__(self, x: Any) -> None:
        call, self.shape, dtype = begin("x", x)
        super().__init__(call, dtype, _sizes_of(self.shape))
        if not call.first.is_dense(None):
            last = (0, *range(2, len(self.shape)), 1)
            if call.first.is_dense(last) or call.first.axes_by_stride()[-1] == 1:
                self.order = last
        self.tensor("x", x)

    def tensor(self, name: str, array: Any) -> None:
        self.views[name] = self.call.input(name, array, self.shape, self.dtype, self.order)

    def new_tensor(self, name: str, out: Any) -> Any:
        out, self.views[name] = self.call.output("out", out, self.shape, self.dtype, self.order)
        return out

    def mask_shape(self) -> Shape:
        return (4 * ((prod(self.sizes) + 31) // 32),)

    def forward(self, weight: Any, bias: Any, addend: Any) -> None:
        self.parameter("weight", weight)
        self.parameter("bias", bias)
        if addend is not None:
            self.tensor("addend", addend)

    def new_mask(self, out: Any = None) -> Any:
        return self.output("mask", self.mask_shape(), "uint8", out)

    def backward(self, dy: Any, weight: Any, mean: Any, invstd: Any, mask: Any) -> None:
        self.tensor("dy", dy)
        self.parameter("weight", weight)
        self.saved_statistics(mean, invstd)
        if mask is not None:
            self.input("mask", mask, self.mask_shape(), "uint8")

    def new_gradients(self, dweight: Any = None, dbias: Any = None) -> tuple[Any, Any]:
        return (
            self.output("dweight", self.sizes[1:2], self.parameter_dtype(), dweight),
            self.output("dbias", self.sizes[1:2], self.parameter_dtype(), dbias),
        )


def batch_norm_explain(
    shape: Sequence[int],
    dtype: str = "float32",
    *,
    pass_: str = "training",
    channels_last: bool = False,
    relu: bool = False,
    device: str | Machine = "cpu",
    algorithm: str = "auto",
) -> Explanation:
    """The plan for a shape (N, C, ...), on "cpu", "cuda:0", a GPU such as "H100", or a Machine."""
    if pass_ not in PASSES:
        raise ValueError(f"pass_ is {pass_!r}, but must be one of {', '.join(PASSES)}")
    plan = BatchNormPlan(
        device_named(device),
        algorithm,
        PASSES.index(pass_),
        channels_last,
        dtype,
        True,
        relu,
        _sizes_of(shape),
        0,
    )
    return explanation(*plan.explain())
