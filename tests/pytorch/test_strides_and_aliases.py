"""Results have the shapes, strides and aliases that eager PyTorch gives them."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from routes import MOST_CALLS_BEFORE_CAPTURE, Model, Pair, assert_alike, each, each_route

pytestmark = each_route


def channels_last(x):
    return x.contiguous(memory_format=torch.channels_last)


def test_a_sum_after_a_linear_layer_broadcasts_both_ways(route):
    pair = Pair(route, lambda: Model(lambda m, a, b: m.c(a) + b, c=nn.Linear(512, 512)))
    for shapes in [(4, 4), (4, 4)], [(4, 1), (1, 4)], [(1, 4), (4, 1)]:
        for _ in range(MOST_CALLS_BEFORE_CAPTURE):
            assert pair.check(*(torch.randn(*shape, 512) for shape in shapes)).shape == (4, 4, 512)


def test_a_residual_that_broadcasts(route, x):
    pair = Pair(route, lambda: Model(lambda m, x, b: (m.c(x) + b).relu()))
    pair.settle(x, torch.randn(2, 8, 6, 6))
    for image, shape in (x, (2, 8, 1, 1)), (x[:1], (2, 8, 6, 6)), (x, (6,)):
        for _ in range(MOST_CALLS_BEFORE_CAPTURE):
            pair.check(image, torch.randn(shape))


def test_an_image_whose_batch_stride_is_not_that_of_channels_last(route):
    pair = Pair(route, lambda: Model(lambda m, x: m.c(x).view(1, -1), c=nn.Conv2d(3, 8, 3)))
    pair.settle(torch.rand(32, 32, 3).permute(2, 0, 1).unsqueeze(0))


@each(
    "arrange",
    {
        "channels last": channels_last,
        "transposed": lambda x: x.mT,
        "every other column": lambda x: x[..., ::2],
        "cropped channels last": lambda x: channels_last(x)[:, :, 1:, 1:],
        "an offset": lambda x: x[1:],
        "expanded batch": lambda x: x[:1].expand(3, -1, -1, -1),
        "expanded channels": lambda x: x[:, :1].expand(-1, 4, -1, -1),
        "one row, channels last": lambda x: channels_last(x[:, :, :1]),
        "no batch axis": lambda x: x[0],
        "empty batch": lambda x: x[:0],
        "negative bit": lambda x: torch.complex(x, x).conj().imag,
    },
)
def test_an_input_in_another_layout(route, arrange, x):
    pair = Pair(route, lambda: Model(lambda m, x: m.c(x).relu()))
    pair.settle(x)
    with torch.no_grad():
        for _ in range(MOST_CALLS_BEFORE_CAPTURE):
            pair.compare(lambda model: model(arrange(x)))


def with_result(function):
    return lambda m, x: function(m.c(x))


def change_through_a_view(m, x):
    y = m.c(x)
    y[:, :4].relu_()
    return y


def change_after_a_view(m, x):
    y = m.c(x)
    view = y.mT
    y += 1
    return view, y.relu_()


def change_the_input_after_its_use(m, x):
    y = m.c(x)
    x.mul_(2)
    return y + m.c(x), x


def add_into_the_input(m, x):
    x += m.c(x)[:, :4]
    return x


RESULTS = {
    "chunks": with_result(lambda y: y.chunk(2, 1)),
    "itself and flattened": with_result(lambda y: (y, y.flatten(1))),
    "itself twice": with_result(lambda y: (y, y)),
    "itself and detached": with_result(lambda y: (y, y.detach())),
    "itself and a clone": with_result(lambda y: (y, y.clone())),
    "itself and contiguous": with_result(lambda y: (y, y.contiguous(), channels_last(y))),
    "itself and identities": with_result(lambda y: (y, y * 1, y + 0, torch.cat([y], 1))),
    "itself and idle dropout": with_result(lambda y: (y, functional.dropout(y, training=False))),
    "before and after a ReLU": with_result(lambda y: (y, y.relu())),
    "parts of a concatenation": with_result(lambda y: (y, torch.cat([y, y.relu()], 1))),
    "tokens": with_result(lambda y: y.flatten(2).transpose(1, 2)),
    "as_strided": with_result(lambda y: y.as_strided((5, 7), (11, 3), 2)),
    "questions about strides": with_result(lambda y: (y * y.stride(1), y.is_contiguous())),
    "the same layer twice": lambda m, x: (m.c(x), m.c(x)),
    "the input and its view": lambda m, x: (m.c(x), x, x[:, 1:]),
    "a sum of two layouts": lambda m, x: x.repeat(1, 2, 1, 1).mT + m.c(x),
    "changed through a view": change_through_a_view,
    "changed after a view": change_after_a_view,
    "input changed after its use": change_the_input_after_its_use,
    "added into the input": add_into_the_input,
}


@each("forward", RESULTS)
def test_strides_and_aliases_of_results(route, forward, x):
    pair = Pair(route, lambda: Model(forward))
    pair.settle(x)
    pair.settle(channels_last(x))


def test_zeroing_a_result_zeroes_its_view(route, x):
    y, flat = Pair(route, lambda: Model(RESULTS["itself and flattened"])).settle(x)
    assert flat.any()
    y.zero_()
    assert not flat.any()


def test_strides_of_axes_of_one_element(route, x):
    """They decide the layout of whatever is computed from the result."""
    pair = Pair(route, lambda: Model(with_result(lambda y: functional.max_pool2d(y, 6))))
    for image in x, channels_last(x):
        assert pair.settle(image).stride() == pair.eager(image).stride()


@each(
    "after",
    {
        "nothing": lambda m, y: y,
        "a convolution": lambda m, y: m.more(y),
        "a change through what may be a view": lambda m, y: (
            m.more(y := m.more(y)),
            y.contiguous().add_(1),
            y,
        ),
    },
)
def test_strides_that_pytorchs_tracer_gets_wrong(route, after):
    """At batch 1, these give a batch stride that makes later convolutions channels first."""

    def forward(m, x):
        y = m.c(x)
        attended = y.flatten(2).mT.contiguous().mT.reshape(y.shape)
        return after(m, (attended + y) / 2)

    pair = Pair(route, lambda: Model(forward, more=nn.Conv2d(8, 8, 1)))
    for _ in range(2):
        result = pair.check(x := torch.randn(1, 4, 6, 6))
    if isinstance(result, torch.Tensor):
        assert pair.settle(x).stride() == pair.eager(x).stride()


def test_such_strides_before_a_call_that_takes_a_shape(route):
    def forward(m, x):
        y = m.c(x).flatten(2).mT.contiguous().mT.reshape(1, 8, *x.shape[2:])
        return functional.interpolate(y, x.size()[2:], mode="bilinear")

    pair = Pair(route, lambda: Model(forward))
    for width in 6, 7:
        pair.check(torch.randn(1, 4, 6, width))


def test_calls_that_mind_their_inputs_layout(route):
    """The first has other values in channels last, and the others raise errors."""

    def forward(m, x):
        yield functional.interpolate(m.c(x), scale_factor=2.2)
        yield functional.max_pool3d(m.c(x), 2)
        yield functional.pixel_shuffle(m.volume(x[..., None]), 2)

    pair = Pair(route, lambda: Model(lambda m, x: [*forward(m, x)], volume=nn.Conv3d(4, 8, 1)))
    pair.check(torch.randn(1, 4, 4, 70), mode=torch.enable_grad)


def test_strides_of_a_volume_without_onednn(route, monkeypatch):
    pair = Pair(route, lambda: nn.Conv3d(4, 8, 3))
    x = torch.randn(2, 4, 5, 5, 5).contiguous(memory_format=torch.channels_last_3d)
    pair.settle(x)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    pair.check(x)


def test_a_result_outlives_later_calls(route, x):
    pair = Pair(route, lambda: Model(with_result(torch.relu)))
    first = pair.settle(x)
    kept = first.clone()
    pair.check(-x).zero_()
    assert torch.equal(first, kept)


def test_a_returned_weight_is_the_weight(route, x):
    pair = Pair(route, lambda: Model(lambda m, x: (m.c(x), m.c.weight, m.c.weight.detach()[2])))
    before, weight, view = pair.settle(x)
    assert weight is pair.model.c.weight
    view.zero_()
    pair.eager.c.weight.data[2].zero_()
    assert not torch.equal(pair.check(x)[0], before)


def test_inputs_that_come_to_share_memory(route, x):
    def forward(m, a, b):
        a.add_(1)
        return m.c(b)

    pair, both = Pair(route, lambda: Model(forward)), torch.randn(3, 4, 6, 6)
    pair.settle(x, x.clone())
    for inputs in (x, x.view_as(x)), (both[:2], both[1:]), (x, x):
        for _ in range(2):
            pair.check(*inputs)


def test_a_view_that_eager_refuses(route, x):
    pair = Pair(route, lambda: Model(with_result(lambda y: y.view(2, -1))))
    pair.settle(x)
    for model in pair.eager, pair.fast:
        with torch.no_grad(), pytest.raises(RuntimeError, match="view"):
            model(channels_last(x))


def gradients_after(change, x):
    def use(model):
        image = x.clone().requires_grad_()
        loss = model(image).square().sum()
        with torch.no_grad():
            change(model)
        return torch.autograd.grad(loss, [image, *model.parameters()])

    return use


def test_the_bias_may_change_before_backward(route, x):
    pair = Pair(route, lambda: Model(with_result(torch.relu)))
    for _ in range(3):
        pair.compare(gradients_after(lambda model: model.c.bias.add_(1), x))


def test_the_weight_may_not_change_before_backward(route, x):
    pair = Pair(route, lambda: Model(with_result(torch.relu)))
    for model in pair.eager, pair.fast, pair.fast:
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            gradients_after(lambda model: model.c.weight.add_(1), x)(model)


def test_a_result_may_change_in_place_before_backward(route, x):
    def use(model):
        y, flat = model(x)
        y.mul_(2)
        return torch.autograd.grad(flat.square().sum(), list(model.parameters()))

    pair = Pair(route, lambda: Model(RESULTS["itself and flattened"]))
    for _ in range(2):
        pair.compare(use)


@each(
    "average",
    {
        "mean": lambda y: y.mean((2, 3)),
        "adaptive pooling": lambda y: functional.adaptive_avg_pool2d(y, 1).flatten(1),
    },
)
def test_the_mean_of_a_million_pixels(route, average):
    def build():
        model = Model(with_result(average), c=nn.Conv2d(1, 2, 1, bias=False))
        nn.init.constant_(model.c.weight, 0.7)
        return model

    pair = Pair(route, build)
    pair.settle(torch.ones(1, 1, 1, 16))
    mean = pair.settle(torch.ones(1, 1, 1, 2**20))
    assert_alike(mean, torch.full((1, 2), 0.7))
