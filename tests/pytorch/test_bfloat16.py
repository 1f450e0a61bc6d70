"""bfloat16 models and autocast: eager's dtypes and strides, and at most twice its error."""

import copy
from contextlib import nullcontext

import pytest
import torch
from torch import nn
from torch.nn import functional as F  # noqa: N812

import heddle
from heddle.torch import _bfloat16
from routes import Model, Pair, each_route, layouts, optimized, sequence_runs, tensors_in
from twins import assert_same, is_on_heddle, rows_of, with_statistics

each_way = pytest.mark.parametrize("is_cast", [False, True], ids=["bfloat16", "autocast"])


@pytest.fixture(autouse=True)
def _without_instructions(monkeypatch):
    monkeypatch.setattr(_bfloat16, "instructions", lambda: "none")


def autocast(is_on=True):
    return torch.autocast("cpu") if is_on else nullcontext()


def forward(m, x):
    y = F.silu(m.norm(m.c(x))) * 0.3
    y = m.up(y + m.more(y))
    rows = m.linear(m.layer_norm(y.flatten(2).mT))[:, None]
    return y, F.scaled_dot_product_attention(rows, rows, rows).softmax(-1, dtype=torch.float32)


def network(dtype=torch.float32):
    layers = {
        "norm": nn.BatchNorm2d(8),
        "more": nn.Conv2d(8, 8, 3, padding=1, groups=2),
        "up": nn.ConvTranspose2d(8, 8, 2, 2),
        "layer_norm": nn.LayerNorm(8),
        "linear": nn.Linear(8, 16),
    }
    return with_statistics(Model(forward, **layers)).to(dtype)


def assert_as_accurate(pair, use, x, is_cast):
    exact = use(copy.deepcopy(pair.eager).double(), x.double(), nullcontext())
    expected, actual = (use(model, x, autocast(is_cast)) for model in (pair.eager, pair.fast))
    assert layouts(actual) == layouts(expected)
    for ours, theirs, true in zip(*map(tensors_in, (actual, expected, exact)), strict=True):
        assert (ours - true).norm() <= 2 * (theirs - true).norm()


def infer(model, x, mode):
    with torch.no_grad(), mode:
        return model(x)


@each_route
@each_way
def test_inference_is_one_sequence_that_follows_the_weights(route, is_cast):
    dtype = torch.float32 if is_cast else torch.bfloat16
    pair, x = Pair(route, lambda: network(dtype).eval()), torch.randn(2, 4, 5, 6, dtype=dtype)
    for _ in range(3):
        with sequence_runs() as runs:
            assert_as_accurate(pair, infer, x, is_cast)
        assert len(runs) == 1
        assert heddle.torch.report(pair.fast).share == 1
        pair.edit(lambda model: model.more.weight.data[2].add_(0.5))


@each_way
def test_gradients(is_cast):
    def differentiate(model, x, mode):
        x = x.clone().requires_grad_()
        with mode:
            y = model(x)[0]
        dy = torch.arange(y.numel()).view(y.shape).sin().bfloat16().to(y.dtype)
        parameters = model.c.weight, *model.more.parameters(), *model.up.parameters()
        return y, torch.autograd.grad(y, [x, *parameters], dy)

    dtype = torch.float32 if is_cast else torch.bfloat16
    pair = Pair(optimized, lambda: network(dtype))
    assert_as_accurate(pair, differentiate, torch.randn(2, 4, 5, 6, dtype=dtype), is_cast)
    assert is_on_heddle(pair.fast, "conv2d", "conv_transpose2d", "batch_norm")


@each_route
def test_autocast_may_change_between_calls(route):
    pair, x = Pair(route, lambda: Model(lambda m, x: m.c(x).relu())), torch.randn(1, 4, 5, 5)
    for dtype in (torch.bfloat16, None, torch.float16) * 2:
        with torch.no_grad(), torch.autocast("cpu", dtype, enabled=bool(dtype)):
            assert_same(pair.fast(x), pair.eager(x), 1e-2 if dtype else 1e-5)
        assert is_on_heddle(pair.fast, "conv2d") == (dtype is not torch.float16)
    assert "autocast asks for float16" in heddle.torch.report(pair.fast)


def test_a_cast_that_the_model_asks_for_rounds():
    def rounded(m, x):
        y = m.c(x)
        return y, y.bfloat16().float(), torch.empty_like(y, dtype=torch.bfloat16).copy_(y) + y * 0

    pair = Pair(optimized, lambda: Model(rounded))
    with torch.no_grad():
        y, *results = pair.fast(torch.randn(1, 4, 5, 5))
    assert all(torch.equal(result, y.bfloat16().float()) for result in results)
    assert is_on_heddle(pair.fast, "bfloat16", "float")


def test_what_is_made_from_weights_does_not_come_from_autocasts_old_copies():
    def shifted(m, x):
        return m.c(x) + m.linear(m.c.bias.exp())[:, None, None]

    pair, x = Pair(optimized, lambda: Model(shifted, linear=nn.Linear(8, 8))), torch.randn(4, 5, 5)
    with torch.no_grad(), autocast():
        pair.fast(x)
        pair.edit(lambda model: model.linear.weight.neg_())
        pair.fast(x)
    assert_same(infer(pair.fast, x, autocast()), infer(pair.eager, x, autocast()), 1e-2)


def test_calls_whose_pieces_autocast_treats_otherwise():
    """It keeps the first one's product in float32, and casts one within the second's kernel."""

    def distances(m, x):
        return m.c(x), torch.cdist(x[0, 0], x[0, 1], compute_mode="use_mm_for_euclid_dist")

    def warped(m, x):
        grid = F.affine_grid(x[:, 0, :2, :3], [1, 4, 5, 5], align_corners=False)
        return m.c(x), torch.ones(1, dtype=grid.dtype)

    x = torch.randn(1, 4, 5, 5)
    for function in distances, warped:
        pair = Pair(optimized, lambda function=function: Model(function))
        assert_same(infer(pair.fast, x, autocast()), infer(pair.eager, x, autocast()), 1e-2)


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: m.c(x.bfloat16()),
        lambda m, x: F.linear(y := m.c(x), y[0, 0].bfloat16()),
        lambda m, x: F.group_norm(m.c(x), 2, m.c.bias.bfloat16()),
    ],
)
def test_dtypes_that_pytorch_does_not_mix(function):
    pair = Pair(optimized, lambda: Model(function))
    for model in pair.eager, pair.fast:
        with torch.no_grad(), pytest.raises(RuntimeError, match="type"):
            model(torch.randn(1, 4, 5, 5))


def test_a_backward_pass_under_autocast_stays_in_float32():
    def differentiate(model):
        y = model(x)
        with autocast():
            return torch.autograd.grad(y.sum(), x, create_graph=True)

    x = torch.randn(1, 4, 5, 5, requires_grad=True)
    Pair(optimized, lambda: nn.Conv2d(4, 8, 3)).compare(differentiate)


def test_pytorch_and_heddle_take_turns_at_the_matrix_units():
    """Each shapes the tiles in its own way, in the same threads."""
    pair = Pair(optimized, lambda: nn.Conv2d(256, 256, 1))
    x, a = torch.randn(1, 256, 20, 20), torch.randn(37, 70).bfloat16()
    with torch.no_grad():
        expected, product = pair.eager(x), a @ a.T
        for _ in range(3):
            assert_same(pair.fast(x), expected)
            assert torch.equal(a @ a.T, product)


@pytest.mark.parametrize(
    ("instructions", "outputs", "takers", "reason"),
    [
        ("none", 512, ["heddle", "heddle"], "in sequence 1"),
        ("avx512", 32, ["heddle", "heddle"], "in sequence 1"),
        ("avx512", 512, ["heddle", "pytorch"], "AVX512-BF16"),
        ("matrix", 32, ["pytorch", "pytorch"], "matrix units"),
    ],
)
def test_pytorch_keeps_what_it_is_faster_at(monkeypatch, instructions, outputs, takers, reason):
    monkeypatch.setattr(_bfloat16, "instructions", lambda: instructions)
    pair = Pair(optimized, lambda: nn.Sequential(nn.Conv2d(32, 32, 3), nn.Conv2d(32, outputs, 1)))
    assert_as_accurate(pair, infer, torch.randn(1, 32, 6, 6), is_cast=True)
    rows = rows_of(pair.fast)
    assert [row.runs_on for row in rows] == takers
    assert reason in rows[1].note
