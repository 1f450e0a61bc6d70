"""Training under optimize() and torch.compile(), against eager."""

import copy
import itertools

import pytest
import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.autograd import forward_ad
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import heddle
from heddle.torch._routes import dispatch
from heddle.torch._sequence import BuiltSequence
from twins import Net, assert_matches, assert_same, block, is_on_heddle, rows_of, twins


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = block(), block(8)
        self.grow = nn.ConvTranspose2d(8, 6, 3, 2, 1, 1)
        self.norms = nn.Sequential(
            nn.LayerNorm([16, 16]), nn.RMSNorm(16), nn.LayerNorm(16), nn.Softmax(1)
        )

    def forward(self, x):
        x = self.first(x)
        y = self.second[1](self.second[0](x))
        y += x
        y = self.norms(self.grow(y.relu_()))
        return functional.log_softmax(functional.dropout(y, 0.2, self.training).view(len(y), -1), 1)


def step(model, x, seed=0):
    """The result, all gradients as one vector, and the buffers."""
    torch.manual_seed(seed)
    model.zero_grad()
    x = x.clone().requires_grad_()
    y = model(x)
    y.backward(torch.randn(y.shape))
    gradients = torch.cat([p.grad.flatten() for p in model.parameters() if p.requires_grad])
    return y, x.grad, gradients, [buffer.clone() for buffer in model.buffers()]


def assert_trains_alike(eager, fast, batches=(3, 3, 2)):
    for seed, batch in enumerate(batches):
        x = torch.randn(batch, 4, 8, 8)
        assert_same(step(fast, x, seed), step(eager, x, seed))


def optimized(model):
    return heddle.torch.optimize(copy.deepcopy(model))


def compiled(model):
    torch.compiler.reset()
    return torch.compile(copy.deepcopy(model), backend="heddle")


@pytest.mark.filterwarnings("ignore:.torch.jit.script")  # which some versions of Dynamo call
@pytest.mark.parametrize("convert", [optimized, compiled])
def test_every_operation_runs_on_heddle_both_ways(convert):
    eager = Everything()
    fast = convert(eager)
    assert_trains_alike(eager, fast)
    operations = "conv2d", "conv_transpose2d", "batch_norm", "layer_norm", "rms_norm"
    assert is_on_heddle(fast, *operations, "softmax", "log_softmax")
    assert "fused into second.1" in [row.note for row in rows_of(fast, "relu")]
    with torch.profiler.profile(acc_events=True) as profile:
        step(fast, torch.randn(3, 4, 8, 8))
    called = {event.name for event in profile.events()}
    assert {"heddle::convolution_backward", "HeddleBatchNormBackward"} <= called
    ours = "conv", "_norm", "softmax"
    assert not [name for name in called if name.startswith("aten") and any(w in name for w in ours)]

    eager.load_state_dict(getattr(fast, "_orig_mod", fast).state_dict())
    assert_trains_alike(eager.eval(), fast.eval())
    assert_matches(eager, fast, torch.randn(2, 4, 8, 8))
    assert "fused into first.0" in heddle.torch.report(fast)


def test_one_compiled_graph_serves_modules_with_other_weights_and_sizes():
    for eager in twins(block().eval())[0], twins(block().eval())[0]:
        fast = torch.compile(copy.deepcopy(eager), backend="heddle")
        for size in 8, 9, 10, 8:
            assert_matches(eager, fast, torch.randn(2, 4, size, size))
        for model in eager, fast:
            next(model.parameters()).data.neg_()
        assert_matches(eager, fast, torch.randn(2, 4, 8, 8))
        assert is_on_heddle(fast, "conv2d", "batch_norm", "relu")


def test_a_frozen_part_runs_as_a_sequence_until_it_thaws():
    eager, fast = twins(Net(lambda net, x: net.second(net.first(x.detach())) + x.sum()))
    for model in eager, fast:
        model.first.requires_grad_(False).eval()
    assert_trains_alike(eager, fast)
    assert "in sequence 1" in rows_of(fast, "conv2d")[0].note
    assert_trains_alike(eager.requires_grad_(), fast.requires_grad_())


def test_images_stay_channels_last_between_sequences_and_batch_norms(monkeypatch):
    """As in a teacher network, which takes the batch's statistics without autograd."""
    eager, fast = twins(nn.Sequential(block(), block(8), block(8), nn.AdaptiveAvgPool2d(1)))
    layouts, run = [], BuiltSequence.run

    def noting(sequence, planned, inputs):
        layouts.append(inputs[0].is_contiguous(memory_format=torch.channels_last))
        return run(sequence, planned, inputs)

    monkeypatch.setattr(BuiltSequence, "run", noting)
    with torch.no_grad():
        assert_same(fast(x := torch.randn(2, 4, 8, 8)), eager(x))
    assert layouts == [False, True, True, True]
    assert [row.note for row in rows_of(fast, "relu")] == [f"fused into {i}.1" for i in range(3)]


class Levels(nn.Module):
    """A U-Net of two levels, of any rank."""

    def __init__(self, rank, norm):
        super().__init__()
        conv, grow = getattr(nn, f"Conv{rank}d"), getattr(nn, f"ConvTranspose{rank}d")
        norm = getattr(nn, f"{norm}{rank}d")
        self.first = nn.Sequential(
            conv(1, 8, 3, 1, 1), norm(8, affine=True), nn.LeakyReLU(0.1, True)
        )
        self.down = nn.Sequential(conv(8, 16, 3, 2, 1), norm(16, affine=True), nn.ReLU())
        self.grow, self.head = grow(16, 8, 2, 2), conv(16, 3, 1)

    def forward(self, x):
        x = self.first(x)
        return self.head(torch.cat([self.grow(self.down(x)), x], 1))


@pytest.mark.parametrize("norm", ["BatchNorm", "InstanceNorm"])
@pytest.mark.parametrize("size", [(24,), (4, 6, 8)])
def test_signals_and_volumes_train(size, norm):
    eager, fast = twins(Levels(len(size), norm))
    for seed in range(2):
        x = torch.randn(2, 1, *size)
        ours, theirs = step(fast, x, seed), step(eager, x, seed)
        assert_same(ours, theirs)
        assert [t.stride() for t in ours[:2]] == [t.stride() for t in theirs[:2]]
    assert is_on_heddle(fast, f"conv{len(size)}d", f"conv_transpose{len(size)}d")
    assert is_on_heddle(fast, "batch_norm" if norm == "BatchNorm" else "instance_norm")


@pytest.mark.parametrize("norm", [nn.GroupNorm(2, 8), nn.InstanceNorm3d(8, affine=True)])
def test_a_group_or_instance_norm_takes_over_its_activation(norm):
    activations = nn.ReLU(True), nn.LeakyReLU(0.2, True), nn.SiLU(), nn.GELU("tanh"), nn.GELU()
    layers = [m for f in activations for m in (nn.Conv3d(8, 8, 1), copy.deepcopy(norm), f)]
    x, dy, results = torch.randn(2, 8, 3, 4, 5), torch.randn(2, 8, 3, 4, 5), []
    for model in (models := twins(nn.Sequential(*layers))):
        y = model(x)
        with torch.no_grad():
            model[1].bias.add_(1)  # PyTorch's backward pass does not read it
        gradients = torch.autograd.grad(y, [*model.parameters()], dy)
        results.append((y, y.stride(), torch.cat([g.flatten() for g in gradients])))
    assert_same(results[1], results[0], 3e-5)
    notes = [row.note for row in rows_of(models[1])[2::3]]
    assert notes == [f"fused into {i}" for i in range(1, len(layers), 3)]


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    ("name", "x", "weight", "settings"),
    [
        ("conv1d", (2, 4, 9), (6, 4, 4), {"padding": "same"}),
        ("conv1d", (4, 9), (6, 2, 3), {"dilation": [2], "groups": 2}),
        ("conv2d", (4, 5, 6), (6, 4, 2, 3), {"padding": "same"}),
        ("conv3d", (2, 4, 5, 6, 7), (6, 4, 3, 2, 1), {"padding": "same", "dilation": 1}),
        ("conv3d", (1, 4, 5, 6, 7), (6, 4, 3, 3, 3), {"stride": (1, 2, 2)}),
        ("conv3d", (4, 5, 6, 7), (6, 4, 3, 3, 3), {"padding": "valid"}),
        ("conv_transpose1d", (2, 4, 9), (4, 3, 4), {"stride": 2, "output_padding": 1}),
        ("conv_transpose3d", (1, 4, 2, 3, 4), (4, 3, 2, 2, 2), {"stride": 2}),
        ("conv_transpose3d", (2, 4, 2, 3, 4), (4, 3, 3, 3, 3), {"padding": (0, 1, 1)}),
    ],
)
def test_single_calls_have_eagers_values_and_strides(name, x, weight, settings):
    """PyTorch picks a kernel by the sizes, and its kernels differ in the layout that they give."""
    function = getattr(torch, name)
    for layouts in itertools.product([torch.clone, channels_last], repeat=2):
        args = [
            f(torch.randn(s)).requires_grad_() for f, s in zip(layouts, (x, weight), strict=True)
        ]
        y, placement = dispatch(function, args, settings, {})
        assert placement().algorithm
        expected = function(*args, **settings)
        dy = torch.randn(y.shape)
        ours, theirs = ((t, *torch.autograd.grad(t, args, dy)) for t in (y, expected))
        assert_same(ours, theirs)
        assert [t.stride() for t in ours[:2]] == [t.stride() for t in theirs[:2]]


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, dy):
        return -dy


def with_tensor_hook(net, x):
    y = net.first(x)
    y.register_hook(torch.neg)
    return net.second(y)


@pytest.mark.parametrize(
    "function",
    [
        lambda net, x: net.second(Reversed.apply(net.first(x))),
        lambda net, x: checkpoint(net.second, net.first(x), use_reentrant=False),
        lambda net, x: checkpoint(net.second, net.first(x), use_reentrant=True),
        lambda net, x: net.second(net.second(net.first(x))),
        with_tensor_hook,
    ],
)
def test_autograds_own_tools_keep_working(function):
    eager, fast = twins(Net(function))
    assert_trains_alike(eager, fast)
    assert is_on_heddle(fast, "conv2d", "batch_norm")


def test_a_gradient_penalty():
    results = []
    x = torch.randn(3, 4, 8, 8, requires_grad=True)
    for model in twins(Net(lambda net, x: net.second(net.first(x)))):
        for _ in range(2):
            (dx,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
            results.append(torch.autograd.grad(dx.square().sum(), model.first[0].weight))
    assert_same(results[2:], results[:2])


def test_a_batch_of_gradients():
    x, results = torch.randn(2, 4, 3, 3), []
    for model in twins(nn.Sequential(block(), nn.Conv2d(8, 2, 1), nn.LayerNorm(3))):
        model(x.requires_grad_())
        results.append(torch.autograd.functional.jacobian(model, x, vectorize=True))
    assert_same(results[1], results[0])


@pytest.mark.filterwarnings("ignore:`torch.jit.script`")  # which forward mode itself calls
def test_a_gradient_with_a_tangent():
    x, results = torch.randn(2, 4, 3, 3, requires_grad=True), []
    dy, tangent = torch.randn(2, 2, 8, 3, 3)
    for model in twins(nn.Sequential(block(), nn.LayerNorm(3), nn.Softmax(1))):
        y = model(x)
        with forward_ad.dual_level():
            (dx,) = torch.autograd.grad(y, x, forward_ad.make_dual(dy, tangent))
            results.append((*forward_ad.unpack_dual(dx), dx.requires_grad))
    assert_same(results[1], results[0])


@pytest.mark.parametrize("settings", [{"momentum": None}, {"track_running_stats": False}])
def test_other_running_statistics(settings):
    assert_trains_alike(*twins(nn.Sequential(nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4, **settings))))


def test_one_value_per_channel_is_pytorchs_error():
    _, fast = twins(block())
    with pytest.raises(ValueError, match="more than 1 value per channel"):
        fast(torch.randn(1, 4, 1, 1))


def test_digits_follow_pytorchs_loss_curve_to_its_accuracy():
    digits = load_digits()
    x, labels = torch.tensor(digits.images).float()[:, None] / 16, torch.tensor(digits.target)
    held_out, training = torch.randperm(len(x)).tensor_split([360])
    layers = block(1, 16), block(16, 32), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(512, 10)
    curves, accuracies = [], []
    for model in twins(nn.Sequential(*layers)):
        optimizer, losses = torch.optim.SGD(model.parameters(), 0.02, 0.9), []
        for batch in training.split(48) * 4:
            optimizer.zero_grad()
            loss = functional.cross_entropy(model(x[batch]), labels[batch])
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        with torch.no_grad():
            right = model.eval()(x[held_out]).argmax(1) == labels[held_out]
        curves.append(torch.tensor(losses))
        accuracies.append(right.float().mean().item())
    assert_same(curves[1][:5], curves[0][:5], 1e-3)
    assert_same(curves[1], curves[0], 0.03)
    assert accuracies[1] >= max(accuracies[0] - 0.01, 0.97)


def test_a_batch_norm_without_eps_is_left_to_pytorch_which_refuses_it():
    for model in twins(nn.BatchNorm1d(6, eps=0)):
        with pytest.raises(ValueError, match="eps must be positive"):
            model(torch.randn(4, 6))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_batch_norm_of_transposed_rows_can_be_viewed(dtype):
    eager, fast = twins(nn.BatchNorm1d(6).to(dtype))
    x = torch.randn(4, 7, 6, dtype=dtype).transpose(1, 2)
    assert_same(fast(x).view(4, -1), eager(x).view(4, -1), 1e-2)
    assert is_on_heddle(fast, "batch_norm")
