"""optimize()'s options, restore(), and the report's summary."""

import copy
import gc
import pickle
import weakref

import pytest
import torch
from torch import nn

import heddle
from twins import Net, assert_matches, assert_same, block, rows_of, runs_whole, twins


def wide():
    """Two sequences, each with a layer that Winograd's algorithm would take."""
    layers = block(64, 64), nn.Softshrink(0.1), block(64, 64), nn.Conv2d(64, 8, 1)
    return twins(nn.Sequential(*layers).eval())


def algorithms_of(model):
    return [row.plan.algorithm.partition("-")[0] for row in rows_of(model, "conv2d")]


@pytest.mark.parametrize("algorithm", ["direct", "winograd"])
def test_an_algorithm_holds_where_it_can_run_and_in_copies(algorithm):
    eager, fast = wide()
    heddle.torch.optimize(fast, algorithm=algorithm)
    x = torch.randn(1, 64, 24, 24)
    for model in fast, copy.deepcopy(fast), pickle.loads(pickle.dumps(fast)):
        assert_matches(eager, model, x)
        assert algorithms_of(model) == [algorithm, algorithm, "direct"]


def test_direct_convolution_is_what_trains_when_it_is_asked_for():
    conv, x = nn.Conv2d(64, 64, 3, padding=1), torch.randn(2, 64, 24, 24, requires_grad=True)
    y = heddle.torch.optimize(conv, algorithm="direct")(x)
    dx, dweight = torch.autograd.grad(y, (x, conv.weight), dy := torch.randn_like(y))
    x, weight, direct = x.detach(), conv.weight.detach(), {"padding": 1, "algorithm": "direct"}
    assert torch.equal(y, heddle.conv2d(x, weight, conv.bias.detach(), **direct))
    assert torch.equal(dx, heddle.conv2d_backward_data(dy, weight, x.shape, **direct))
    assert torch.equal(dweight, heddle.conv2d_backward_weights(x, dy, weight.shape, **direct)[0])


@pytest.mark.usefixtures("_without_matrix_units")
def test_max_memory_caps_all_sequences_and_sizes_together():
    eager, fast = wide()
    assert_matches(eager, fast, torch.randn(1, 64, 48, 48))
    uncapped, weights = heddle.torch.report(fast).packed_bytes, 2 * 64 * 64 * 9 * 4
    assert uncapped > 2 * weights
    for cap, sequences in (
        (uncapped // 2, 2),
        (weights * 11 // 10, 2),
        (weights * 6 // 10, 1),
        (0, 0),
    ):
        heddle.torch.optimize(fast, max_memory=cap)
        for size in 48, 8, 20:
            assert_matches(eager, fast, torch.randn(1, 64, size, size))
        report = heddle.torch.report(fast)
        assert sequences * weights / 2 <= report.packed_bytes <= cap
        assert ("max_memory has no room" in report) == (sequences < 2)
        assert report.share == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"algorithm": "fast"}, ValueError, "fast"),
        ({"algorithm": None}, TypeError, "algorithm is None"),
        ({"max_memory": -1}, ValueError, "max_memory is -1"),
        ({"max_memory": "1 GB"}, TypeError, "max_memory takes integers"),
    ],
)
def test_a_bad_option_is_named_and_changes_nothing(options, error, message):
    model = block()
    with pytest.raises(error, match=message):
        heddle.torch.optimize(model, **options)
    assert b"heddle" not in pickle.dumps(model)


def test_restore_leaves_no_trace():
    eager, fast = twins(nn.Sequential(block(), block(8)).eval())
    assert_matches(eager, fast, x := torch.randn(2, 4, 8, 8))
    sequence = weakref.ref(fast.forward.last.segments[0].last.made)
    assert heddle.torch.restore(fast) is fast
    gc.collect()
    assert sequence() is None
    assert b"heddle" not in pickle.dumps(fast)
    assert [list(vars(m)) for m in fast.modules()] == [list(vars(m)) for m in eager.modules()]
    assert_same(fast(x), eager(x), 0)
    assert "not optimized" in heddle.torch.report(fast)
    assert_matches(eager, heddle.torch.optimize(fast), x)
    assert runs_whole(fast)
    with pytest.raises(TypeError, match="model is a Tensor"):
        heddle.torch.restore(x)


@pytest.mark.parametrize("has_hooks", [False, True])
def test_the_summary_gives_the_share_and_each_reason(has_hooks):
    model = Net(lambda net, x: net.volume(net.first(x)[:, None].double()))
    model.volume = nn.Conv3d(1, 2, 3, padding=1, dtype=torch.float64)
    eager, fast = twins(model.eval())
    if has_hooks:
        fast.first.register_forward_hook(lambda *_: None)
    assert_matches(eager, fast, torch.randn(1, 4, 5, 5))
    report, ours, theirs = heddle.torch.report(fast), 8 * 25 * 36, 2 * 8 * 25 * 27
    assert report.share == ours / (ours + theirs)
    summary = report.partition("\n\n")[0].splitlines()
    assert summary[0] == "In the last call, Heddle ran 40.0% of the model's 18,000 multiply-adds."
    assert summary[1] == f"Packed weights take {report.packed_bytes / 1e6:.1f} MB."
    assert report.packed_bytes >= 8 * 36 * 4
    assert "conv3d" in summary[2]
    assert "60.0% of the multiply-adds): the dtype is torch.float64." in summary[2]
    assert ("first has hooks. Remove them" in report) == has_hooks


def test_the_summary_says_what_to_do():
    _, fast = twins(nn.Sequential(block(), nn.MaxPool2d(2)).eval())
    x = torch.randn(2, 4, 8, 8)
    fast(x)
    assert "call the model under torch.no_grad()" in heddle.torch.report(fast)
    with torch.no_grad():
        fast.share_memory()(x)
        assert "read in full before each call" in heddle.torch.report(fast)
        fast.double()(x.double())
    assert "torch.float64. Convert the model" in heddle.torch.report(fast)
    assert heddle.torch.report(fast).share == 0
