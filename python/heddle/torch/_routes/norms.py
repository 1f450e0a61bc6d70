"""The routes of batch, group and instance norm."""

import functools
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import heddle
from heddle.torch import _gpu_batch_norm, _op_group_norm, _shortcuts
from heddle.torch._library import widened
from heddle.torch._op_batch_norm import dense
from heddle.torch._op_conv import suggests_channels_last
from heddle.torch._op_group_norm import activate, post_ops_of
from heddle.torch._reasons import require
from heddle.torch._routes.route import (
    FLOATS,
    Route,
    call,
    check,
    check_parameters,
    explainer,
    readable,
    require_one_dtype_on_a_gpu,
    widens,
)
from heddle.torch._steps import Explain


def _lasting(bias: Tensor | None, weight: Tensor | None) -> Tensor | None:
    """A backward pass through an activation reads the bias, which PyTorch lets change till then. A
    GPU saves the launch where the weight learns too: no optimizer may change that one."""
    if bias is None or not torch.is_grad_enabled():
        return bias
    learns = bias.is_cuda and weight is not None and weight.requires_grad
    return bias if learns else bias.clone()


def _batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    addend: Tensor | None = None,
    relu: bool = False,
    activation: tuple[str, float] = ("", 0.0),
) -> Route:
    """An activation is for a GPU, and stands in place of the addend and the ReLU."""
    x, running = input, (running_mean, running_var)
    require(x.dim() > 1, "the input has no channels")
    check_parameters(x, x.shape[1:2], weight, bias, *running)
    if running_mean is None or running_var is None:
        require(training and running_mean is running_var, "a running statistic is missing")
    else:
        require(
            not (running_mean.requires_grad or running_var.requires_grad), "it learns statistics"
        )
    require(type(momentum) in (int, float) and 0 <= momentum <= 1, "the momentum is unusual")
    require(eps > 0, "eps is not positive")  # which PyTorch may refuse
    if addend is not None:
        check(x, (x.dtype,), addend)
        require(addend.shape == x.shape, "the addend is broadcast")
    learns = x.is_cpu or any(t is not None and t.requires_grad for t in (x, weight, bias, addend))
    is_followed = learns and torch.is_grad_enabled()
    pass_ = "training" if training else "apply" if is_followed else "inference"
    settings = bool(training), momentum, eps
    post_ops = post_ops_of(*activation) if pass_ != "apply" else ()
    fused: dict[str, Any] = {"relu": relu, "post_ops": post_ops}

    layer = None
    if training and x.is_cuda:
        dtype = next((p.dtype for p in (weight, bias, *running) if p is not None), torch.float32)
        layer = _gpu_batch_norm.layer_for(dense(x), dtype, momentum, eps, relu, activation)

    def repeat(
        input: Tensor,
        running_mean: Any,
        running_var: Any,
        weight: Any = None,
        bias: Any = None,
        *_: Any,
        addend: Tensor | None = None,
        **__: Any,
    ) -> Any:
        if layer:
            bias = _lasting(bias, weight) if post_ops else bias
            return _gpu_batch_norm.train(
                input, weight, bias, addend, running_mean, running_var, layer
            )
        tensors: Any = weight, bias, running_mean, running_var
        if pass_ == "inference":
            weight, bias, mean, variance = readable(*tensors) if input.is_cpu else tensors
            return heddle.batch_norm_inference(
                dense(input), weight, bias, mean, variance, eps, addend=addend, **fused
            )
        y = _shortcuts.batch_norm(input, *tensors, *settings, addend, relu)
        return activate(y, *activation) if activation[0] else y

    layout = "nchw" if x.is_contiguous() else "nhwc"
    explain = explainer(heddle.batch_norm_explain, x, x.shape, **fused, pass_=pass_, layout=layout)
    return Route(partial(repeat, x, *running, weight, bias, addend=addend), explain, repeat)


@functools.cache
def _keeps_channels_last(device: torch.device) -> bool:
    """PyTorch's own group norm, whose result on a GPU is contiguous at least up to version 2.11."""
    x = torch.zeros(1, 2, 2, 2, device=device).permute(0, 3, 1, 2)
    return not torch.group_norm(x, 1).is_contiguous()


def _normalize_groups(
    x: Tensor,
    groups: int,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    activation: tuple[str, float],
    contiguous: bool,
    as_float32: bool,
) -> tuple[Callable[..., Tensor], Explain]:
    """Gives a function of x, the weight and the bias."""
    check_parameters(x, x.shape[1:2], weight, bias)
    require(type(groups) is int and x.numel() > groups, "a group has a single value")
    shortcut = _shortcuts.group_norm if x.dtype is torch.float32 or not x.is_cpu else None

    def run(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Any:
        if as_float32:
            x, weight, bias = widened(x, weight, bias)
        bias = _lasting(bias, weight) if activation[0] else bias
        args = x.contiguous() if contiguous else x, groups, *readable(weight, bias), eps
        return call(_op_group_norm.group_norm, shortcut, *args, *activation)[0]

    explain = explainer(
        lambda shape, dtype, **how: heddle.group_norm_explain(shape, groups, dtype, **how),
        *(x, x.shape, as_float32),
        post_ops=post_ops_of(*activation),
        layout="nhwc" if suggests_channels_last(x) and not contiguous else "nchw",
    )
    return run, explain


def _group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    activation: tuple[str, float] = ("", 0.0),
    channels_last: bool = False,
    stays_narrow: bool = False,
) -> Route:
    """With `channels_last` the result may follow the input, even where PyTorch's would not."""
    x = input
    require(x.dim() > 1, "the input has no channels")
    require_one_dtype_on_a_gpu(x, weight, bias)
    contiguous = x.is_cuda and not (channels_last or _keeps_channels_last(x.device))
    run, explain = _normalize_groups(
        x, num_groups, weight, bias, eps, activation, contiguous, widens(x, stays_narrow)
    )

    def repeat(
        input: Tensor, num_groups: int, weight: Any = None, bias: Any = None, *_: Any, **__: Any
    ) -> Tensor:
        return run(input, weight, bias)

    return Route(partial(run, x, weight, bias), explain, repeat)


def _instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    channels_last: bool = False,
    activation: tuple[str, float] = ("", 0.0),
) -> Route:
    """PyTorch's result is contiguous. With `channels_last` it may follow the input instead."""
    is_plain = use_input_stats and running_mean is None and running_var is None
    require(is_plain, "it has running statistics")
    check(input, FLOATS)
    require(input.shape[2:].numel() > 1, "a channel has a single value")
    run, explain = _normalize_groups(
        input, input.shape[1], weight, bias, eps, activation, not channels_last, False
    )
    return Route(partial(run, input, weight, bias), explain)


NORMS: dict[Any, Callable[..., Route]] = {
    functional.batch_norm: _batch_norm,
    functional.group_norm: _group_norm,
    functional.instance_norm: _instance_norm,
}
