"""Batch norm over the batches of many processes, on CPUs or GPUs."""

from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.autograd import forward_ad

import heddle
from heddle.torch._library import operation
from heddle.torch._op_batch_norm import dense

_groups: dict[int, Any] = {}
"""Those in use by a backward pass, by a key that an operation can take."""


def _empty_gradients(
    dy: Tensor, x: Tensor, weight: Tensor | None, mean: Tensor, *_: Any
) -> tuple[Tensor, ...]:
    like = mean if weight is None else weight
    return torch.empty_like(x), torch.empty_like(like), torch.empty_like(like)


@operation(_empty_gradients, ["CPU", "CUDA"])
def sync_batch_norm_backward(
    dy: Tensor, x: Tensor, weight: Tensor | None, mean: Tensor, invstd: Tensor, group: int
) -> tuple[Tensor, Tensor, Tensor]:
    """As an operation, it is called once for each in a batch of gradients."""
    sums, dweight, dbias = heddle.batch_norm_backward_sums(dy, x, weight, mean, invstd)
    distributed.all_reduce(sums, group=_groups[group])
    return heddle.batch_norm_backward_apply(dy, x, weight, mean, invstd, sums), dweight, dbias


class _Synchronised(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor | None, bias: Tensor | None, statistics: Any, group: Any
    ) -> Tensor:
        """`statistics` are the last arguments of batch_norm_merge()."""
        x = dense(x)
        moments = heddle.batch_norm_moments(x)
        shares = moments.new_empty(distributed.get_world_size(group), *moments.shape)
        distributed.all_gather(list(shares), moments, group)
        mean, invstd = heddle.batch_norm_merge(shares, *statistics)
        ctx.save_for_backward(x, weight, mean, invstd)
        ctx.group = group
        return heddle.batch_norm_apply(x, weight, bias, mean, invstd, out=torch.empty_like(x))

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("SyncBatchNorm has no second derivative")
        arguments = *ctx.saved_tensors, id(ctx)
        dy, tangent = forward_ad.unpack_dual(dy)
        _groups[id(ctx)] = ctx.group
        try:
            gradients = torch.ops.heddle.sync_batch_norm_backward(dy, *arguments)
            if tangent is not None:  # the gradients are linear in dy
                tangents = torch.ops.heddle.sync_batch_norm_backward(tangent, *arguments)
                gradients = map(forward_ad.make_dual, gradients, tangents)
        finally:
            del _groups[id(ctx)]
        both = zip(gradients, ctx.needs_input_grad, strict=False)
        return *(gradient if wanted else None for gradient, wanted in both), None, None


class SyncBatchNorm(nn.modules.batchnorm._BatchNorm):
    """torch.nn.SyncBatchNorm for any backend of torch.distributed, gloo on CPUs included.

    The processes' batches may differ in size, or be empty. Outside training, or with one process,
    it is a plain batch norm. It has the parameters and buffers of torch.nn.BatchNorm2d.
    """

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype)
        self.process_group = process_group

    def _check_input_dim(self, x: Tensor) -> None:
        if x.dim() < 2:
            raise ValueError(f"x has the shape {tuple(x.shape)}, but must have (N, C, ...)")

    def forward(self, x: Tensor) -> Tensor:
        distributes = distributed.is_available() and distributed.is_initialized()
        if not (
            self.training and distributes and distributed.get_world_size(self.process_group) > 1
        ):
            return super().forward(x)
        self._check_input_dim(x)
        running, momentum = (None, None), self.momentum or 0.0
        if self.track_running_stats:
            running = self.running_mean, self.running_var
            self.num_batches_tracked.add_(1)
            if self.momentum is None:
                momentum = 1 / self.num_batches_tracked.item()
        statistics = *running, momentum, self.eps
        return _Synchronised.apply(x, self.weight, self.bias, statistics, self.process_group)

    @classmethod
    def convert_sync_batchnorm(cls, module: nn.Module, process_group: Any = None) -> nn.Module:
        """`module` with one of these, on the same tensors, in place of each of its batch norms."""
        if not isinstance(module, nn.modules.batchnorm._BatchNorm):
            for name, child in module._modules.items():
                if child is not None:
                    module._modules[name] = cls.convert_sync_batchnorm(child, process_group)
            return module
        if type(module).forward not in (
            nn.BatchNorm2d.forward,
            nn.SyncBatchNorm.forward,
            cls.forward,
        ):
            raise TypeError(
                f"a {type(module).__name__} does more than a batch norm, which would be lost"
            )
        settings = module.eps, module.momentum, module.affine, module.track_running_stats
        converted = cls(module.num_features, *settings, process_group).train(module.training)
        converted._parameters.update(module._parameters)
        converted._buffers.update(module._buffers)
        return converted
