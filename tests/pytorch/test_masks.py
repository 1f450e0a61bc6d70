"""Masks, counts, blank regions and outliers, at sizes where Winograd is the fastest algorithm."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from routes import Model, Pair, each_route

pytestmark = each_route

SIZE = 56


def convolution(channels, fill=None):
    layer = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
    if fill is not None:
        nn.init.constant_(layer.weight, fill)
    return layer


def pair_of(route, forward=lambda m, x: m.c(x), channels=32, fill=None):
    return Pair(route, lambda: Model(forward, c=convolution(channels, fill)))


def mask_with_a_hole(channels):
    mask = torch.ones(1, channels, SIZE, SIZE)
    mask[..., 11:40, 13:46] = 0
    return mask


def counts_of(mask):
    """The sum over each window."""
    sums = functional.avg_pool2d(mask.sum(1, keepdim=True), 3, 1, 1, divisor_override=1)
    return sums.expand_as(mask)


def test_a_hole_in_a_mask_stays_zero(route):
    y = pair_of(route, channels=16, fill=1).settle(mask_with_a_hole(16))
    assert not y[..., 12:39, 14:45].any()


def test_counts_are_exact(route):
    mask = mask_with_a_hole(64)
    pair = pair_of(route, lambda m, x: m.c(x).int(), channels=64, fill=1)
    assert torch.equal(pair.settle(mask), counts_of(mask).int())


def test_counts_are_exact_when_the_weights_become_ones_later(route):
    mask, pair = mask_with_a_hole(32), pair_of(route)
    pair.settle(mask)
    pair.edit(lambda model: model.c.weight.data.fill_(1))
    assert torch.equal(pair.check(mask), counts_of(mask))


def test_counts_are_exact_under_autograd(route):
    mask, pair = mask_with_a_hole(32).requires_grad_(), pair_of(route, fill=1)
    for _ in range(2):
        y = pair.fast(mask)
        assert torch.equal(y, counts_of(mask))
        assert torch.equal(*torch.autograd.grad(y, mask, mask.detach()), counts_of(mask))


def test_a_partial_convolution(route):
    def forward(m, x, mask):
        count = functional.conv2d(mask, m.ones, padding=1)
        seen = count.clamp(0, 1)
        return m.c(x * mask) * (m.ones[0].numel() / (count + 1e-8)) * seen, seen

    def build():
        return Model(forward, c=convolution(32), ones=nn.Buffer(torch.ones(32, 32, 3, 3)))

    mask = mask_with_a_hole(32)
    y, seen = Pair(route, build).settle(torch.randn_like(mask), mask)
    assert torch.equal(seen, counts_of(mask).clamp(0, 1))
    assert not y[seen == 0].any()


def test_a_blank_region_stays_blank_when_normalized(route):
    x = torch.randn(1, 32, SIZE, SIZE)
    x[..., 27:] = 0
    y = pair_of(route, lambda m, x: functional.normalize(m.c(x))).settle(x)
    assert not y[..., 28:].any()


def test_a_blank_region_of_the_gradient_stays_blank(route):
    x, gradient = torch.randn(2, 1, 32, SIZE, SIZE)
    gradient[..., 27:] = 0
    x.requires_grad_()
    pair = pair_of(route)
    for _ in range(2):
        (result,) = pair.compare(lambda model: torch.autograd.grad(model(x), x, gradient))
        assert not result[..., 28:].any()


@pytest.mark.parametrize("outlier", [1e6, 1e9, 1e30])
def test_an_outlier_disturbs_only_the_outputs_that_see_it(route, outlier):
    x, pair = torch.randn(1, 32, SIZE, SIZE), pair_of(route)
    x[0, 5, 20, 31] = outlier
    y, weight = pair.settle(x), pair.eager.c.weight.detach().double()
    errors = (y - functional.conv2d(x.double(), weight, padding=1)).abs()
    errors[..., 19:22, 30:33] = 0
    assert errors.max() < 1e-4


def test_causal_weights_do_not_see_later_rows(route):
    x, pair = torch.randn(1, 32, SIZE, SIZE), pair_of(route)
    pair.edit(lambda model: model.c.weight[:, :, 2].zero_())
    before = pair.settle(x)
    for row in 40, 27, 14:
        x[:, :, row:].normal_()
        assert torch.equal(pair.check(x)[:, :, :row], before[:, :, :row])
