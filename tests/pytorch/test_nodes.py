"""Each call that a sequence can make gives eager's result there, and none of them cuts it."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F  # noqa: N812

import heddle
from routes import Model, Pair, each, optimized
from twins import rows_of, with_statistics


def activations(m, y):
    yield from (f(y) for f in (F.silu, F.gelu, F.hardswish, F.hardsigmoid, F.mish, F.selu))
    yield from (y.sigmoid(), y.tanh(), F.gelu(y, approximate="tanh"), F.elu(y, 0.5), F.glu(y, 1))
    yield from (F.softplus(y, 2), F.prelu(y, m.c.bias), y.clamp(max=0.5), y.clamp(-y, y.abs()))


def arithmetic(m, y):
    size, gate = y.abs() + 0.5, y.mean((2, 3), keepdim=True)
    yield from (1 - y, y / 3, 2 / size, -y * gate, torch.sub(gate, y, alpha=2), y * y.shape[-1])
    yield from (y**2, y**3, size**0.5, size**-0.5, size**1.7, 2**y, size**y, size.rsqrt())
    yield from (size.log(), y.exp(), y.erf(), y.floor(), y.ceil(), y.addcmul(y, gate, value=2))
    yield from (torch.maximum(y, gate), y.minimum(gate), y * torch.arange(8)[:, None, None])


def reductions(m, y):
    yield from (y.sum(1), y.mean(), y.amax((0, -1), keepdim=True), y.amin(2), y.max(1)[0])
    yield from (F.normalize(y), y.norm(1, 3), y.std(1), *torch.var_mean(y, (2, 3), correction=0))
    yield from (y.var(3), y.std((2, 3), keepdim=True), torch.linalg.vector_norm(y, dim=1))
    yield from ((y * scale).std(1) / scale for scale in (1e25, 1e-25))
    yield (y * 1e25)[:, :1].norm(2, 1) / 1e25


def norms(m, y):
    scale, shift = m.c.bias + 1, m.c.bias
    yield from (F.group_norm(y, 2, scale, shift), F.instance_norm(y), y.softmax(1))
    yield from (F.layer_norm(y.movedim(1, -1), [8], scale, shift), F.layer_norm(y, y.shape[2:]))
    yield from (F.rms_norm(y, y.shape[-1:]), y.log_softmax(-1))
    yield F.instance_norm(y, shift, scale, use_input_stats=False)


def windows(m, y):
    yield from (F.interpolate(y, scale_factor=1.7, mode=x) for x in ("nearest", "bilinear"))
    yield from (F.interpolate(y, (5, 11), mode=x) for x in ("nearest-exact", "area"))
    yield F.interpolate(y, [2 * size for size in y.shape[2:]], mode="bilinear", align_corners=True)
    yield from (F.pad(y, (1, -1, 0, 2), value=3), F.pad(y, (0, 0, 0, 0, 1, 2)))
    yield from (F.pad(y.contiguous(), (1, 2, 3, 0), x) for x in ("reflect", "replicate"))
    yield from (F.adaptive_max_pool2d(y, 1), F.max_pool1d(y[0], 2), F.avg_pool3d(y, 2))


def moves(m, y):
    yield from (*y.chunk(3, 1), *y.split([1, 7], 1), y[:, :2].unbind(1)[1], y[:, -1, 1::2])
    yield from (y.permute(2, 0, 3, 1), y.flatten(2).mT.contiguous(), y[:, :1].expand(-1, 3, -1, -1))
    yield from (torch.stack([y, -y], -2), torch.cat([y, y[..., :2]], 3), y.flip(1, 3))
    yield from (y.roll((1, -2), (2, 3)), y.repeat(2, 1, 1, 3), F.pixel_shuffle(y, 2))
    yield from (F.pixel_unshuffle(y[:, :, :4, :4], 2), F.channel_shuffle(y.contiguous(), 4))
    yield y[..., : math.ceil(y.shape[3] / 2)]
    changed = y + 1
    changed[:, 2:5].relu_()
    yield changed


def products(m, y):
    rows, matrix = y.flatten(2).mT, m.c.weight.flatten(1)
    yield from (rows @ matrix, rows @ rows.mT, torch.einsum("bic,bid->bcd", rows, rows))
    yield from (torch.addmm(m.c.bias, rows[0], matrix[:, :8], beta=2), F.linear(rows, rows[0]))
    yield from (F.conv2d(y, y[:, :, :2, :2]), F.conv1d(rows.mT, matrix[:, :24].view(8, 8, 3)))
    yield F.conv3d(y[:, None], m.c.weight[:, None, 1:], padding="same")
    yield F.conv_transpose1d(rows[0].T, m.c.weight[..., 0], stride=2, output_padding=1)


def attention(m, y):
    attend, rows = F.scaled_dot_product_attention, y.shape[2]
    mask = torch.arange(rows)[:, None] > torch.arange(rows)  # whose first row is empty
    yield from (attend(y, y, y, is_causal=True), attend(y, y, y, mask, scale=0.3))
    yield from (attend(y, y, y, y @ y.mT), attend(y, y[:, :2], y[:, 2:4], enable_gqa=True))


def is_one_sequence(model):
    outside = [row for row in rows_of(model) if row.runs_on != "heddle" and "view" not in row.note]
    assert not outside
    return len(model.forward.last.segments) == 1


@pytest.mark.parametrize(
    "calls", [activations, arithmetic, reductions, norms, windows, moves, products, attention]
)
def test_calls_at_two_sizes(calls):
    """The sum keeps views within the sequence."""
    pair = Pair(optimized, lambda: Model(lambda m, x: [y + 1 for y in calls(m, m.c(x))]))
    for shape in (2, 4, 6, 5), (2, 4, 7, 9):
        pair.check(torch.randn(shape))
        assert is_one_sequence(pair.fast)


def tokens(m, x):
    return m.c(x).flatten(2).mT.contiguous()


@each(
    "forward",
    {
        "fast path": lambda m, x: m.heads(y := tokens(m, x), y, y, need_weights=False)[0],
        "with weights": lambda m, x: m.heads(y := tokens(m, x), y + 1, y),
        "across": lambda m, x: m.heads(y := tokens(m, x), y[:, 1:], y[:, 1:], need_weights=False)[
            0
        ],
        "fast path's operator": lambda m, x: torch._native_multi_head_attention(
            *(y := tokens(m, x), y + 1, y, 8, 2), *m.heads.parameters(), need_weights=False
        )[0],
        "encoder layer": lambda m, x: m.layer(tokens(m, x)),
    },
)
def test_attention_modules(forward):
    def build():
        heads = nn.MultiheadAttention(8, 2, dropout=0.1, batch_first=True)
        nn.init.normal_(heads.in_proj_bias)
        layer = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
        return Model(forward, heads=heads, layer=layer).eval()

    pair = Pair(optimized, build)
    pair.settle(torch.randn(2, 4, 3, 3))
    assert is_one_sequence(pair.fast)


def with_a_mask(m, x):
    """Its weights are standardized, and its mask is written piece by piece."""
    weight = F.batch_norm(m.c.weight.reshape(1, 8, -1), None, None, training=True)
    y = F.conv2d(x, weight.reshape_as(m.c.weight))
    mask = y.new_zeros(y.shape[2:])
    mask[1:, :-1] = 2
    return m.norm(y + mask.masked_fill(mask == 0, -1))


def test_work_on_weights_and_sizes_is_done_once_and_follows_the_weights():
    pair = Pair(
        optimized, lambda: with_statistics(Model(with_a_mask, norm=nn.BatchNorm2d(8)).eval())
    )
    for size in 6, 7, 9:
        pair.check(x := torch.randn(1, 4, size, size))
        assert is_one_sequence(pair.fast)
    with torch.no_grad(), torch.profiler.profile(acc_events=True) as profiler:
        pair.fast(x)
    assert {event.name for event in profiler.events() if "aten" in event.name} == {
        "aten::empty_strided"
    }
    pair.assert_sees(lambda model: model.c.weight.data[2, 1].zero_(), x)


def test_pytorchs_calls_get_such_work_too_but_results_are_new():
    def forward(m, x):
        shift = m.c.bias.exp()[:, None, None]
        return torch.atan2(m.c(x), shift), m.c.bias.sin()

    pair, x = Pair(optimized, lambda: Model(forward)), torch.randn(1, 4, 5, 5)
    pair.settle(x)[1].zero_()
    assert "exp" not in [row.operation for row in rows_of(pair.fast)]
    pair.assert_sees(lambda model: model.c.bias.data[3].add_(1), x)


def test_a_call_on_a_side_branch_does_not_cut_the_sequence():
    def forward(m, x):
        y = m.c(x)
        return y.argmax(1), m.more(y * x[:, :1].cos())

    pair = Pair(optimized, lambda: Model(forward, more=nn.Conv2d(8, 3, 1)))
    pair.settle(torch.randn(1, 4, 5, 5))
    assert len(pair.fast.forward.last.segments) == 1


def test_logical_operators_do_not_count_as_changes_in_place():
    def forward(m, x):
        return m.c(x * ((x > 0) & (x < 1) | (x < -1)))

    pair = Pair(optimized, lambda: Model(forward))
    pair.settle(torch.randn(1, 4, 5, 5))
    assert pair.fast.forward.last.is_pure


@pytest.mark.parametrize("call", [lambda x: x.take(x.long() + 999), lambda x: (x / 0 * 0).svd()])
def test_a_call_whose_result_is_unused_still_raises_its_error(call):
    pair = Pair(optimized, lambda: Model(lambda m, x: (call(x), m.c(x))[1]))
    for model in pair.eager, pair.fast:
        with torch.no_grad(), pytest.raises((IndexError, torch.linalg.LinAlgError)):
            model(torch.randn(1, 4, 5, 5))


def test_calls_with_an_argument_that_is_not_understood_stay_on_pytorch():
    def forward(m, x):
        y = m.c(x)
        yield from (torch.div(y, 0.3, rounding_mode="floor"), F.softplus(y, threshold=0.5))
        yield from (F.interpolate(y, 3, mode="bilinear", antialias=True), F.celu(y, 2), y.roll(3))
        yield from (y.max(1)[1], y.sum(1, dtype=torch.float64), y.norm(3, 1))

    pair = Pair(optimized, lambda: Model(lambda m, x: list(forward(m, x))))
    pair.settle(torch.randn(1, 4, 5, 5))
    assert [row.operation for row in rows_of(pair.fast) if row.runs_on == "heddle"] == ["conv2d"]
    assert "it antialiases" in heddle.torch.report(pair.fast)
