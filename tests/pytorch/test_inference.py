"""What optimize() fuses, and that it shows nowhere else."""

import copy
import gc
import inspect
import io
import pickle
import threading
import weakref
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import FrozenBatchNorm2d

import heddle
from heddle.torch._sequence import BuiltSequence
from routes import compiled, optimized
from twins import Net, assert_matches, assert_same, block, is_on_heddle, rows_of, runs_whole, twins


def image(size=12, batch=2):
    return torch.randn(batch, 4, size, size + 1)


def residual(net, x):
    x = net.first(x)
    y = net.second[1](net.second[0](x))
    y += x
    return functional.relu6(y, inplace=True)


def test_a_block_becomes_two_layers_of_one_sequence():
    eager, fast = twins(Net(residual).eval())
    assert_matches(eager, fast, image())
    notes = {(row.layer, row.operation): row.note for row in rows_of(fast)}
    assert notes["first.1", "batch_norm"] == notes["first.2", "relu"] == "fused into first.0"
    assert notes["", "add"] == notes["", "relu6"] == "fused into second.0"
    for row in rows_of(fast, "conv2d"):
        assert row.note == f"{row.plan.algorithm}, in sequence 1"
        assert row.note in heddle.torch.report(fast)


@pytest.mark.parametrize(
    "layers",
    [
        lambda: [nn.Conv2d(4, 6, (4, 3), padding="same", dilation=(1, 2)), nn.LeakyReLU(0.2)],
        lambda: [nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), nn.BatchNorm2d(6), nn.Hardtanh()],
        lambda: [nn.Conv2d(4, 4, 3, 2, groups=4, bias=False), FrozenBatchNorm2d(4), nn.ReLU6()],
        lambda: [nn.BatchNorm2d(4, affine=False), nn.ReLU(), nn.BatchNorm2d(4), nn.Conv2d(4, 1, 1)],
        lambda: [nn.MaxPool2d(3, 2, 1, ceil_mode=True), block(), nn.MaxPool2d(2, 1, 1, 2)],
        lambda: [block(), nn.AvgPool2d(3, 2, 1, True), nn.AvgPool2d(3, 2, 1, True, False)],
        lambda: [
            block(),
            nn.AdaptiveAvgPool2d((5, 3)),
            nn.Flatten(),
            nn.Dropout(),
            nn.Linear(120, 7),
            nn.BatchNorm1d(7),
        ],
        lambda: [block(), nn.AdaptiveAvgPool2d((8, 256)), nn.Linear(256, 256), nn.Conv2d(8, 3, 1)],
        lambda: [nn.utils.parametrizations.weight_norm(nn.Conv2d(4, 8, 3))],
    ],
)
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_layers_at_changing_sizes_and_layouts(layers):
    eager, fast = twins(nn.Sequential(*layers()).eval())
    for x in image(), image(9, 1), image(16).contiguous(memory_format=torch.channels_last), image():
        assert_matches(eager, fast, x)
        assert {row.runs_on for row in rows_of(fast)} == {"heddle"}
        with torch.no_grad():
            assert fast(x).is_contiguous() == eager(x).is_contiguous()


def test_two_graphs_and_one_sequence_serve_all_sizes():
    eager, fast = twins(Net(residual).eval())
    for size in 4, 5, 9, 23, 120:  # PyTorch takes another kernel for the last
        assert_matches(eager, fast, image(size))
        assert runs_whole(fast)
    first, second = (program.segments[0].last for program in fast.forward.capture.programs)
    assert first.made is second.made


def test_a_rare_size_is_captured_once_it_keeps_coming():
    eager, fast = twins(nn.Sequential(block(), nn.MaxPool2d(4), block(8)).eval())
    for size in 12, 16, 4:
        assert_matches(eager, fast, image(size))
    assert "rare size" in heddle.torch.report(fast)
    assert is_on_heddle(fast, "conv2d")
    for _ in range(3):
        assert_matches(eager, fast, image(4))
    assert runs_whole(fast)


def test_the_first_call_gives_the_same_bits_as_the_second():
    _, fast = twins(Net(residual).eval())
    x = image()
    with torch.inference_mode():
        first = fast(x)
        assert torch.equal(first, fast(x))
        assert first.data_ptr() != fast(x).data_ptr()


def change_in_place(model):
    with torch.no_grad():
        model.first[0].weight[3, 2, 1, 0] += 5


def test_a_change_reaches_a_call_of_another_kind():
    eager, fast = twins(nn.Sequential(nn.Conv2d(4, 4, 3), nn.Flatten()))
    assert_matches(eager, fast, image())
    for model in eager, fast:
        model[0].weight.data.neg_()
    assert_matches(eager, fast, image().contiguous(memory_format=torch.channels_last))


def test_weights_that_keep_changing_are_no_longer_packed():
    eager, fast = twins(block().eval())
    for _ in range(20):
        with torch.no_grad():
            eager[0].weight += 0.1
            fast[0].weight += 0.1
            x = image()
            assert_same(fast(x), eager(x))
    assert "weights change before every call" in heddle.torch.report(fast)
    assert is_on_heddle(fast, "conv2d", "batch_norm")


def test_hooks_see_every_call_in_eagers_layout_until_removed():
    eager, fast = twins(Net(residual).eval())
    seen = []
    handle = fast.first[0].register_forward_hook(lambda _, args, y: seen.append(y.view(-1).clone()))
    x = image()
    assert_matches(eager, fast, x)
    assert_same(seen, [eager.first[0](x).flatten()] * 2)
    assert "hooks" in heddle.torch.report(fast)
    handle.remove()
    assert_matches(eager, fast, x)
    assert len(seen) == 2
    assert runs_whole(fast)


def saved_and_loaded(model):
    file = io.BytesIO()
    torch.save(model, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, saved_and_loaded])
def test_a_copy_is_optimized_and_independent(duplicate):
    eager, fast = twins(Net(residual).eval())
    assert_matches(eager, fast, image())
    other = duplicate(fast)
    change_in_place(fast)
    assert_matches(eager, other, image())
    assert is_on_heddle(other, "conv2d", "batch_norm")


def test_saved_models_keep_naming_the_same_classes():
    """Files that users have stored depend on these names, and on what they are called with."""
    model = heddle.torch.optimize(heddle.torch.SyncBatchNorm(4))
    stream = pickle.dumps(model, protocol=2)
    assert b"cheddle.torch._forward\nForward\n" in stream
    assert b"cheddle.torch._sync_batch_norm\nSyncBatchNorm\n" in stream
    assert model.forward.__reduce__()[1:] == ((model,),)


def test_a_model_that_the_release_saved_loads_and_runs():
    """stored/make.py tells what the file holds."""
    stored = torch.load(Path(__file__).parent / "stored/dbf7409.pt", weights_only=False)
    model, x = stored["model"], stored["x"]
    assert type(model[0][1]) is heddle.torch.SyncBatchNorm
    for each in model, saved_and_loaded(model), copy.copy(model):
        with torch.no_grad():
            assert_same(each(x), stored["y"])
        assert "fused into 0.0" in heddle.torch.report(each)
    assert_same(stored["conv"](x), stored["conv_y"])


@pytest.mark.parametrize("route", [optimized, compiled])
def test_models_that_are_dropped_are_freed_and_the_next_are_still_packed(route):
    """There are more of them than Dynamo allows graphs for one function."""
    torch.compiler.reset()
    for _ in range(10):
        eager = Net(residual).eval()
        nn.utils.parametrizations.weight_norm(eager.first[0]) if route is optimized else None
        model = copy.deepcopy(eager)
        assert_matches(eager, route(model), image())
        assert heddle.torch.report(model).packed_bytes
        kept = weakref.ref(model.second[0].weight.untyped_storage())
        del model
        gc.collect()
        assert kept() is None
    gc.collect()
    assert not [x for x in gc.get_objects() if type(x) is BuiltSequence and x.packed_bytes()]


def test_the_model_keeps_its_parts():
    model = Net(residual)
    before = [*model.modules(), *model.parameters()], list(model.state_dict()), repr(model)
    assert heddle.torch.optimize(model) is model
    after = [*model.modules(), *model.parameters()], list(model.state_dict()), repr(model)
    assert after == before
    assert list(inspect.signature(model.forward).parameters) == ["x", "more"]
    assert "not run yet" in heddle.torch.report(model)
    with pytest.raises(TypeError, match="model is a function"):
        heddle.torch.optimize(residual)


def test_other_dtypes_and_shapes_stay_on_pytorch():
    eager, fast = twins(block().eval())
    assert_matches(eager, fast, image())
    assert_matches(eager, fast, image(batch=0))
    assert_matches(eager[0], fast[0], image()[0])
    assert_matches(eager.double(), fast.double(), image().double())
    assert rows_of(fast, "conv2d")[0][2:4] == ("pytorch", "the dtype is torch.float64")


def test_a_wrong_input_gets_pytorchs_error():
    eager, fast = twins(block().eval())
    assert_matches(eager, fast, image())
    with torch.no_grad(), pytest.raises(RuntimeError, match="to have 4 channels"):
        fast(torch.randn(2, 5, 12, 12))
    assert_matches(eager, fast, image())


def test_threads_share_a_model_whose_weights_keep_being_asked_for():
    """A request for a weight's address takes its mark away, and the next call puts it back."""
    eager, fast = twins(Net(residual).eval())
    inputs, results = [image(8 + i) for i in range(4)], {}

    @torch.no_grad()
    def work(i):
        results[i] = [fast(inputs[i]) for _ in range(20)]

    threads = [threading.Thread(target=work, args=(i,)) for i in range(4)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        fast.first[0].weight.data_ptr()
    for i, x in enumerate(inputs):
        assert_same(results[i], [eager(x)] * 20)


@pytest.mark.filterwarnings("ignore:.torch.jit.script. is deprecated")  # which jvp() calls
def test_pytorchs_tools_see_the_plain_model():
    eager, fast = twins(block().eval())
    x = image()
    assert_matches(eager, fast, x)
    assert_matches(eager, torch.export.export(fast, (x,)).module(), image())
    assert_matches(eager, torch.fx.symbolic_trace(fast), image())
    assert_matches(eager, torch.compile(fast, backend="eager", fullgraph=True), image())
    assert_same(torch.func.jvp(fast, (x,), (x,)), torch.func.jvp(eager, (x,), (x,)))


@pytest.mark.parametrize("training", [False, True])
def test_on_a_gpu_large_norms_run_on_heddle_and_dense_convolution_does_not(device, training):
    model = nn.Sequential(block(8), nn.LayerNorm(257), nn.Softmax(-1)).train(training)
    eager, fast = twins(model.to(device))
    for batch in (48, 9, 47) if device == "cuda" else (1,):
        x = image(256, batch).repeat(1, 2, 1, 1).to(device)
        assert_matches(eager, fast, x)
        assert is_on_heddle(fast, "layer_norm", "softmax") == (batch != 9)
        assert is_on_heddle(fast, "batch_norm")  # which has a ReLU to fuse
        assert is_on_heddle(fast, "conv2d") == (device == "cpu")


def test_a_step_of_training_on_each_device(device):
    eager, fast = twins(Net(residual).to(device))
    x, results = image(256, 48 if device == "cuda" else 1).to(device), []
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for model in eager, fast:
            model(x).square().mean().backward()
            results.append((model.first[0].weight.grad, model.state_dict()))
    assert_same(results[1], results[0], 1e-3)
    assert is_on_heddle(fast, "batch_norm")
