"""For torchrun: two processes with uneven batches must train as one does with the whole batch."""

import copy
import os

import torch
from torch import distributed, nn
from torch.autograd import forward_ad

import heddle


def unusual_gradients(norm, x, dys):
    """Of a batch of gradients, and of one with a tangent."""
    y = norm(x.requires_grad_())
    (batch,) = torch.autograd.grad(y, x, dys, retain_graph=True, is_grads_batched=True)
    with forward_ad.dual_level():
        (dx,) = torch.autograd.grad(y, x, forward_ad.make_dual(*dys.clone()))
        return torch.stack([*batch, *forward_ad.unpack_dual(dx)])


def main():
    distributed.init_process_group("gloo")
    rank = distributed.get_rank()
    assert heddle.get_num_threads() <= max(1, len(os.sched_getaffinity(0)) // 2)

    torch.manual_seed(0)
    whole = nn.Sequential(
        *(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(128, 6)),
        *(nn.BatchNorm1d(6, momentum=None, affine=False), nn.Tanh()),
    )
    shared = heddle.torch.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(whole))
    parallel = nn.parallel.DistributedDataParallel(heddle.torch.optimize(shared))
    optimizers = [torch.optim.SGD(model.parameters(), 0.01) for model in (whole, parallel)]

    for split in 5, 1, 7, 2:  # of 7 images, so that one share is empty once
        x, dy = torch.randn(7, 3, 6, 6) + torch.arange(7)[:, None, None, None], torch.randn(7, 6)
        own = slice(split) if rank == 0 else slice(split, None)
        expected, y = whole(x), parallel(x[own])
        torch.testing.assert_close(y, expected[own], rtol=1e-4, atol=1e-4)
        expected.backward(dy)
        y.backward(2 * dy[own])  # the processes' gradients are averaged
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        torch.testing.assert_close(shared.state_dict(), whole.state_dict(), rtol=1e-4, atol=1e-5)

    images, dys = torch.randn(7, 3, 2, 2), torch.randn(2, 7, 3, 2, 2)
    actual = unusual_gradients(heddle.torch.SyncBatchNorm(3), images[own], dys[:, own])
    expected = unusual_gradients(nn.BatchNorm2d(3), images, dys)
    torch.testing.assert_close(actual, expected[:, own], rtol=1e-4, atol=1e-4)

    with torch.no_grad():
        torch.testing.assert_close(shared.eval()(x), whole.eval()(x), rtol=1e-4, atol=1e-4)
    assert "fused into 0" in heddle.torch.report(shared)
    print(f"process {rank} matches")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
